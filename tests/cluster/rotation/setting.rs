//! What the scenarios of a rotation share.

use serde_json::{Value, json};

use crate::harness::{Cluster, Process, Workload, next_second, until};

/// Creates the Secret `db` or gives it a new value. The apply copies that value into an annotation.
pub fn write_secret(cluster: &Cluster, namespace: &str, password: &str) {
    next_second();
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": password}});
    let file = cluster.file("db.json", secret.to_string());
    cluster
        .sh(&format!(
            "kubectl apply -n {namespace} -f {}",
            file.display()
        ))
        .ok();
}

/// The spec of a pod that has the Secret `db` in its environment.
pub fn reading_db() -> Value {
    json!({"containers": [{"name": "app", "image": "app:1", "envFrom": [{"secretRef": {"name": "db"}}]}]})
}

/// The patch that gives a workload's pods this spec.
pub fn with_pods(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

/// Creates a pod in `default` that reads the Secret `db`, and waits until it runs.
pub fn run_pod(cluster: &Cluster, metadata: Value) {
    let pods = "/api/v1/namespaces/default/pods";
    let path = format!("{pods}/{}", metadata["name"].as_str().unwrap());
    let pod = json!({"metadata": metadata, "spec": reading_db()});
    cluster.api.send("POST", pods, &pod).ok();
    until("a pod to run", || {
        cluster.api.get(&path)["status"]["phase"] == "Running"
    });
}

/// Starts a command, and returns when its progress has said this.
pub fn running(cluster: &Cluster, command: &str, says: &str) -> Process {
    let mut process = cluster.spawn(command);
    process.await_progress(says);
    process
}

pub fn ready_pods(workload: &Workload) -> usize {
    let pods = workload.cluster.api.list(&format!(
        "/api/v1/namespaces/{}/pods?labelSelector=app%3D{}",
        workload.namespace, workload.name
    ));
    let is_ready = |pod: &&Value| {
        pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null()
    };
    pods.iter().filter(is_ready).count()
}

/// The flag that makes a command run as an account with only these rights.
pub fn as_account(cluster: &Cluster, account: &str, verbs: &str, resources: &str) -> String {
    let token = cluster.account_that_may(account, verbs, resources);
    format!(
        "--kubeconfig {}",
        cluster.kubeconfig_for(json!({ "token": token })).display()
    )
}

/// Deployments of one pod that read the Secret `db`, which has since been written again.
pub fn stale_deployments<'a, const N: usize>(
    cluster: &'a Cluster,
    names: [&str; N],
) -> [Workload<'a>; N] {
    write_secret(cluster, "default", "first");
    let mut patch = with_pods(reading_db());
    patch["spec"]["replicas"] = json!(1);
    let workloads = names.map(|name| cluster.workload("default", "Deployment", name));
    for workload in &workloads {
        workload.create_with(patch.clone()).settle();
    }
    write_secret(cluster, "default", "second");
    workloads
}

/// Reports, as a kubelet would, that the container of the workload's newest pod is down after its third end.
pub fn crash(workload: &Workload) {
    let collection = format!("/api/v1/namespaces/{}/pods", workload.namespace);
    let api = &workload.cluster.api;
    let pods = api.list(&format!(
        "{collection}?labelSelector=app%3D{}",
        workload.name
    ));
    let newest = pods
        .iter()
        .max_by_key(|pod| pod["metadata"]["creationTimestamp"].as_str());
    let metadata = &newest.unwrap()["metadata"];
    let run = json!({"startedAt": metadata["creationTimestamp"], "exitCode": 3});
    let container = json!({"name": "app", "restartCount": 2, "state": {"terminated": run}});
    let status = json!({"status": {"conditions": [], "containerStatuses": [container]}});
    let path = format!("{collection}/{}/status", metadata["name"].as_str().unwrap());
    api.send("PATCH", &path, &status).ok();
}
