//! The extra pods of a rolling update can wait for something that an old pod has. That old pod waits for them in turn.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::workload_history::WorkloadHistory;
use crate::workload::{Pod, SchedulingConflict};

/// A younger pod that is not ready is taken to be starting.
const TIME_TO_START: SignedDuration = SignedDuration::from_secs(8);

pub struct ExtraPods<'a> {
    /// Empty if a quota has no room for them.
    pub pods: Vec<&'a Pod>,
    obstacle: Obstacle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Obstacle {
    Quota,
    Scheduling(SchedulingConflict),
    /// The pod has a node and a claim, and has not started. Only an Event can say more.
    Attachment,
    /// The pod runs and is not ready.
    Lock,
}

impl Obstacle {
    fn of(pod: &Pod, history: &WorkloadHistory) -> Option<Self> {
        if let Some(conflict) = pod.scheduling_conflict {
            return Some(Self::Scheduling(conflict));
        }
        let mounts_a_claim = history.template_owner().new_pod.mounts_a_claim;
        match pod.trouble.as_deref()? {
            "ContainerCreating" if mounts_a_claim => Some(Self::Attachment),
            "NotReady" if pod.has_started() && pod.ended_containers.is_empty() => Some(Self::Lock),
            _ => None,
        }
    }
}

impl<'a> ExtraPods<'a> {
    /// None unless the rollout stands still in this way.
    pub fn waiting_in(history: &WorkloadHistory<'a>, now: Timestamp) -> Option<Self> {
        let workload = history.workload;
        let (new, old): (Vec<&Pod>, Vec<&Pod>) = history
            .active_pods()
            .partition(|pod| history.is_current(pod));
        if !history.is_observed()
            || history.has_a_terminating_pod()
            || !old.iter().any(|pod| pod.is_ready())
        {
            return None;
        }
        // Such a release keeps old and new pods side by side on purpose.
        if workload.plan.has_release_gates || workload.plan.is_paused {
            return None;
        }
        let extra = (new.len() + old.len()) as i64 - workload.plan.desired;
        let pods = Vec::from_iter(new.into_iter().filter(|pod| !pod.is_ready()));
        let obstacle = match (pods.first(), &workload.cannot_create_pods) {
            (None, Some(why)) if extra >= 0 && why.contains("exceeded quota") => Obstacle::Quota,
            (Some(first), _) if extra > 0 => Obstacle::of(first, history)?,
            _ => return None,
        };
        let waiting = Self { pods, obstacle };
        let has_waited = |pod: &&Pod| {
            Obstacle::of(pod, history).is_some()
                && (waiting.is_certain() || pod.is_older_than(now - TIME_TO_START))
        };
        waiting.pods.iter().all(has_waited).then_some(waiting)
    }

    /// Whether the cluster says so.
    pub fn is_certain(&self) -> bool {
        !matches!(
            self.obstacle,
            Obstacle::Scheduling(SchedulingConflict::Room) | Obstacle::Attachment | Obstacle::Lock
        )
    }

    pub fn contains(&self, pod: &Pod) -> bool {
        self.pods.iter().any(|it| it.id == pod.id)
    }

    /// A sentence and the way out. None where the Events have to tell.
    pub fn diagnose(&self, history: &WorkloadHistory) -> Option<(String, String)> {
        let why = match self.obstacle {
            Obstacle::Attachment => return None,
            Obstacle::Quota => "A quota has no room for an extra pod",
            Obstacle::Scheduling(SchedulingConflict::AntiAffinity) => {
                "Anti-affinity leaves no node for an extra pod"
            }
            Obstacle::Scheduling(SchedulingConflict::HostPort) => {
                "No node has a free host port for an extra pod"
            }
            Obstacle::Scheduling(SchedulingConflict::Volume) => {
                "The new pod waits for a ReadWriteOncePod volume"
            }
            Obstacle::Scheduling(SchedulingConflict::Room) => "No node has room for an extra pod",
            Obstacle::Lock => "The new pod may be waiting for a lock or a leader's lease",
        };
        let verb = if self.is_certain() { "has" } else { "may have" };
        let mut fix = way_out(history);
        // A wrong value looks the same, and then the old pod is all that serves.
        if let (Obstacle::Lock, Some(pod)) = (self.obstacle, self.pods.first()) {
            let pod = pod.reference.kubectl_arguments();
            fix = format!(
                "read its log (kubectl logs {pod}). Only if it waits for an old pod, {fix}"
            );
        }
        Some((format!("{why}, so an old pod {verb} to go first."), fix))
    }
}

fn way_out(history: &WorkloadHistory) -> String {
    let workload = history.workload;
    let cost = match workload.plan.desired {
        1 => "takes the workload down",
        _ => "leaves one pod fewer",
    };
    let advice = format!("let an old pod stop before a new one starts, which {cost} meanwhile");
    let Some(field) = workload.kind.surge_field else {
        return format!("{advice}: set maxSurge to 0 and maxUnavailable to 1");
    };
    let patch = json!({"spec": {field: {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}});
    let arguments = workload.reference.kubectl_arguments();
    format!("{advice}: kubectl patch {arguments} -p '{patch}'")
}
