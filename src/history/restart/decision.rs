//! What is to be done about one workload. It is decided for the plan, and again at the workload's turn.

use jiff::Timestamp;

use super::eviction::EvictionQueue;
use super::hazard::Hazard;
use super::options::{Choice, Method, RunOptions};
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
    /// The gravest first.
    pub hazards: Vec<Hazard>,
}

impl Decision {
    /// Follow it with [`Self::heed_hazards`].
    pub fn propose(
        history: &WorkloadHistory,
        old_pods: &[&Pod],
        options: &RunOptions,
        prerequisites: &PodPrerequisites,
        now: Timestamp,
    ) -> Self {
        let mut running = old_pods.to_vec();
        running.retain(|pod| !pod.is_terminating);
        let are_on_their_way_out = running.iter().all(|it| is_being_replaced(history, it, now));
        let task = match options.method {
            Method::Eviction if running.is_empty() => Task::Follow,
            Method::Eviction => Task::Evict(EvictionQueue::new(history, &running)),
            Method::Marker if are_on_their_way_out && options.choice != Choice::ByName => {
                Task::Follow
            }
            Method::Marker => Task::WriteMarker,
        };
        let hazards = match task {
            Task::Follow => Hazard::of_following(history, old_pods, prerequisites),
            _ => Hazard::all_of(history, &running, options.method, prerequisites, now),
        };
        Self { task, hazards }
    }

    /// Turns it into a refusal if a hazard forbids it.
    pub fn heed_hazards(
        mut self,
        history: &WorkloadHistory,
        old_pods: &[&Pod],
        options: &RunOptions,
        trial: &Trial,
    ) -> Self {
        self.hazards.sort();
        self.hazards.dedup();
        if self.hazards.iter().any(|it| it.refuses(options, trial)) {
            self.hazards.retain(|it| it.refuses(options, trial));
            let sentences = Vec::from_iter(self.hazards.iter().map(Hazard::to_string));
            self.task = Task::Refuse(RolloutStatus {
                pods: names_of(old_pods),
                hint: self.hazards[0].way_out(history),
                ..RolloutStatus::ended_as(Ending::Refused, sentences.join(" "))
            });
        }
        self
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
