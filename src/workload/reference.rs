//! How a finding or a result names a workload.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::api_kind::ApiKind;
use super::object::Object;
use super::text::shell_word;

/// Leaves room for the Event's id within the 253 characters of an object's name.
const MAX_CHARS_IN_EVENT_NAME: usize = 200;

/// This is part of a stored format: fields may be added, never changed.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadRef {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl WorkloadRef {
    /// The kind is given because the items of a list do not name theirs.
    pub fn to(kind: ApiKind, object: &Object) -> Self {
        Self {
            api_version: kind.api_version(),
            kind: kind.name.to_owned(),
            namespace: object.namespace().to_owned(),
            name: object.name().to_owned(),
            uid: object.uid().to_owned(),
        }
    }

    /// The object's controller. A static pod's is its Node, which stands for no workload.
    pub fn to_controller_of(object: &Object) -> Option<Self> {
        let owner = object.controller()?;
        if &*owner.kind == "Node" && owner.group().is_empty() {
            return None;
        }
        Some(Self {
            api_version: owner.api_version.to_string(),
            kind: owner.kind.to_string(),
            namespace: object.namespace().to_owned(),
            name: owner.name.to_string(),
            uid: owner.uid.to_string(),
        })
    }

    /// The workload as kubectl takes it: `deployment/web`, `rollout.argoproj.io/web`.
    pub fn kubectl_name(&self) -> String {
        let kind = self.kind.to_lowercase();
        match self.api_version.split_once('/') {
            None | Some(("apps", _)) => format!("{kind}/{}", self.name),
            Some((group, _)) => format!("{kind}.{group}/{}", self.name),
        }
    }

    /// The workload's name, reduced to what any object's name may hold, and the Event's id.
    pub fn event_name(&self, event_id: u64) -> String {
        let mut stem = String::new();
        for c in self.name.chars().take(MAX_CHARS_IN_EVENT_NAME) {
            if c.is_ascii_alphanumeric() {
                stem.push(c.to_ascii_lowercase());
            } else {
                stem.push('-');
            }
        }
        let stem = match stem.trim_matches('-') {
            "" => "workload",
            trimmed => trimmed,
        };
        format!("{stem}.{event_id:016x}")
    }

    /// The words that pick this workload in a shell command.
    pub fn kubectl_arguments(&self) -> String {
        let name = shell_word(&self.kubectl_name());
        match self.namespace.as_str() {
            "" => name,
            namespace => format!("{name} -n {}", shell_word(namespace)),
        }
    }

    /// The command that replaces its pods, or those from before a time, with no write to the workload.
    pub fn evict_command(&self, since: Option<Timestamp>) -> String {
        let command = format!("rollout-guard restart {} --evict", self.kubectl_arguments());
        match since {
            Some(since) => format!("{command} --since {since:.0}"),
            None => command,
        }
    }
}

impl fmt::Display for WorkloadRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}
