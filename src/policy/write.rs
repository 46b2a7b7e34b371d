//! One update of one object.

use crate::workload::markers::RESTART_MANAGER;
use crate::workload::text::{clip, clip_pair};
use crate::workload::{Json, Object, WorkloadRef};

/// A write under this field manager gives up a guarded key on purpose.
pub const RELEASE_MANAGER: &str = "rollout-guard-release";

/// An update, as the API server or two stored versions describe it.
#[derive(Debug)]
pub struct Write<'a> {
    /// Two stored versions have none.
    pub caller: Option<Caller<'a>>,
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub old: &'a Object<'a>,
    pub new: &'a Object<'a>,
    /// The field manager that the request declares.
    pub manager: Option<&'a str>,
    pub dry_run: bool,
}

/// The request that makes a write.
#[derive(Debug, Clone, Copy, Default)]
pub struct Caller<'a> {
    /// The review's uid.
    pub request: &'a str,
    pub user: &'a str,
    /// The user's groups, as a JSON array.
    pub groups: Option<Json<'a>>,
}

impl Write<'_> {
    /// Whether the write is about to get a 409. It looks like a deletion of all that its writer has not seen yet.
    pub fn is_stale(&self) -> bool {
        let expected = self.new.resource_version();
        !expected.is_empty() && expected != self.old.resource_version()
    }

    pub(super) fn is_never_judged(&self) -> bool {
        self.manager == Some(RESTART_MANAGER)
            || self.old.is_being_deleted()
            || self.new.is_being_deleted()
    }

    /// The service account's own name, if the user is one.
    pub(super) fn service_account(&self) -> Option<&str> {
        let account = self.caller?.user.strip_prefix("system:serviceaccount:")?;
        let (_namespace, name) = account.split_once(':')?;
        Some(name)
    }

    pub(super) fn is_by_a_person(&self) -> bool {
        self.caller.is_some() && self.service_account().is_none()
    }

    pub(super) fn workload(&self) -> WorkloadRef {
        let api_version = match self.group {
            "" => clip(self.version),
            group => clip_pair(group, self.version),
        };
        WorkloadRef {
            api_version,
            kind: clip(self.kind),
            namespace: clip(self.namespace),
            name: clip(self.name),
            // An unconditional PUT has no uid of its own.
            uid: clip(self.old.uid()),
        }
    }
}
