//! What a restart adds to a workload's result: what it has written, and the command that gets round a problem.

use jiff::Timestamp;

use super::state::{StepState, Task, WorkloadState};
use crate::history::pod_names::names_of;
use crate::history::rollout_status::{Ending, RolloutStatus};
use crate::history::workload_history::WorkloadHistory;
use crate::workload::kinds::UnreadyPods;
use crate::workload::text::some_names;

impl WorkloadState {
    pub(super) fn status_at_timeout(&self) -> RolloutStatus {
        if self.state == StepState::Queued {
            return self.skipped("The time was up before its turn.".to_owned());
        }
        RolloutStatus {
            ending: Some(Ending::Timeout),
            message: format!("The time is up. {}", self.status.message),
            ..self.status.clone()
        }
    }

    pub(super) fn status_when_gone(&self) -> RolloutStatus {
        let ending = match self.task {
            Task::Check => Ending::Done,
            _ => Ending::Deleted,
        };
        RolloutStatus::ended_as(ending, "It was deleted during the run.".to_owned())
    }

    pub(super) fn skipped(&self, why: String) -> RolloutStatus {
        RolloutStatus {
            pods: self.status.pods.clone(),
            ..RolloutStatus::ended_as(Ending::Skipped, why)
        }
    }

    /// `history` is None if the workload was not seen in this pass. `began` is when the run began.
    pub(super) fn complete(
        &self,
        status: &mut RolloutStatus,
        history: Option<&WorkloadHistory>,
        began: Timestamp,
    ) {
        let (Some(ending), false) = (status.ending, matches!(self.task, Task::Wait)) else {
            return;
        };
        match (&self.task, &self.marker) {
            (Task::Evict(queue), _) if self.has_begun() => {
                status.message = match ending {
                    Ending::Done => format!("{queue} {}", status.message),
                    _ => format!("{} {queue}", status.message.trim_end()),
                };
                if status.pods.is_empty() {
                    status.pods = queue.names_left();
                }
            }
            (_, Some(sent)) if sent.generation.is_none() => {
                status
                    .add_sentence("Perhaps it was restarted: that write has had no clear answer.");
            }
            (_, None) if ending.is_a_failure() => {
                status.add_sentence("This run has not restarted it.");
            }
            _ => {}
        }
        match (ending, history) {
            (Ending::Done, Some(history)) => self.name_lost_nodes(status, history),
            (Ending::Timeout, Some(history)) => self.name_an_unready_old_pod(status, history),
            // A scheduled restart that the controller has dropped has its own fix.
            (Ending::RestartReverted | Ending::OnDelete, Some(history))
                if status.hint.is_none() =>
            {
                self.advise_eviction(status, history, began);
            }
            (Ending::Skipped, Some(history)) => {
                status.pods = names_of(&self.goal.old_pods_in(history))
            }
            _ => {}
        }
    }

    fn name_lost_nodes(&self, status: &mut RolloutStatus, history: &WorkloadHistory) {
        let present = history.nodes();
        let lost = Vec::from_iter(self.nodes.difference(&present));
        if !lost.is_empty() {
            status.add_sentence(&format!(
                "It has no pod on these nodes any more, so look at their taints unless they are gone: {}.",
                some_names(lost)
            ));
        }
    }

    /// Such a pod may be failing on an earlier, bad value, and then waits for ever.
    fn name_an_unready_old_pod(&self, status: &mut RolloutStatus, history: &WorkloadHistory) {
        let is_waited_for = matches!(self.task, Task::Evict(_))
            || history.workload.plan.unready_pods == UnreadyPods::HoldItUp;
        let mut old_pods = self.goal.old_pods_in(history).into_iter();
        if let Some(pod) = old_pods.find(|pod| !pod.is_terminating && !pod.is_ready())
            && is_waited_for
        {
            let name = pod.name();
            status.add_sentence(&format!(
                "No pod is replaced while the old pod {name} is not ready."
            ));
            status.hint = Some(format!(
                "kubectl delete {}",
                pod.reference.kubectl_arguments()
            ));
        }
    }

    fn advise_eviction(
        &self,
        status: &mut RolloutStatus,
        history: &WorkloadHistory,
        began: Timestamp,
    ) {
        // `--evict` would refuse it.
        if history.workload.plan.is_held() {
            return;
        }
        if history.holds_back_a_template_from(&self.goal.old_pods_in(history)) {
            status.add_sentence("Their replacements would also get a change of the pod template that is being held back.");
        }
        let since = status.reverted.as_ref().and_then(|it| it.since);
        status.hint = Some(self.workload.evict_command(Some(since.unwrap_or(began))));
    }
}
