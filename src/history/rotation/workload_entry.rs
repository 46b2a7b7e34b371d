//! One workload in a Rotation's status. This is part of a stored format: fields may be added, never changed.

use serde::{Deserialize, Serialize};

use crate::history::{Ending, RolloutStatus};
use crate::workload::WorkloadRef;
use crate::workload::text::excerpt;

pub(super) const LONGEST_MESSAGE: usize = 700;
/// Of pods, and of keys.
pub(super) const MOST_NAMES: usize = 5;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadEntry {
    pub workload: WorkloadRef,
    /// None until it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Ending>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pods: Vec<String>,
    /// The changed keys that its stale pods held.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
}

/// What has been tried for this change. Only a later one may follow, so nothing is tried twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Attempt {
    /// Someone else's rollout.
    Followed,
    Marker,
    MarkerUndone,
    Eviction,
}

impl WorkloadEntry {
    pub(super) fn new(workload: &WorkloadRef) -> Self {
        Self {
            workload: workload.clone(),
            ..Self::default()
        }
    }

    pub(super) fn show(&mut self, status: &RolloutStatus) {
        self.result = status.ending;
        self.message = excerpt(&status.message, LONGEST_MESSAGE).into_owned();
        self.hint = status.hint.clone();
        self.pods = status.pods.iter().take(MOST_NAMES).cloned().collect();
    }

    /// It has no stale pod any more, and no run has told how that came.
    pub(super) fn note_fresh(&mut self) {
        if self.result == Some(Ending::Done) {
            return;
        }
        let mut status = RolloutStatus::ended_as(Ending::Done, "No pod is stale.".to_owned());
        if self.attempt < Some(Attempt::Marker) {
            status.add_sentence("The restarter has not restarted it.");
        }
        self.show(&status);
    }

    /// Without this entry the workload would get another attempt, or a halt would lose its reason.
    pub(super) fn must_be_remembered(&self) -> bool {
        let is_over = matches!(self.result, Some(Ending::Done | Ending::Deleted));
        (self.attempt.is_some() && !is_over) || self.result.is_some_and(Ending::is_a_failure)
    }
}
