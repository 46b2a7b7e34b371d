//! A workload that `--exclude` leaves out.

use std::fmt;
use std::str::FromStr;

use crate::workload::{Kind, WorkloadRef, kinds};

/// It may be of any kind that `stale` lists pods under, such as a Job or an operator's own resource.
#[derive(Debug, Clone)]
pub struct Exclusion {
    /// In lower case, perhaps with its group.
    kind: String,
    pub name: String,
}

impl FromStr for Exclusion {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word.trim().to_lowercase().split_once('/') {
            Some((kind, name)) if !kind.is_empty() && !name.is_empty() => Ok(Self {
                kind: kind.to_owned(),
                name: name.to_owned(),
            }),
            _ => Err("expected KIND/NAME, such as statefulset/db"),
        }
    }
}

impl Exclusion {
    /// Its kind, if `restart` knows that.
    pub fn known_kind(&self) -> Option<&'static Kind> {
        kinds::from_word(&self.kind).ok()
    }

    /// `kind` is in lower case.
    pub fn is_word_for(&self, kind: &str) -> bool {
        let resource = self.kind.split('.').next().unwrap_or_default();
        resource == kind || resource.strip_suffix('s') == Some(kind)
    }

    pub fn names(&self, workload: &WorkloadRef) -> bool {
        let (group, _version) = workload.api_version.rsplit_once('/').unwrap_or_default();
        let is_its_kind = match (self.known_kind(), self.kind.split_once('.')) {
            (Some(kind), _) if kind.api.is_named(group, &workload.kind) => true,
            (_, Some((_, given_group))) if given_group != group => false,
            _ => self.is_word_for(&workload.kind.to_lowercase()),
        };
        is_its_kind && self.name == workload.name
    }
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusion_names_a_workload_as_kubectl_or_stale_would() {
        for (word, api_version, kind, expected) in [
            ("sts/db", "apps/v1", "StatefulSet", true),
            ("StatefulSets.apps/DB", "apps/v1", "StatefulSet", true),
            ("sts/web", "apps/v1", "StatefulSet", false),
            ("deploy/db", "apps/v1", "StatefulSet", false),
            (
                "statefulset/db",
                "apps.kruise.io/v1beta1",
                "StatefulSet",
                true,
            ),
            (
                "statefulset.apps/db",
                "apps.kruise.io/v1beta1",
                "StatefulSet",
                false,
            ),
            ("pod/db", "v1", "Pod", true),
            ("jobs.batch/db", "batch/v1", "Job", true),
            ("agent/db", "lab.example/v1", "Agent", true),
            ("agent.other.example/db", "lab.example/v1", "Agent", false),
        ] {
            let workload = WorkloadRef {
                api_version: api_version.to_owned(),
                kind: kind.to_owned(),
                name: "db".to_owned(),
                ..WorkloadRef::default()
            };
            let exclusion: Exclusion = word.parse().unwrap();
            assert_eq!(exclusion.names(&workload), expected, "{word}");
        }
    }
}
