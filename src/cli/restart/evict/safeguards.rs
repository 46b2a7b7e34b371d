//! When a pod of a workload may be evicted. These questions are asked anew before each eviction.

use crate::cli::restart::live_workload::LiveWorkload;
use crate::workload::Pod;
use crate::workload::text::count;
use crate::workload::text::some_names;

/// Why no pod of the workload may be evicted, however long one waits.
pub fn refusal(live: &LiveWorkload, allows_downtime: bool) -> Option<String> {
    let (workload, plan) = (&live.workload, &live.workload.plan);
    if live.is_being_deleted {
        return Some("It is being deleted, so nothing would recreate its pods.".to_owned());
    }
    if plan.is_paused {
        return Some("It is paused: resume it before a restart.".to_owned());
    }
    if let Some(failure) = &plan.failure
        && workload.counts.has_old_pods()
    {
        return Some(format!(
            "{failure} A pod would return with the old template."
        ));
    }
    if plan.partition > 0 && workload.counts.has_old_pods() {
        return Some(format!(
            "Its partition of {} holds an update back, so a pod would return with the old template. Lower the \
             partition first.",
            plan.partition
        ));
    }
    if plan.desired == 1 && !allows_downtime {
        return Some(
            "It runs one pod, and to evict its only ready pod is an outage. Give --allow-downtime to accept that."
                .to_owned(),
        );
    }
    None
}

/// What keeps the workload from being whole: at rest, with exactly the pods that it wants, and all of them available.
pub fn shortfall(live: &LiveWorkload) -> Option<String> {
    let (workload, plan) = (&live.workload, &live.workload.plan);
    if !workload.is_observed {
        return Some(format!(
            "The controller has not seen generation {} yet.",
            workload.generation
        ));
    }
    if let Some(pods) = names_of(live, |pod| pod.is_terminating) {
        return Some(format!("Still terminating: {pods}."));
    }
    if let Some(pods) = names_of(live, |pod| !pod.is_ready()) {
        return Some(format!("Not ready: {pods}."));
    }
    // A pod too many would not come back: the workload is scaling down, or a taint bars the node to its DaemonSet.
    if live.pods.len() as i64 != plan.desired {
        return Some(format!(
            "It has {} and wants {}.",
            count(live.pods.len(), "pod"),
            plan.desired
        ));
    }
    // A ready pod is available only after `minReadySeconds`.
    if workload.counts.available < plan.desired {
        return Some(format!(
            "{} of {} available.",
            workload.counts.available,
            count(plan.desired, "pod")
        ));
    }
    // The controller is about to take a pod down itself, and an old ReplicaSet would recreate the old template.
    if plan.is_unpromoted || (workload.counts.has_old_pods() && !plan.is_on_delete) {
        return Some("A rollout is under way.".to_owned());
    }
    None
}

/// Whether each pod can come back on its own node only.
pub fn is_bound_to_nodes(live: &LiveWorkload) -> bool {
    live.workload.kind.api.name == "DaemonSet"
}

/// A DaemonSet that no longer wants a node looks whole with one pod fewer.
pub fn has_given_up_node(live: &LiveWorkload, node: &str) -> bool {
    is_bound_to_nodes(live) && !live.pods.iter().any(|pod| pod.node == node)
}

fn names_of(live: &LiveWorkload, is_wanted: fn(&Pod) -> bool) -> Option<String> {
    let pods = live.pods.iter().filter(|pod| is_wanted(pod));
    let names: Vec<_> = pods.map(|pod| pod.reference.name.as_str()).collect();
    (!names.is_empty()).then(|| some_names(&names))
}
