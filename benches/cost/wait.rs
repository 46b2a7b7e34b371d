//! `wait` beside a loop of `kubectl rollout status`, on rollouts that have finished.

use serde_json::{Value, json};

use crate::harness::Cluster;
use crate::{median, timed};

pub const PARTS: &[crate::Part] = &[("wait", beside_kubectl)];

const WORKLOADS: usize = 500;
const PODS_EACH: usize = 3;
const ROUNDS: usize = 5;
const TARGET_RATIO: f64 = 10.0;

/// A Deployment with its ReplicaSet and pods, as its controller leaves it. No controller runs, so none takes CPU.
fn create_finished(cluster: &Cluster, name: &str) {
    let post = |path: &str, object: &Value| cluster.api.send("POST", path, object).ok();
    let owned_by = |it: &Value| json!([{"apiVersion": "apps/v1", "kind": it["kind"], "name": it["metadata"]["name"], "uid": it["metadata"]["uid"], "controller": true}]);

    let deployment = cluster.workload("default", "Deployment", name);
    let manifest = deployment.manifest(json!({"spec": {"replicas": PODS_EACH}}));
    let stored = post(&deployment.collection(), &manifest);
    let status = json!({"status": {
        "observedGeneration": 1, "replicas": PODS_EACH, "updatedReplicas": PODS_EACH,
        "readyReplicas": PODS_EACH, "availableReplicas": PODS_EACH,
    }});
    let path = format!("{}/status", deployment.path());
    cluster.api.send("PATCH", &path, &status).ok();

    let replica_set = cluster.workload("default", "ReplicaSet", name);
    let metadata = json!({"annotations": {"deployment.kubernetes.io/revision": "1"}, "ownerReferences": owned_by(&stored)});
    let stored = post(
        &replica_set.collection(),
        &replica_set.manifest(json!({ "metadata": metadata })),
    );
    for number in 0..PODS_EACH {
        let mut pod = manifest["spec"]["template"].clone();
        pod["metadata"]["name"] = json!(format!("{name}-{number}"));
        pod["metadata"]["ownerReferences"] = owned_by(&stored);
        let pods = "/api/v1/namespaces/default/pods";
        post(pods, &pod);
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": stored["metadata"]["creationTimestamp"]});
        let status = json!({"status": {"phase": "Running", "conditions": [ready]}});
        let path = format!("{pods}/{name}-{number}/status");
        cluster.api.send("PATCH", &path, &status).ok();
    }
}

/// How long a shell line takes, which has to print this for each workload.
fn seconds_of(cluster: &Cluster, line: &str, for_each: &str) -> f64 {
    let microseconds = timed(|| {
        let output = cluster.shell(line).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let printed = String::from_utf8_lossy(&output.stdout);
        assert_eq!(printed.matches(for_each).count(), WORKLOADS);
    });
    microseconds / 1e6
}

fn beside_kubectl() {
    let cluster = Cluster::without_controllers("");
    let names: Vec<_> = (0..WORKLOADS).map(|it| format!("web{it}")).collect();
    for name in &names {
        create_finished(&cluster, name);
    }
    let names = names.join(" ");

    let wait = format!("rollout-guard wait deploy {names}");
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| seconds_of(&cluster, &wait, "done: "))
        .collect();
    let ours = median(&rounds);
    let each = format!("for name in {names}; do kubectl rollout status deploy/$name || exit; done");
    let kubectl = seconds_of(&cluster, &each, "successfully rolled out");

    let ratio = kubectl / ours;
    let verdict = if ratio >= TARGET_RATIO {
        "met"
    } else {
        "MISSED"
    };
    println!("{WORKLOADS} finished Deployments with {PODS_EACH} pods each");
    println!("rollout-guard wait: {ours:.2} s (median of {ROUNDS})");
    println!("a loop of kubectl rollout status: {kubectl:.2} s (one run)");
    println!("wait is {ratio:.1} times as fast (target {TARGET_RATIO}: {verdict})");
}
