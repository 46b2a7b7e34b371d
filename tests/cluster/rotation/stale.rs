//! What `stale` asks the API server for, and what it does when it cannot know.

use serde_json::{Value, json};

use super::setting::{as_account, reading_db, write_secret};
use crate::harness::{Cluster, by_workload, next_second};

/// With no kubelet, the test writes the pod's status.
fn create_running_pod(cluster: &Cluster, name: &str, spec: Value, owners: Value) {
    let pods = "/api/v1/namespaces/default/pods";
    let pod = json!({"metadata": {"name": name, "ownerReferences": owners}, "spec": spec});
    cluster.api.send("POST", pods, &pod).ok();
    let status = json!({"status": {"phase": "Running"}});
    cluster
        .api
        .send("PATCH", &format!("{pods}/{name}/status"), &status)
        .ok();
}

#[test]
#[ignore = "needs a control plane"]
fn a_sweep_reads_every_page_of_pods_and_of_secrets() {
    // One page is full of others, so that `db` and `reader` are each on a second page.
    const SECRETS_IN_A_PAGE: usize = 2000;
    const PODS_IN_A_PAGE: usize = 1000;
    let cluster = Cluster::without_controllers("");
    let secrets = "/api/v1/namespaces/default/secrets";
    for number in 0..SECRETS_IN_A_PAGE {
        let secret = json!({"metadata": {"name": format!("api-key-{number}")}});
        cluster.api.send("POST", secrets, &secret).ok();
    }
    write_secret(&cluster, "default", "first");
    for number in 0..PODS_IN_A_PAGE {
        let spec = json!({"containers": [{"name": "app", "image": "app:1"}]});
        let pod = json!({"metadata": {"name": format!("other-{number}")}, "spec": spec});
        cluster
            .api
            .send("POST", "/api/v1/namespaces/default/pods", &pod)
            .ok();
    }
    create_running_pod(&cluster, "reader", reading_db(), json!([]));
    write_secret(&cluster, "default", "second");
    cluster
        .sh("rollout-guard stale -A")
        .exits(1)
        .says(&["Pods: reader", "1001 pods checked, 1 stale."]);
}

#[test]
#[ignore = "needs a control plane"]
fn stale_never_passes_what_it_could_not_check() {
    let cluster = Cluster::without_controllers("");
    write_secret(&cluster, "default", "first");
    next_second();
    create_running_pod(&cluster, "reader", reading_db(), json!([]));
    let mut optional = reading_db();
    optional["containers"][0]["envFrom"] =
        json!([{"configMapRef": {"name": "absent", "optional": true}}]);
    let unserved = json!([{"apiVersion": "gone.example/v1", "kind": "Gone", "name": "gone", "uid": "1", "controller": true}]);
    create_running_pod(&cluster, "optional", optional, unserved);
    cluster
        .sh("rollout-guard stale -A")
        .ok()
        .says(&["2 pods checked, 0 stale."]);

    // A label from another manager is no write of the data.
    next_second();
    cluster.sh("kubectl label secret db team=shop").ok();
    cluster.sh("rollout-guard stale secret/db").ok();

    write_secret(&cluster, "default", "hunter2");
    for arguments in ["secret/db", "Secrets/db -A", "-A", "-o json", "-o junit"] {
        let ran = cluster.sh(&format!("rollout-guard stale {arguments}"));
        assert!(!ran.exits(1).says(&["reader"]).text().contains("hunter2"));
    }
    let by_age = cluster
        .sh("rollout-guard stale --since 0s -o json")
        .exits(1)
        .json_lines();
    assert_eq!(
        by_workload(&by_age, "source"),
        json!({"Pod/reader": null, "Gone/gone": null})
    );
    cluster.sh("rollout-guard stale --since 2h").ok();

    let pods_only = as_account(&cluster, "viewer", "list", "pods");
    cluster
        .sh(&format!(
            "rollout-guard stale secret/db --since 0s {pods_only}"
        ))
        .exits(1);
    for (arguments, cause) in [
        (
            "secret/typo",
            "Secret typo is not found in the namespace default",
        ),
        (
            "secret/typo -A",
            "Secret typo is not found in any namespace",
        ),
        ("secret/typo --since 1h", "Secret typo is not found"),
        ("configmap/absent", "ConfigMap absent is not found"),
        ("-n typo", "not found"),
        (
            &format!("secret/db {pods_only}"),
            "cannot get resource \"secrets\"",
        ),
        (&format!("-A {pods_only}"), "--since needs no right"),
        (
            &format!("secret/typo --since 1h {pods_only}"),
            "is the name right?",
        ),
    ] {
        cluster
            .sh(&format!("rollout-guard stale {arguments}"))
            .fails_with(&[cause]);
    }

    let cleared = json!({"metadata": {"managedFields": [{}]}});
    cluster
        .api
        .send("PATCH", "/api/v1/namespaces/default/secrets/db", &cleared)
        .ok();
    for command in ["stale secret/db", "stale -A", "restart secret/db"] {
        cluster
            .sh(&format!("rollout-guard {command}"))
            .exits(2)
            .says(&["Secret db", "--since"]);
    }
    let mut reading_app = reading_db();
    reading_app["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "app"}}]);
    create_running_pod(&cluster, "other", reading_app, Value::Null);
    next_second();
    cluster
        .sh("kubectl create configmap app --from-literal=a=1")
        .ok();
    // A stale pod stays a problem beside a gap.
    cluster.sh("rollout-guard stale -A").exits(1).says(&[
        "Pod default/other",
        "Secret db",
        "--since",
    ]);
    cluster
        .sh("kubectl delete configmap/app pod/other --force")
        .ok();

    cluster.sh("kubectl delete secret db").ok();
    cluster
        .sh("rollout-guard stale -A")
        .exits(2)
        .says(&["Secret db is not found", "a running pod reads it"]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_sweep_lists_each_kind_once_and_receives_no_data() {
    let cluster = Cluster::without_controllers("");
    for number in 0..20 {
        let name = format!("web-{number}");
        let workload = cluster.workload("default", "StatefulSet", &name);
        let uid = workload.create().get()["metadata"]["uid"].take();
        let owners = json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name, "uid": uid, "controller": true}]);
        create_running_pod(&cluster, &name, reading_db(), owners);
    }
    next_second();
    let megabyte =
        json!({"metadata": {"name": "db"}, "stringData": {"key": "x".repeat(1_000_000)}});
    cluster
        .api
        .send("POST", "/api/v1/namespaces/default/secrets", &megabyte)
        .ok();
    let total = |metric: &str, resource: &str| -> f64 {
        let metrics = cluster.api.fetch("/metrics").text;
        let is_a_read =
            |line: &str| line.contains("verb=\"LIST\"") || line.contains("verb=\"GET\"");
        let labels = format!("resource=\"{resource}\"");
        metrics
            .lines()
            .filter(|line| line.starts_with(metric) && line.contains(&labels) && is_a_read(line))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    };
    let requests =
        || ["pods", "secrets", "statefulsets"].map(|it| total("apiserver_request_total", it));
    let secret_bytes = || total("apiserver_response_sizes_sum", "secrets");
    let (requests_before, bytes_before) = (requests(), secret_bytes());

    let lines = cluster
        .sh("rollout-guard stale -A -o json")
        .exits(1)
        .json_lines();

    assert_eq!(lines.len(), 20);
    // The StatefulSets are listed as owners, and again for the fix.
    let [pods, secrets, stateful_sets] = requests_before;
    assert_eq!(requests(), [pods + 1.0, secrets + 1.0, stateful_sets + 2.0]);
    cluster.sh("rollout-guard stale secret/db").exits(1);
    let received = secret_bytes() - bytes_before;
    assert!((1.0..5000.0).contains(&received), "{received} bytes");
}
