//! Everything that a scan looks at, and what it could not look at.

use std::collections::{HashMap, HashSet};

use anyhow::Error;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::cli::input::Origin;
use crate::cli::output::remark;
use crate::engine::findings::{RecordedFinding, sum_repeats};
use crate::history::{Diagnostics, RecordedLoss};
use crate::workload::{OtherWorkload, Summary, Workload};

#[derive(Default)]
pub struct Inventory {
    /// By id, so that an object that was given twice counts once. They keep the order in which they were read, which
    /// is also their order in memory: that makes a pass over a large cluster much quicker.
    summaries: IndexMap<String, Summary, RandomState>,
    pub others: Vec<OtherWorkload>,
    /// From the guard's Events.
    pub findings: Vec<RecordedFinding>,
    pub diagnostics: Diagnostics,
    /// Where each object from a file stands, by its id.
    pub origins: IndexMap<String, Origin, RandomState>,
    /// What should have been checked and was not. A scan with such a gap never says that all is well.
    pub gaps: Vec<Error>,
    /// What a scan is not expected to see, but should own up to.
    pub remarks: Vec<String>,
}

impl Inventory {
    pub fn add(&mut self, summary: Summary) {
        self.summaries.insert(summary.id().to_owned(), summary);
    }

    /// By the uid of the workload, oldest first.
    pub fn recorded_losses(&self) -> HashMap<String, Vec<RecordedLoss>> {
        let mut losses: HashMap<_, Vec<_>> = HashMap::new();
        for record in sum_repeats(self.findings.iter().cloned()) {
            let uid = record.finding.workload.uid.clone();
            losses.entry(uid).or_default().extend(record.loss());
        }
        losses
    }

    pub fn print_remarks(&self) {
        for text in &self.remarks {
            remark(&format!("rollout-guard: {text}"));
        }
    }

    pub fn summaries(&self) -> impl Iterator<Item = &Summary> {
        self.summaries.values()
    }

    pub fn workloads(&self) -> impl Iterator<Item = &Workload> {
        self.summaries().filter_map(|summary| match summary {
            Summary::Workload(workload) => Some(&**workload),
            _ => None,
        })
    }

    /// The workloads with these ids and their revisions. With none, everything.
    pub fn subjects<'a>(
        &'a self,
        picked: Option<&'a HashSet<String>>,
    ) -> impl Iterator<Item = &'a Summary> {
        self.summaries()
            .filter(move |summary| match (picked, summary) {
                (None, _) => true,
                (Some(picked), Summary::Revision(revision)) => revision
                    .owner
                    .as_ref()
                    .is_some_and(|owner| picked.contains(owner)),
                (Some(picked), _) => picked.contains(summary.id()),
            })
    }
}
