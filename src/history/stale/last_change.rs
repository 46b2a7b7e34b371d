//! When a source last changed, and whether it has been rotated at all.

use jiff::Timestamp;
use serde::Serialize;

use super::cause::ChangeEvidence;
use super::evidence::Evidence;
use super::recorded::{self, key_changed_at, keys_of};
use crate::workload::sources::{Period, Source, SourceRecord};
use crate::workload::whole_second;

/// A receipt holds this, so fields may be added, never changed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceChange {
    pub namespace: String,
    #[serde(flatten)]
    pub source: Source,
    /// None for a source that does not exist, or was not read.
    pub uid: Option<String>,
    pub resource_version: Option<String>,
    /// None if nothing tells.
    pub changed: Option<Timestamp>,
    pub evidence: ChangeEvidence,
}

impl Evidence {
    /// The namespaces in which the source exists or has a record, in order.
    pub fn namespaces_of(&self, source: &Source) -> Vec<&str> {
        let mut namespaces = Vec::from_iter(self.known.keys().chain(self.records.keys()));
        namespaces
            .retain(|it| self.source(it, source).is_some() || self.record(it, source).is_some());
        namespaces.sort();
        namespaces.dedup();
        namespaces.into_iter().map(String::as_str).collect()
    }

    pub fn last_change(&self, namespace: &str, source: &Source) -> SourceChange {
        let known = self.source(namespace, source);
        let estimated = known.and_then(|it| it.estimate.changed_at(&[]));
        let (changed, evidence) = match self.current_record(namespace, source) {
            Some(record) => (recorded::changed_at(record, &[]), ChangeEvidence::Recorded),
            None if estimated.is_none() && self.since.is_some() => {
                (self.since, ChangeEvidence::Given)
            }
            None => (estimated, ChangeEvidence::Estimated),
        };
        SourceChange {
            namespace: namespace.to_owned(),
            source: source.clone(),
            uid: known.map(|it| it.metadata().uid.clone()),
            resource_version: known.map(|it| it.metadata().resource_version.clone()),
            changed,
            evidence,
        }
    }

    /// Notes each named source that has not changed since the given time, though a namesake has.
    ///
    /// It returns those of which that cannot be told.
    pub fn compare_namesakes(&mut self) -> Vec<String> {
        let mut undecided = Vec::new();
        let Some(since) = self.since else {
            return undecided;
        };
        for source in self.sources.clone() {
            let mut namesakes = Vec::new();
            for namespace in self.namespaces_of(&source) {
                if self.source(namespace, &source).is_some() {
                    let has_changed = self.has_changed_since(namespace, &source, since);
                    namesakes.push((namespace.to_owned(), has_changed));
                }
            }
            if !namesakes.iter().any(|(_, changed)| *changed == Some(true)) {
                continue;
            }
            for (namespace, has_changed) in namesakes {
                match (has_changed, self.source_mut(&namespace, &source)) {
                    (Some(has_changed), Some(known)) => known.is_unrotated = !has_changed,
                    _ => undecided.push(source.in_namespace(&namespace)),
                }
            }
        }
        undecided
    }

    /// None if nothing tells.
    fn has_changed_since(&self, namespace: &str, source: &Source, time: Timestamp) -> Option<bool> {
        let time = whole_second(time);
        if let Some(record) = self.current_record(namespace, source) {
            let mut keys = keys_of(record, &[]).into_iter();
            if keys.any(|key| had_another_value_at(record, key, time)) {
                return Some(true);
            }
            let has_times = record.keys.values().all(|key| key.changed.is_some());
            return (has_times || record.first_seen < time).then_some(false);
        }
        let changed = self.source(namespace, source)?.estimate.changed_at(&[])?;
        Some(changed >= time)
    }
}

/// A change that has been taken back is no rotation.
fn had_another_value_at(record: &SourceRecord, key: Option<&str>, time: Timestamp) -> bool {
    let history = record.history_of(key);
    let was_another = |period: &Period| {
        period.began.from <= Some(time)
            && time <= period.until
            && !period.value.is_same_as(&history.present)
    };
    key_changed_at(record, key) >= Some(time) && history.earlier.iter().any(was_another)
}
