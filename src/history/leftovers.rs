//! The words for pods that no controller is going to replace, which `scan` and `wait` share.

use jiff::Timestamp;

use super::workload_history::WorkloadHistory;
use crate::workload::kinds::RolloutCommand;
use crate::workload::text::shell_word;
use crate::workload::{Pod, WorkloadRef};

pub const ORPHANED: &str =
    "An earlier workload of its name has left pods behind, and no restart or release reaches them.";

/// How to be rid of an orphan and its like.
pub fn fix_for_orphan(pod: &Pod) -> String {
    match &pod.controller {
        Some(replica_set) => scale_down(replica_set),
        None => format!(
            "if they are no longer needed, delete each: kubectl delete {}",
            pod_arguments(pod)
        ),
    }
}

pub fn scale_down(replica_set: &WorkloadRef) -> String {
    format!(
        "if they are no longer needed, run: kubectl scale {} --replicas=0",
        replica_set.kubectl_arguments()
    )
}

pub fn pod_arguments(pod: &Pod) -> String {
    format!(
        "pod {} -n {}",
        shell_word(pod.name()),
        shell_word(pod.namespace())
    )
}

/// The story of a [dropped restart](WorkloadHistory::dropped_restart), and its fix.
pub fn dropped_restart(history: &WorkloadHistory, restart_at: Timestamp) -> (String, String) {
    let story = format!(
        "The restart of {restart_at:.0} evicts no pod: the controller counts it as finished, as it does after a change of the template."
    );
    let fix = format!(
        "set spec.restartAt to another time, or restart now: {}",
        history.workload.command(RolloutCommand::Restart)
    );
    (story, fix)
}
