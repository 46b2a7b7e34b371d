//! The set-ups that several scenarios share.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Client, Cluster, Guard, ROOT, Reply, Workload, until};

pub const MODES: [&str; 4] = ["audit", "warn", "enforce", "repair"];
pub const LONG_AGO: &str = "2020-03-02T11:40:00Z";

/// A guard that sees every write, and a namespace named after each mode.
pub fn guarded(cluster: &Cluster) -> Guard {
    let guard = Guard::writing_events_to(&cluster.kubeconfig, "");
    MODES.iter().for_each(|mode| cluster.namespace(mode, mode));
    guard.register(cluster);
    guard
}

/// Removes the guard, and then the Events of the namespace `audit`.
///
/// The API server may review one write twice. A running guard writes that repeat seconds later, and so brings the Event back.
pub fn expire_events(cluster: &Cluster, mut guard: Guard) {
    let configurations = "validatingwebhookconfiguration,mutatingwebhookconfiguration";
    cluster
        .sh(&format!("kubectl delete {configurations} --all"))
        .ok();
    guard.process.signal(Signal::INT);
    guard.process.finish().ok();
    let write = "kubectl create deployment any --image any -n audit --dry-run=server";
    until("writes to pass with no guard", || {
        cluster.sh(write).code == Some(0)
    });
    cluster.sh("kubectl delete events --all -n audit").ok();
}

/// A chart that renders `annotations: null` unless it is given `podAnnotations`.
pub fn shop_chart() -> String {
    format!("{ROOT}/tests/cluster/shop-chart")
}

/// The command with which Argo CD syncs that chart: a client-side apply.
pub fn argo_cd_sync(workload: &Workload) -> String {
    let (name, namespace) = (&workload.name, &workload.namespace);
    format!(
        "helm template {name} {} | kubectl apply -n {namespace} --field-manager=argocd-controller -f -",
        shop_chart()
    )
}

/// Argo Rollouts 1.7.1: gives an old ReplicaSet a deadline, then blanks it in a patch of its replicas.
pub fn blank_a_deadline(replicaset: &Workload, argo: &Client) -> Reply {
    replicaset.create_by(
        argo,
        "Rollout",
        json!({"metadata": {"annotations": {"scale-down-deadline": LONG_AGO}}}),
    );
    let patch =
        json!({"metadata": {"annotations": {"scale-down-deadline": ""}}, "spec": {"replicas": 2}});
    argo.send("PATCH", &replicaset.path(), &patch)
}

/// A Deployment with no pods, whose restart is still under way for want of a controller to finish it.
pub fn restarted<'a>(cluster: &'a Cluster, namespace: &str, name: &str) -> Workload<'a> {
    let workload = cluster.workload(namespace, "Deployment", name);
    workload
        .create_with(json!({"spec": {"replicas": 0}}))
        .set_marker("kubectl-rollout", json!(LONG_AGO))
        .ok();
    workload
}

/// A write that the guard is called for and allows: a restart by a tool that is not kubectl.
pub fn guarded_write(workload: &Workload) -> Reply {
    workload.set_marker("restarter", json!(format!("run-{}", fastrand::u64(..))))
}
