//! What the guard's Events say about one workload.

use jiff::Timestamp;

use crate::engine::findings::RecordedFinding;
use crate::engine::workload_result::WorkloadResult;
use crate::history::{RecordedLoss, RevertedMarker};
use crate::policy::Finding;

/// Oldest first.
#[derive(Default)]
pub(super) struct Findings(pub Vec<RecordedFinding>);

impl Findings {
    pub fn losses(&self) -> Vec<RecordedLoss> {
        self.0.iter().filter_map(RecordedFinding::loss).collect()
    }

    /// The finding of the write that undid this restart, where only one can be meant.
    pub fn about(&self, RevertedMarker { marker, since }: &RevertedMarker) -> Option<&Finding> {
        let with_losses = self
            .0
            .iter()
            .filter_map(|it| Some((&it.finding, it.loss()?)));
        let (findings, losses): (Vec<_>, Vec<_>) = with_losses.unzip();
        Some(findings[RecordedLoss::that_undid(&losses, marker, *since)?])
    }

    pub fn latest_violation_since(&self, time: Timestamp) -> Option<&Finding> {
        let is_wanted = |it: &&RecordedFinding| it.finding.violation && it.last_seen >= time;
        Some(&self.0.iter().rfind(is_wanted)?.finding)
    }
}

/// Adds a sentence about a finding to a result, with the finding's offender and fix.
pub(super) fn blame(result: &mut WorkloadResult, finding: &Finding, sentence: &str) {
    result.add_sentence(sentence);
    result.offender = Some(finding.offender.clone());
    result.hint = Some(finding.hint.to_string());
}
