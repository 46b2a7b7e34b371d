//! What has to be true of a workload before its rollout is done.

use std::collections::HashSet;

use super::workload_history::WorkloadHistory;
use crate::workload::Pod;

#[derive(Debug, Clone, Default)]
pub struct Goal {
    /// The ids of the pods that have to be gone, whatever their template.
    pub old_pods: HashSet<String>,
    pub proof: Proof,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Proof {
    /// Every pod is of the latest template.
    #[default]
    Template,
    /// The same for a Rollout whose release moves. If that stands still, only the pods' age counts, since a restart
    /// promotes nothing.
    RestartAt {
        /// The Rollout was aborted or past its deadline to begin with, which does not stop a restart.
        had_failed: bool,
    },
    /// Nothing is replaced, and only the health of the pods matters.
    Health,
}

impl Goal {
    pub fn goes_by_age(&self, history: &WorkloadHistory) -> bool {
        let plan = &history.workload.plan;
        let stands_still = plan.is_held() || plan.is_in_a_timed_pause;
        matches!(self.proof, Proof::RestartAt { .. }) && stands_still
    }

    /// The pods that are to stay. A pod that has no node yet says nothing about what it would read.
    pub fn new_pods<'a>(&self, history: &WorkloadHistory<'a>) -> Vec<&'a Pod> {
        let is_to_stay = |pod: &Pod| match self.proof {
            Proof::Template => history.is_current(pod) && !history.awaits_eviction(pod),
            Proof::RestartAt { .. } | Proof::Health => true,
        };
        history
            .active_pods()
            .filter(|pod| !pod.node.is_empty() && !self.old_pods.contains(&pod.id))
            .filter(|pod| is_to_stay(pod))
            .collect()
    }
}
