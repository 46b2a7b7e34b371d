//! What a selection holds, or may hold, that no rollout can be followed for.

use anyhow::{Error, anyhow};

use crate::engine::report::StoppedByGaps;
use crate::workload::text::count;

#[derive(Default)]
pub struct LeftOut {
    /// Workloads that cannot be checked, each with the reason: `CloneSet web (apps.kruise.io/v1alpha1), a kind that …`.
    pub unchecked: Vec<String>,
    /// Where more workloads may be: a kind that was not searched for the labels, or a chart that is not rendered.
    pub unsearched: Vec<String>,
    /// Remarks on the files that are no manifests.
    pub(super) skipped_files: Vec<String>,
    /// The objects and files that cannot be read.
    pub unreadable: Vec<Error>,
}

impl LeftOut {
    /// A line for each workload and kind that is left out.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let left_out = self.unchecked.iter().chain(&self.unsearched);
        let not_checked = left_out.map(|gap| format!("not checked: {gap}"));
        self.skipped_files.iter().cloned().chain(not_checked)
    }

    /// For `--strict`. `in_doubt` more workloads are done unless they have lost a restart, which cannot be told.
    pub fn strict_gaps(&self, in_doubt: usize) -> Vec<Error> {
        let mut gaps = Vec::new();
        let unchecked = self.unchecked.len() + in_doubt;
        if unchecked > 0 {
            let unchecked = count(unchecked, "workload");
            gaps.push(anyhow!("--strict: {unchecked} could not be checked"));
        }
        let unsearched = self.unsearched.iter();
        gaps.extend(unsearched.map(|gap| anyhow!("--strict: could not check {gap}")));
        gaps
    }

    pub(super) fn ensure_all_was_read(&mut self) -> Result<(), StoppedByGaps> {
        if self.unreadable.is_empty() {
            return Ok(());
        }
        Err(StoppedByGaps(std::mem::take(&mut self.unreadable)))
    }

    /// Ends a sentence which says that no workload was found.
    pub(super) fn as_afterword(&self) -> String {
        self.remarks().map(|line| format!("; {line}")).collect()
    }
}
