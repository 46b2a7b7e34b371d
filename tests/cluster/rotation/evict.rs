//! The safeguards of `restart --evict`.

use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::setting::{
    as_account, reading_db, ready_pods, run_pod, running, with_pods, write_secret,
};
use crate::harness::{Cluster, Workload, by_workload, eventually, until};

fn evict(workload: &Workload, flags: &str) -> String {
    format!(
        "rollout-guard restart {} --evict {flags}",
        workload.target()
    )
}

fn uid_of(cluster: &Cluster, pod: &str) -> Value {
    cluster
        .api
        .get(&format!("/api/v1/namespaces/default/pods/{pod}"))["metadata"]["uid"]
        .take()
}

#[test]
#[ignore = "needs a control plane"]
fn eviction_takes_one_pod_at_a_time_and_goes_on_where_it_stopped() {
    let cluster = Cluster::start();
    let db = cluster.workload("default", "StatefulSet", "db");
    let before = db
        .create_with(json!({"spec": {"ordinals": {"start": 8}}}))
        .settle();
    let survivors = || db.pods().intersection(&before).count();
    cluster
        .sh(&evict(&db, "--dry-run"))
        .ok()
        .says(&["in this order: db-10, db-9, db-8."]);

    // The next pod waits for the last to end, and then for its replacement.
    cluster.nodes().hold_stops(true);
    cluster.nodes().hold_starts(true);
    let mut first = running(&cluster, &evict(&db, ""), "Still terminating: db-10.");
    cluster.nodes().hold_stops(false);
    first.await_progress("Not ready: db-10.");
    first.signal(Signal::INT);
    let interrupted = first
        .finish()
        .exits(2)
        .says(&["Evicted db-10. Left to evict: db-9, db-8."]);
    let (_, flag) = interrupted
        .stderr
        .split_once("the same command with ")
        .unwrap();
    let replacement = uid_of(&cluster, "db-10");

    // The workload is not whole to begin with.
    cluster
        .sh(&evict(&db, "--timeout 3s"))
        .exits(1)
        .says(&["timeout: ", "Not ready: db-10. Evicted no pod."]);
    assert_eq!((survivors(), ready_pods(&db)), (2, 2));

    cluster.nodes().hold_starts(false);
    cluster
        .sh(&evict(&db, &format!("--settle 0 {flag}")))
        .ok()
        .says(&["Evicted db-9, db-8."]);
    assert_eq!((survivors(), uid_of(&cluster, "db-10")), (0, replacement));

    // A replacement never becomes ready.
    let before = db.pods();
    db.patch(json!({"spec": {"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}}}))
        .ok();
    db.kubectl("set image", "app=app:broken").ok();
    cluster
        .sh(&evict(&db, "--timeout 6s"))
        .exits(1)
        .says(&["Evicted db-10. Left to evict: db-9, db-8."]);
    assert_eq!(
        (db.pods().intersection(&before).count(), ready_pods(&db)),
        (2, 2)
    );

    // A ready replacement is not available yet, and then the workload shrinks to one pod.
    let web = cluster.workload("default", "Deployment", "web");
    let before = web.create().settle();
    web.patch(json!({"spec": {"minReadySeconds": 500}})).ok();
    let mut waiting = running(&cluster, &evict(&web, ""), "of 3 pods available.");
    web.kubectl("scale", "--replicas 1").ok();
    waiting
        .finish()
        .exits(1)
        .says(&["refused: ", "has changed", "--allow-downtime"]);
    assert!(!web.pods().is_disjoint(&before));
}

#[test]
#[ignore = "needs a control plane"]
fn eviction_leaves_alone_what_would_not_come_back_whole() {
    let cluster = Cluster::start();
    write_secret(&cluster, "default", "first");
    let workloads = [
        ("Deployment", "single", json!({"spec": {"replicas": 1}})),
        ("Deployment", "paused", json!({"spec": {"paused": true}})),
        ("StatefulSet", "partitioned", json!({"spec": {"updateStrategy": {"rollingUpdate": {"partition": 3}}, "template": {"metadata": {"labels": {"version": "2"}}}}})),
        ("Deployment", "deleted", json!({"metadata": {"finalizers": ["lab.example/hold"]}})),
        ("StatefulSet", "orphaned", json!({"spec": {"replicas": 1}})),
        ("DaemonSet", "healthy", json!({})),
    ]
    .map(|(kind, name, later)| {
        let workload = cluster.workload("default", kind, name);
        workload.create_with(with_pods(reading_db()));
        (workload, later)
    });
    for (workload, later) in &workloads {
        workload.settle();
        workload.patch(later.clone()).ok();
    }
    let [single, .., orphaned, healthy] = workloads.each_ref().map(|(workload, _)| workload);
    single.settle();
    orphaned.settle();
    cluster.sh("kubectl delete sts/orphaned --cascade=orphan && kubectl delete deploy/deleted --wait=false").ok();
    let controlled_by = |api_version: &str, kind: &str, name: &str, path: &str| {
        let uid = cluster.api.get(path)["metadata"]["uid"].take();
        json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": true}])
    };
    cluster.sh("kubectl create job backup --image app:1").ok();
    let job = controlled_by(
        "batch/v1",
        "Job",
        "backup",
        "/apis/batch/v1/namespaces/default/jobs/backup",
    );
    let node = controlled_by("v1", "Node", "node-0", "/api/v1/nodes/node-0");
    run_pod(&cluster, json!({"name": "bare"}));
    run_pod(&cluster, json!({"name": "static", "ownerReferences": node}));
    // It has the labels of another workload, too.
    run_pod(
        &cluster,
        json!({"name": "backup-1", "ownerReferences": job, "labels": {"app": "healthy"}}),
    );
    write_secret(&cluster, "default", "second");
    let stale = || {
        let lines = cluster
            .sh("rollout-guard stale secret/db -o json")
            .exits(1)
            .json_lines();
        by_workload(&lines, "pods")
    };
    let mut expected = stale();

    let lines = cluster
        .sh("rollout-guard restart secret/db --evict -o json --settle 0")
        .exits(1)
        .json_lines();

    assert_eq!(
        by_workload(&lines, "result"),
        json!({
            "Pod/bare": "refused", "Pod/static": "refused", "Pod/orphaned-0": "refused", "Job/backup": "refused",
            "Deployment/single": "refused", "Deployment/paused": "refused", "Deployment/deleted": "refused",
            "StatefulSet/partitioned": "refused", "DaemonSet/healthy": "done",
        })
    );
    expected
        .as_object_mut()
        .unwrap()
        .remove("DaemonSet/healthy")
        .unwrap();
    assert_eq!(stale(), expected);
    let before = single.pods();
    cluster
        .sh(&evict(single, "--allow-downtime --settle 0"))
        .ok();
    assert!(single.pods().is_disjoint(&before));

    // A taint spares the pod that is to go first, and would bar its replacement.
    let before = healthy.pods();
    let plan = cluster.sh(&evict(healthy, "--dry-run")).ok().stdout;
    let first = plan
        .split("order: ")
        .nth(1)
        .unwrap()
        .split(',')
        .next()
        .unwrap();
    let node = cluster
        .api
        .get(&format!("/api/v1/namespaces/default/pods/{first}"))["spec"]["nodeName"]
        .take();
    cluster
        .sh(&format!(
            "kubectl taint node {node} dedicated=db:NoSchedule"
        ))
        .ok();
    let barred = cluster.sh(&evict(healthy, "--timeout 4s")).exits(1);
    assert_eq!(healthy.pods(), before, "{}", barred.text());

    // Someone who may not read nodes is stopped after that pod.
    let resources = "pods,pods/eviction,daemonsets,controllerrevisions";
    let account = as_account(&cluster, "evictor", "get,list,watch,create", resources);
    let blind = cluster.sh(&evict(healthy, &format!("--timeout 8s {account}")));
    // Whether the controller has counted its nodes again depends on its version.
    match before.difference(&healthy.pods()).count() {
        0 => blind.exits(1).says(&["It has 3 pods and wants 2."]),
        _ => blind
            .exits(1)
            .says(&["has put no pod back", &format!("Evicted {first}. Left")]),
    };
}

#[test]
#[ignore = "needs a control plane"]
fn eviction_keeps_to_budgets_and_to_the_pod_that_it_saw() {
    let cluster = Cluster::with_budgets();
    let db = cluster.workload("default", "StatefulSet", "db");
    let before = db.create().settle();
    cluster
        .sh("kubectl create pdb quorum --selector app=db --min-available 3")
        .ok();

    let mut held = running(
        &cluster,
        &evict(&db, "--settle 0"),
        "budget quorum needs 3 healthy pods",
    );
    assert_eq!(db.pods(), before);
    let budget = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/quorum";
    cluster
        .api
        .send("PATCH", budget, &json!({"spec": {"minAvailable": 2}}))
        .ok();
    held.finish().ok();
    assert!(db.pods().is_disjoint(&before));
    cluster.sh("kubectl delete pdb quorum").ok();

    // While the eviction of db-2 is held in admission, another pod takes that name.
    let webhook = stall_evictions(&cluster);
    let mut racing = cluster.spawn(&evict(&db, "--settle 0"));
    let call = eventually("the eviction", || webhook.accept().ok());
    cluster.sh("kubectl delete pod db-2").ok();
    let namesake = eventually("a namesake", || {
        let reply = cluster.api.fetch("/api/v1/namespaces/default/pods/db-2");
        (reply.code == 200).then(|| reply.ok()["metadata"]["uid"].take())
    });
    drop((webhook, call));
    racing
        .finish()
        .ok()
        .says(&["db-2 has changed", "Evicted db-1, db-0."]);
    assert_eq!(uid_of(&cluster, "db-2"), namesake);
}

#[test]
#[ignore = "needs a control plane"]
fn the_lease_of_a_dead_run_expires_and_that_of_an_ended_run_is_gone() {
    let cluster = Cluster::start();
    let db = cluster.workload("default", "StatefulSet", "db");
    let before = db.create().settle();
    let leases = || {
        cluster
            .api
            .list("/apis/coordination.k8s.io/v1/namespaces/default/leases")
            .len()
    };
    let command = evict(&db, "--settle 0");

    cluster.nodes().hold_starts(true);
    let mut interrupted = running(&cluster, &command, "Evicted db-2");
    assert_eq!(leases(), 1);
    interrupted.signal(Signal::TERM);
    interrupted.finish().exits(2);
    assert_eq!(leases(), 0);

    let dead = running(&cluster, &command, "waiting: ");
    dead.signal(Signal::KILL);
    cluster.nodes().hold_starts(false);
    db.settle();
    cluster
        .sh(&command)
        .ok()
        .says(&["Another run is evicting its pods"]);
    assert!(db.pods().is_disjoint(&before));
    assert_eq!(leases(), 0);
}

/// A webhook that never answers. Each eviction goes on once the connection to it is closed.
fn stall_evictions(cluster: &Cluster) -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let configuration = json!({"metadata": {"name": "stall"}, "webhooks": [{
        "name": "stall.lab.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "failurePolicy": "Ignore", "timeoutSeconds": 30,
        "clientConfig": {"url": format!("https://{}", listener.local_addr().unwrap())},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}],
    }]});
    let configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    cluster
        .api
        .send("POST", configurations, &configuration)
        .ok();

    // The API server loads a webhook a moment later.
    let probe =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "absent"}});
    let path = "/api/v1/namespaces/default/pods/absent/eviction";
    until("the webhook to be called", || {
        let mut was_called = false;
        std::thread::scope(|scope| {
            let probing = scope.spawn(|| cluster.api.send("POST", path, &probe));
            until("the probe's answer", || {
                was_called |= listener.accept().is_ok();
                probing.is_finished()
            });
        });
        was_called
    });
    listener
}
