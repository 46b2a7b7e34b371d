//! A finding together with its repeats.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::history::RecordedLoss;
use crate::policy::{Effect, Finding};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedFinding {
    #[serde(flatten)]
    pub finding: Finding,
    /// How often it happened since the last line about it, so that the counts of all lines add up.
    pub count: u32,
    pub last_seen: Timestamp,
}

impl RecordedFinding {
    /// What the write took away. None if the guard denied or repaired it.
    pub fn loss(&self) -> Option<RecordedLoss> {
        let finding = &self.finding;
        if finding.action.saved_the_value() {
            return None;
        }
        Some(RecordedLoss {
            location: finding.location,
            key: finding.key.clone(),
            old_value: finding.old.clone().unwrap_or_default(),
            time: self.last_seen,
            is_repeated: self.count > 1,
            cancelled_a_restart: finding.effect == Effect::RestartCancelled,
            deed: format!("{} by {}", finding.change, finding.offender.describe()),
        })
    }

    /// Adds the counts, and keeps the details of the later finding.
    fn absorb(&mut self, repeat: Self) {
        self.count = self.count.saturating_add(repeat.count);
        if repeat.last_seen > self.last_seen {
            self.finding = repeat.finding;
            self.last_seen = repeat.last_seen;
        }
    }
}

/// Sums the records of one offence on one workload, which each replica of the guard counts on its own. Oldest first.
pub fn sum_repeats(records: impl IntoIterator<Item = RecordedFinding>) -> Vec<RecordedFinding> {
    let mut by_workload: BTreeMap<_, Vec<RecordedFinding>> = BTreeMap::new();
    for record in records {
        let workload = record.finding.workload.clone();
        let sums = by_workload.entry(workload).or_default();
        let same_offence = sums
            .iter_mut()
            .find(|sum| sum.finding.offence() == record.finding.offence());
        match same_offence {
            Some(sum) => sum.absorb(record),
            None => sums.push(record),
        }
    }
    let mut sums: Vec<_> = by_workload.into_values().flatten().collect();
    sums.sort_by_key(|record| record.last_seen);
    sums
}
