//! A restart that no revision need show: one that a command has seen for itself, or that the guard has reported.
//!
//! A restart leaves no history when it is undone before the controller has made its revision, when that revision is
//! pruned, and when it is a Rollout's `restartAt`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::recorded_loss::RecordedLoss;
use super::workload_history::WorkloadHistory;
use crate::workload::markers::{Location, MarkerValue, is_same_second, marker_change};
use crate::workload::{Pod, marker_time};

#[derive(Clone, Serialize, Deserialize)]
pub struct ObservedRestart {
    pub marker: MarkerValue,
    /// The ids of the pods that it has to replace.
    pub pods: BTreeSet<String>,
    /// The command made this restart, so any other value in its place undoes it.
    pub is_ours: bool,
}

impl ObservedRestart {
    /// The restarts that are under way: markers that some of the pods have yet to follow.
    pub fn under_way_in(history: &WorkloadHistory) -> Vec<Self> {
        let mut markers: Vec<_> = history.workload.restart_fields.iter().collect();
        if !history.is_settled() {
            markers.extend(&history.template().markers);
        }
        markers
            .into_iter()
            .map(|marker| Self::of(marker.clone(), history, |_| true))
            .collect()
    }

    /// The restart that this loss has cancelled, if it has cancelled one.
    pub fn recorded(loss: &RecordedLoss, history: &WorkloadHistory) -> Option<Self> {
        if !loss.cancelled_a_restart {
            return None;
        }
        let marker = MarkerValue {
            location: loss.location,
            key: loss.key.clone(),
            value: loss.old_value.clone(),
        };
        Some(Self::of(marker, history, |pod| {
            pod.is_older_than(loss.time)
        }))
    }

    fn of(
        marker: MarkerValue,
        history: &WorkloadHistory,
        is_affected: impl Fn(&Pod) -> bool,
    ) -> Self {
        let is_behind = |pod: &Pod| match marker.location {
            Location::Field => {
                marker_time(&marker.value).is_some_and(|time| pod.is_older_than(time))
            }
            _ => !pod.markers.contains(&marker),
        };
        let behind = history
            .pods
            .iter()
            .filter(|pod| is_behind(pod) && is_affected(pod));
        let pods = behind.map(|pod| pod.id.clone()).collect();
        Self {
            marker,
            pods,
            is_ours: false,
        }
    }

    /// The pods that it was to replace and that nothing will, now that the workload has lost its marker and settled.
    pub(super) fn survivors<'a>(
        &self,
        history: &WorkloadHistory<'a>,
        now: Timestamp,
    ) -> Vec<&'a Pod> {
        // The release of a paused or aborted Rollout replaces no pod either.
        let is_held = self.marker.location == Location::Field && history.workload.plan.is_held();
        if !(history.is_settled() || is_held) || !self.is_lost(history, now) {
            return Vec::new();
        }
        let is_left = |pod: &&Pod| {
            self.pods.contains(&pod.id)
                && (is_held || history.is_current(pod))
                && !history.awaits_eviction(pod)
        };
        history.active_pods().filter(is_left).collect()
    }

    fn is_lost(&self, history: &WorkloadHistory, now: Timestamp) -> bool {
        let current = history.counterpart(&self.marker);
        let is_the_same_restart = self.marker.location == Location::Field
            && current.is_some_and(|it| is_same_second(&it.value, &self.marker.value));
        if is_the_same_restart {
            return false;
        }
        if self.is_ours {
            return current != Some(&self.marker);
        }
        marker_change(
            &self.marker.value,
            current.map(|current| current.value.as_str()),
            now,
        )
        .is_some()
    }

    pub(super) fn describe(&self) -> String {
        let MarkerValue {
            location,
            key,
            value,
        } = &self.marker;
        let holder = if *location == Location::Field {
            "workload"
        } else {
            "template"
        };
        if self.marker.is_hidden() {
            return format!("A restart was undone: the {holder} has lost its {key}.");
        }
        format!("The restart of {value} was undone: the {holder} has lost its {key}.")
    }
}
