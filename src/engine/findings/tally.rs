//! Counts the findings of logs. Only the latest finding of each offence is kept whole.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;

use super::recorded_finding::{RecordedFinding, sum_repeats};
use crate::policy::Finding;

/// Stands in for a value that would take too much memory to keep for each line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Fingerprint(u64);

impl Fingerprint {
    fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

struct Occurrence {
    offence: Fingerprint,
    time: Timestamp,
}

#[derive(Default)]
pub struct FindingCounts {
    /// Each finding once, however many files have it.
    occurrences: HashMap<Fingerprint, Occurrence>,
    latest_by_offence: HashMap<Fingerprint, Finding>,
}

impl FindingCounts {
    pub fn add(&mut self, finding: Finding) {
        let time = finding.time;
        let identity = Fingerprint::of((&finding.request, time, &finding.workload, &finding.key));
        // Of two copies of a finding, the audit log's may name a writer that the other copy does not.
        let names_writer = finding.offender.proven_manager().is_some();
        if self.occurrences.contains_key(&identity) && !names_writer {
            return;
        }
        let offence = Fingerprint::of((&finding.workload, finding.offence()));
        self.occurrences
            .insert(identity, Occurrence { offence, time });
        let latest = self.latest_by_offence.get(&offence);
        if latest.is_none_or(|latest| latest.time <= time) {
            self.latest_by_offence.insert(offence, finding);
        }
    }

    /// Oldest first.
    pub fn into_records(self) -> Vec<RecordedFinding> {
        let mut records = HashMap::new();
        for Occurrence { offence, time } in self.occurrences.into_values() {
            let record = records.entry(offence).or_insert_with(|| RecordedFinding {
                finding: self.latest_by_offence[&offence].clone(),
                count: 0,
                last_seen: time,
            });
            record.count = record.count.saturating_add(1);
            record.last_seen = record.last_seen.max(time);
        }
        // The findings of one write share their time, and the output must not depend on a hash.
        let mut records: Vec<_> = records.into_values().collect();
        records.sort_by(|a, b| a.finding.key.cmp(&b.finding.key));
        sum_repeats(records)
    }
}
