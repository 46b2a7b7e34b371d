//! What the restarter's scenarios share.

use serde_json::{Value, json};

use crate::harness::{
    Cluster, Install, Monitor, Rotations, Workload, annotated, next_second, until,
};

pub const VALUES: &str = "--set monitor.enabled=true,monitor.recordSources=true,restarter.enabled=true,restarter.quietPeriod=1s";

/// The monitor, and the restarter.
pub fn start_both(install: &Install) -> [Monitor; 2] {
    [install.start_monitor(), install.start_restarter(None)]
}

/// With no webhook running.
pub fn install<'a>(cluster: &'a Cluster, more_values: &str) -> Install<'a> {
    Install::without_replicas(cluster, "deploy/chart", &format!("{VALUES} {more_values}"))
}

/// Creates the Secret or gives it a new value, and returns the Rotations that follow.
pub fn write(cluster: &Cluster, namespace: &str, name: &str, password: &str) -> Rotations {
    let rotations = Rotations::of(&cluster.api, namespace, name, next_second());
    let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
    let secret = json!({"metadata": {"name": name}, "stringData": {"password": password}});
    if cluster
        .api
        .send("PATCH", &format!("{secrets}/{name}"), &secret)
        .code
        == 404
    {
        cluster.api.send("POST", &secrets, &secret).ok();
    }
    rotations
}

/// The patch for a workload of one pod that reads these Secrets, with annotations of ours.
pub fn reading(secrets: &[&str], annotations: &[(&str, &str)]) -> Value {
    let sources = Vec::from_iter(secrets.iter().map(|it| json!({"secretRef": {"name": it}})));
    let container = json!({"name": "app", "image": "app:1", "envFrom": sources});
    let mut patch = annotated(annotations);
    patch["spec"] = json!({"replicas": 1, "template": {"spec": {"containers": [container]}}});
    patch
}

/// A Deployment that reads these Secrets and has opted in, once the monitor has their records.
pub fn deploy<'a>(
    cluster: &'a Cluster,
    namespace: &str,
    name: &str,
    secrets: &[&str],
) -> Workload<'a> {
    let workload = cluster.workload(namespace, "Deployment", name);
    workload
        .create_with(reading(secrets, &[("restart-on", "*")]))
        .settle();
    await_records(cluster, namespace, secrets);
    workload
}

pub fn await_records(cluster: &Cluster, namespace: &str, secrets: &[&str]) {
    for name in secrets {
        let path = format!(
            "/apis/rollout-guard.dev/v1alpha1/namespaces/{namespace}/sourcerecords/secret.{name}"
        );
        until("a record", || cluster.api.fetch(&path).code == 200);
    }
}

/// How many templates it has had since its first.
pub fn restarts(workload: &Workload) -> usize {
    let path = format!(
        "/apis/apps/v1/namespaces/{}/replicasets?labelSelector=app%3D{}",
        workload.namespace, workload.name
    );
    workload.cluster.api.list(&path).len() - 1
}

pub fn await_marker(workload: &Workload) {
    until("a marker", || workload.marker().is_string());
}
