//! The kinds of object that the API server is asked for.

use std::fmt;

/// A kind of object, with its group and version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApiKind {
    pub group: &'static str,
    pub version: &'static str,
    pub name: &'static str,
}

pub const DEPLOYMENT: ApiKind = ApiKind::v1("apps", "Deployment");
pub const REPLICA_SET: ApiKind = ApiKind::v1("apps", "ReplicaSet");
pub const CONTROLLER_REVISION: ApiKind = ApiKind::v1("apps", "ControllerRevision");
pub const POD: ApiKind = ApiKind::v1("", "Pod");
pub const NAMESPACE: ApiKind = ApiKind::v1("", "Namespace");
pub const NODE: ApiKind = ApiKind::v1("", "Node");
pub const SECRET: ApiKind = ApiKind::v1("", "Secret");

impl ApiKind {
    pub const fn v1(group: &'static str, name: &'static str) -> Self {
        Self {
            group,
            version: "v1",
            name,
        }
    }

    /// Whether a manifest names this kind, in any letter case. Another group's kind of the same name is another kind.
    pub fn is_named(&self, group: &str, name: &str) -> bool {
        self.group.eq_ignore_ascii_case(group) && self.name.eq_ignore_ascii_case(name)
    }

    /// Its name in a URL and in RBAC: `deployments`.
    pub fn plural(&self) -> String {
        format!("{}s", self.name.to_lowercase())
    }

    pub fn api_version(&self) -> String {
        match self.group {
            "" => self.version.to_owned(),
            group => format!("{group}/{}", self.version),
        }
    }
}

impl fmt::Display for ApiKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// The group of a custom resource must have a dot. Kubernetes' own groups with a pod template have none.
pub fn is_custom_group(group: &str) -> bool {
    group.contains('.')
}
