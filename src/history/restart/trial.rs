//! What one workload's new pods can prove of the sources that picked it, and whether they have.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::workload::Pod;
use crate::workload::sources::Source;

/// With no name, every key of the source.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    source: Source,
    name: Option<String>,
}

impl Key {
    /// With no names, the whole source.
    pub fn all_of(source: &Source, names: &[String]) -> Vec<Self> {
        let key = |name| Self {
            source: source.clone(),
            name,
        };
        if names.is_empty() {
            return vec![key(None)];
        }
        names.iter().cloned().map(Some).map(key).collect()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.covers(other) || other.covers(self)
    }

    fn covers(&self, other: &Self) -> bool {
        self.source == other.source && (self.name.is_none() || self.name == other.name)
    }
}

/// It is empty for a workload that was named.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trial {
    /// The keys that its new containers hold.
    pub held: BTreeSet<Key>,
    /// The keys that its old containers hold, and that may have changed.
    pub changed: BTreeSet<Key>,
    /// An older pod proves nothing, since it may not have the present value.
    pub since: Option<Timestamp>,
    /// A pod with the present value has settled.
    pub is_proven: bool,
}

impl Trial {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.held.iter().map(|key| &key.source)
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.held.iter().any(|it| it.covers(key))
    }

    /// For a pod that has settled. `min_ready` is the workload's own `minReadySeconds`.
    pub fn is_proven_by(&self, pod: &Pod, min_ready: SignedDuration, now: Timestamp) -> bool {
        let is_available =
            min_ready.is_zero() || pod.ready_since.is_none_or(|it| it <= now - min_ready);
        is_available && !self.since.is_some_and(|time| pod.is_older_than(time))
    }

    /// The source has been written again. Any key may have changed, and any pod so far may be from before.
    pub fn note_a_write(&mut self, source: &Source, now: Timestamp) {
        let keys = Vec::from_iter(self.held.iter().filter(|it| it.source == *source).cloned());
        if !keys.is_empty() {
            self.changed.extend(keys);
            self.since = Some(now + SignedDuration::from_secs(1));
            self.is_proven = false;
        }
    }
}
