//! What it takes to replace a stale pod, where a plain restart will not do.

use std::fmt;

use jiff::Timestamp;

use crate::history::index::Index;
use crate::history::lost_restart::lost_restarts;
use crate::workload::text::shell_word;
use crate::workload::{Pod, kinds};

/// A command that names more pods than this is no help.
const MOST_PODS_IN_A_FIX: usize = 20;

/// Whether a marker would leave the pod as it is: its strategy is `OnDelete`, or it has outlived a restart that was undone.
pub fn needs_eviction(pod: &Pod, index: &Index, now: Timestamp) -> bool {
    let Some(workload) = index.workload_of(pod) else {
        return false;
    };
    let history = index.revisions_of(workload);
    let has_outlived_it = |began: Timestamp| pod.is_older_than(began) && history.is_current(pod);
    let mut undone = lost_restarts(&history, now).into_iter();
    workload.plan.is_on_delete || undone.any(|restart| restart.began.is_some_and(has_outlived_it))
}

/// Why `restart` cannot replace a pod.
#[derive(Debug, Clone, Copy)]
pub enum ByHand {
    Bare,
    Job,
    OtherOwner,
}

impl ByHand {
    pub fn of(pod: &Pod) -> Self {
        match &pod.controller {
            None => Self::Bare,
            Some(controller) if controller.kind == "Job" => Self::Job,
            Some(_) => Self::OtherOwner,
        }
    }

    pub fn fix(self, pods: &[impl AsRef<str>], namespace: &str) -> String {
        let named = &pods[..pods.len().min(MOST_PODS_IN_A_FIX)];
        let names = Vec::from_iter(named.iter().map(|it| shell_word(it.as_ref()))).join(" ");
        match self {
            Self::Bare => "Delete the pod, and create it again.".to_owned(),
            Self::OtherOwner => "Replace its pods in the way that their owner provides.".to_owned(),
            Self::Job => format!(
                "Let the Job end or, if it may start over, run: kubectl delete pod {names} -n {}",
                shell_word(namespace)
            ),
        }
    }
}

impl fmt::Display for ByHand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bare => write!(f, "No controller would recreate this pod."),
            Self::Job => write!(f, "A Job would lose its work."),
            Self::OtherOwner => write!(
                f,
                "No {} that you may list owns its pods.",
                kinds::in_words()
            ),
        }
    }
}
