//! What the guard's Events say about one workload.

use jiff::Timestamp;

use crate::engine::findings::RecordedFinding;
use crate::engine::workload_result::WorkloadResult;
use crate::history::{ObservedRestart, RevertedMarker, WorkloadHistory};
use crate::policy::{Effect, Finding};

/// Oldest first.
#[derive(Default)]
pub(super) struct Findings(pub Vec<RecordedFinding>);

impl Findings {
    /// The findings of writes that really took a value away.
    fn losses(&self) -> impl DoubleEndedIterator<Item = &RecordedFinding> {
        self.0
            .iter()
            .filter(|it| !it.finding.action.saved_the_value())
    }

    /// The restarts that the guard saw undone, the latest first. Their revisions may have been pruned.
    pub fn undone_restarts(&self, history: &WorkloadHistory) -> Vec<ObservedRestart> {
        let mut restarts = Vec::new();
        for RecordedFinding {
            finding, last_seen, ..
        } in self.losses().rev()
        {
            if let (Effect::RestartCancelled, Some(old)) = (finding.effect, &finding.old) {
                let (location, key) = (finding.location, &finding.key);
                restarts.push(ObservedRestart::recorded(
                    location, key, old, *last_seen, history,
                ));
            }
        }
        restarts
    }

    /// The finding of the write that undid this restart, where only one can be meant.
    pub fn about(&self, RevertedMarker { marker, since }: &RevertedMarker) -> Option<&Finding> {
        let of_this_key = || {
            self.losses()
                .filter(|it| it.finding.location == marker.location && it.finding.key == marker.key)
        };
        let is_hidden = marker.is_hidden();
        let has_the_value = |it: &&RecordedFinding| it.finding.old.as_ref() == Some(&marker.value);
        if !is_hidden && let Some(exact) = of_this_key().rfind(has_the_value) {
            return Some(&exact.finding);
        }
        // An Event that folds repeats shows the value of the first only, and no Event shows a hidden value.
        let candidates: Vec<_> = of_this_key()
            .filter(|it| is_hidden || it.count > 1)
            .filter(|it| since.map_or(is_hidden, |since| it.last_seen >= since))
            .collect();
        match candidates[..] {
            [only] => Some(&only.finding),
            _ => None,
        }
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
