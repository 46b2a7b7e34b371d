//! What has to be true of a workload before its rollout is done.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::workload_history::WorkloadHistory;
use crate::workload::Pod;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// The ids of the pods that have to be gone, whatever their template.
    pub old_pods: BTreeSet<String>,
    pub proof: Proof,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The old pods are gone, and their template does not matter.
    Age,
}

impl Goal {
    pub fn goes_by_age(&self, history: &WorkloadHistory) -> bool {
        let plan = &history.workload.plan;
        let stands_still = plan.is_held() || plan.is_in_a_timed_pause;
        match self.proof {
            Proof::Template => false,
            Proof::RestartAt { .. } => stands_still,
            Proof::Age => true,
        }
    }

    /// Those of the old pods that are left, terminating ones too.
    pub fn old_pods_in<'a>(&self, history: &WorkloadHistory<'a>) -> Vec<&'a Pod> {
        let pods = history.pods.iter().copied();
        pods.filter(|pod| self.old_pods.contains(&pod.id)).collect()
    }

    /// The pods that are to stay. A pod that has no node yet says nothing about what it would read.
    pub fn new_pods<'a>(&self, history: &WorkloadHistory<'a>) -> Vec<&'a Pod> {
        let is_to_stay = |pod: &Pod| match self.proof {
            Proof::Template => history.is_current(pod) && !history.awaits_eviction(pod),
            Proof::RestartAt { .. } | Proof::Age => true,
        };
        history
            .active_pods()
            .filter(|pod| !pod.node.is_empty() && !self.old_pods.contains(&pod.id))
            .filter(|pod| is_to_stay(pod))
            .collect()
    }
}
