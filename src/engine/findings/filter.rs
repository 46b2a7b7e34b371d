//! Which findings the user has asked for.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use crate::workload::api_kind::REPLICA_SET;
use crate::workload::{ApiKind, WorkloadRef, kinds};

/// The guard also watches ReplicaSets and custom resources, so `events` takes more kinds than `wait` does.
#[derive(Debug, Clone)]
pub enum TargetKind {
    Known(ApiKind),
    /// `KIND.GROUP` in lower case, as the table prints it.
    Custom(String),
}

/// A workload that the user names.
#[derive(Debug, Clone)]
pub struct EventTarget {
    pub kind: TargetKind,
    pub name: String,
}

impl FromStr for EventTarget {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let word = word.to_lowercase();
        let (kind, name) = word.split_once('/').unwrap_or_default();
        if name.is_empty() {
            return Err("expected KIND/NAME, such as deployment/web".to_owned());
        }
        let is_replica_set =
            ["rs", "replicaset", "replicasets"].contains(&kind.trim_end_matches(".apps"));
        let kind = match kinds::from_word(kind) {
            Ok(known) => TargetKind::Known(known.api),
            Err(_) if is_replica_set => TargetKind::Known(REPLICA_SET),
            Err(_) if kind.contains('.') && !kind.ends_with(".apps") => {
                TargetKind::Custom(kind.to_owned())
            }
            // A mistyped kind would match no finding, which would pass for good news.
            Err(error) => {
                return Err(format!(
                    "{error}; or replicaset, or a custom resource's KIND.GROUP"
                ));
            }
        };
        Ok(Self {
            kind,
            name: name.to_owned(),
        })
    }
}

impl fmt::Display for EventTarget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            TargetKind::Known(kind) => write!(f, "{}/{}", kind.name.to_lowercase(), self.name),
            TargetKind::Custom(kind) => write!(f, "{kind}/{}", self.name),
        }
    }
}

impl EventTarget {
    pub fn names(&self, workload: &WorkloadRef) -> bool {
        let (group, _version) = workload.api_version.rsplit_once('/').unwrap_or_default();
        let is_its_kind = match &self.kind {
            TargetKind::Known(kind) => kind.is_named(group, &workload.kind),
            TargetKind::Custom(word) => {
                let kind = workload.kind.to_lowercase();
                *word == format!("{kind}.{group}") || *word == format!("{kind}s.{group}")
            }
        };
        is_its_kind && self.name.eq_ignore_ascii_case(&workload.name)
    }
}

pub struct Filter<'a> {
    /// With none, every namespace.
    pub namespace: Option<&'a str>,
    /// With none, every workload.
    pub targets: &'a [EventTarget],
    pub since: Option<Timestamp>,
}

impl Filter<'_> {
    pub fn keeps(&self, workload: &WorkloadRef, last_seen: Timestamp) -> bool {
        // The guard writes the Events of a cluster-wide resource to `default`.
        let namespace = match workload.namespace.as_str() {
            "" => "default",
            namespace => namespace,
        };
        let is_in_namespace = self.namespace.is_none_or(|wanted| wanted == namespace);
        let is_named = self.targets.iter().any(|target| target.names(workload));
        let is_recent = self.since.is_none_or(|since| last_seen >= since);
        is_in_namespace && (is_named || self.targets.is_empty()) && is_recent
    }

    /// `No findings about deployment/web in the namespace shop since 2026-03-02T09:00:00Z`
    pub fn nothing_found(&self) -> String {
        let mut words = vec!["No findings".to_owned()];
        if !self.targets.is_empty() {
            let targets: Vec<_> = self.targets.iter().map(EventTarget::to_string).collect();
            words.push(format!("about {}", targets.join(" or ")));
        }
        words.push(match self.namespace {
            Some(namespace) => format!("in the namespace {namespace}"),
            None => "in any namespace".to_owned(),
        });
        if let Some(since) = self.since {
            words.push(format!("since {since:.0}"));
        }
        words.join(" ")
    }
}
