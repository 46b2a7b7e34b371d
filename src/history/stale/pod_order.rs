//! Orders pods and writes whose times are too close to tell, and keeps the outcome in the record.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::forgetting::SETTLED_AFTER;
use super::readers::Reader;
use super::recorded::ARRIVAL_DELAY;
use crate::workload::sources::{PodOrder, SourceRecord, TimeBasis};
use crate::workload::{Pod, whole_second};

/// Past this many, a tie stays open.
const MOST_TIES: usize = 2000;

/// When one version was written, as far as the periods that begin or end with it tell.
#[derive(Default)]
struct Write {
    earliest: Option<Timestamp>,
    latest: Option<Timestamp>,
    /// `latest` is when it arrived.
    was_observed: bool,
}

pub fn order_pods(
    record: &mut SourceRecord,
    readers: &[Reader],
    shares_versions: bool,
    now: Timestamp,
) {
    let last_write = record.deleted.unwrap_or(record.last_seen);
    if now.duration_since(last_write) >= SETTLED_AFTER {
        return drop_ties_of_pods_that_are_gone(record, readers);
    }
    let writes = writes_in(record);
    record
        .ties
        .retain(|version, _| writes.contains_key(version));
    let ties: usize = record.ties.values().map(BTreeMap::len).sum();
    let mut room = MOST_TIES.saturating_sub(ties);
    for (version, write) in writes {
        let number = version.parse().ok().filter(|_| shares_versions);
        for reader in readers {
            let Some(order) = write.order_of(reader, number) else {
                continue;
            };
            // An outcome stands, so that two monitors settle on one.
            let is_new = !record
                .ties
                .get(&version)
                .is_some_and(|it| it.contains_key(&reader.pod.id));
            if is_new && room > 0 {
                let pods = record.ties.entry(version.clone()).or_default();
                pods.insert(reader.pod.id.clone(), order);
                room -= 1;
            }
        }
    }
}

/// Not sooner, since another monitor may know of a pod that this one has not seen yet.
fn drop_ties_of_pods_that_are_gone(record: &mut SourceRecord, readers: &[Reader]) {
    for pods in record.ties.values_mut() {
        pods.retain(|uid, _| readers.iter().any(|it| it.pod.id == *uid));
    }
    record.ties.retain(|_, pods| !pods.is_empty());
}

/// By `resourceVersion`.
fn writes_in(record: &SourceRecord) -> BTreeMap<String, Write> {
    let mut writes: BTreeMap<String, Write> = BTreeMap::new();
    for key in record.keys.keys() {
        let history = record.history_of(Some(key));
        for began in history
            .earlier
            .iter()
            .map(|it| &it.began)
            .chain([&history.present_began])
        {
            if let Some(version) = &began.from_version {
                writes.entry(version.clone()).or_default().earliest = began.from;
            }
        }
        for period in &history.earlier {
            if let Some(version) = &period.until_version {
                let write = writes.entry(version.clone()).or_default();
                if Some(period.until) > write.latest {
                    write.latest = Some(period.until);
                    write.was_observed = period.basis == TimeBasis::Observed;
                }
            }
        }
    }
    writes
}

impl Write {
    /// None if the times tell, or if nothing does. `version` is the write's, if pods share its counter.
    fn order_of(&self, reader: &Reader, version: Option<u64>) -> Option<PodOrder> {
        let (pod, span) = (reader.pod, reader.read.span?);
        let created_after = self.precedes_creation_of(pod, version)?;
        let is_tied = Some(span.not_before) <= self.latest
            && (created_after || pod.created >= self.second_before());
        let has_just_started = self.earliest.is_some() && span.started >= self.earliest;
        let running_since = if has_just_started && version.is_some() && pod.version < version {
            last_start(pod)
        } else {
            None
        };
        (is_tied || running_since.is_some()).then_some(PodOrder {
            created_after,
            running_since,
        })
    }

    fn precedes_creation_of(&self, pod: &Pod, version: Option<u64>) -> Option<bool> {
        let first = pod.first_sighting?;
        let was_first_seen_later = match version {
            Some(version) => first.version > version,
            // The watch of pods may have lagged, so the pod's own time has to agree.
            None if self.was_observed => {
                Some(first.arrival.time) > self.latest && pod.created >= self.second_before()
            }
            None => return None,
        };
        if was_first_seen_later && first.arrival.listed.is_some() {
            return None;
        }
        Some(was_first_seen_later)
    }

    /// The earliest second of a write that has arrived without delay.
    fn second_before(&self) -> Option<Timestamp> {
        let second = whole_second(self.latest?) - ARRIVAL_DELAY;
        self.earliest.max(Some(second))
    }
}

/// None while one of the pod's readers has not started.
fn last_start(pod: &Pod) -> Option<Timestamp> {
    let starts: Option<Vec<_>> = pod.reads.iter().map(|read| read.started()).collect();
    starts?.into_iter().max()
}
