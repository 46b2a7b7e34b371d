//! What is to be done about one workload. It is decided for the plan, and again at the workload's turn.

use jiff::Timestamp;

use super::eviction::EvictionQueue;
use super::hazard::Hazard;
use super::options::{ChosenBy, Method, RunOptions};
use super::prerequisites::PodPrerequisites;
use super::state::Task;
use super::trial::Trial;
use crate::history::goal::Proof;
use crate::history::pod_names::names_of;
use crate::history::rollout_status::{Ending, RolloutStatus};
use crate::history::workload_history::WorkloadHistory;
use crate::workload::Pod;

pub struct Decision {
    pub task: Task,
    /// The gravest first. With a task that is no refusal, they are all accepted.
    pub hazards: Vec<Hazard>,
}

pub struct Decider<'a> {
    pub history: &'a WorkloadHistory<'a>,
    pub options: &'a RunOptions,
    pub trial: &'a Trial,
    pub prerequisites: &'a PodPrerequisites,
    pub now: Timestamp,
}

impl Decider<'_> {
    /// `hazards` are those that are known already.
    pub fn decide(&self, old_pods: &[&Pod], mut hazards: Vec<Hazard>) -> Decision {
        let (history, options) = (self.history, self.options);
        let mut running = old_pods.to_vec();
        running.retain(|pod| !pod.is_terminating);
        let are_going = running
            .iter()
            .all(|pod| is_being_replaced(history, pod, self.now));
        let mut task = match options.means.method {
            Method::Eviction if running.is_empty() => Task::Follow,
            Method::Eviction => Task::Evict(EvictionQueue::new(history, &running)),
            Method::Marker if are_going && options.chosen_by != ChosenBy::Name => Task::Follow,
            Method::Marker => Task::WriteMarker,
        };
        hazards.extend(match task {
            Task::Follow => Hazard::of_following(history, old_pods, self.prerequisites),
            _ => self.hazards_of_replacing(&running),
        });
        hazards.sort();
        hazards.dedup();
        if let Some(refusal) = self.refusal(&hazards) {
            task = Task::Refuse(RolloutStatus {
                pods: names_of(old_pods),
                ..refusal
            });
        }
        Decision { task, hazards }
    }

    pub fn hazards_of_replacing(&self, pods: &[&Pod]) -> Vec<Hazard> {
        Hazard::all_of(
            self.history,
            pods,
            self.options.means.method,
            self.prerequisites,
            self.now,
        )
    }

    /// The result, if one of the hazards forbids the restart.
    pub fn refusal(&self, hazards: &[Hazard]) -> Option<RolloutStatus> {
        let grave = Vec::from_iter(
            hazards
                .iter()
                .filter(|it| it.refuses(self.options, self.trial)),
        );
        let sentences = Vec::from_iter(grave.iter().map(ToString::to_string));
        Some(RolloutStatus {
            hint: grave.first()?.way_out(self.history, self.options),
            ..RolloutStatus::ended_as(Ending::Refused, sentences.join(" "))
        })
    }
}

/// What shows that a rollout which begins now is done.
pub fn proof_for(history: &WorkloadHistory) -> Proof {
    if !history.workload.kind.restarts_by_eviction() {
        return Proof::Template;
    }
    Proof::RestartAt {
        had_failed: history.workload.plan.failure.is_some(),
    }
}

/// Whether the controller has been asked to replace the pod already, so that another marker would add nothing.
fn is_being_replaced(history: &WorkloadHistory, pod: &Pod, now: Timestamp) -> bool {
    let plan = &history.workload.plan;
    if history.is_being_evicted(pod, now) {
        return true;
    }
    let is_rollout = history.workload.kind.restarts_by_eviction();
    let may_stop_short = plan.is_held() || (plan.is_unpromoted && plan.has_release_gates);
    if plan.is_paused || (is_rollout && may_stop_short) {
        return false;
    }
    if history.is_observed() {
        return !history.is_current(pod);
    }
    // The revision of the latest template may not be there yet.
    let mut markers = history.template().markers.iter();
    markers.any(|marker| !pod.markers.contains(marker))
}
