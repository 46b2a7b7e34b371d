//! An error that passes is retried, and one that stays ends its own workload alone.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::setting::{running, stale_deployments};
use crate::harness::{Cluster, by_workload, free_port, until};

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

/// A webhook that is down and fails closed, so that the API server answers these requests with 500.
fn break_admission(cluster: &Cluster, rule: Value, mut status_of_a_probe: impl FnMut() -> u16) {
    let configuration = json!({"metadata": {"name": "down"}, "webhooks": [{
        "name": "down.lab.example", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail",
        "clientConfig": {"url": format!("https://127.0.0.1:{}", free_port())}, "rules": [rule],
    }]});
    cluster.api.send("POST", WEBHOOKS, &configuration).ok();
    until("the webhook to be called", || status_of_a_probe() == 500);
}

fn mend_admission(cluster: &Cluster) {
    cluster
        .api
        .send("DELETE", &format!("{WEBHOOKS}/down"), &json!({}))
        .ok();
}

#[test]
#[ignore = "needs a control plane"]
fn a_marker_that_gets_a_500_is_perhaps_written_and_is_sent_again() {
    let cluster = Cluster::start();
    let [a, b] = stale_deployments(&cluster, ["a", "b"]);
    let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"]});
    break_admission(&cluster, rule, || a.patch(json!({})).code);
    let restart = "rollout-guard restart secret/db --settle 0";

    let mut interrupted = running(&cluster, restart, "Its restart is tried again");
    interrupted.signal(Signal::INT);
    interrupted
        .finish()
        .exits(2)
        .says(&["Perhaps restarted: Deployment default/a. Not restarted: Deployment default/b."]);
    cluster
        .sh(&format!("{restart} --timeout 3s"))
        .exits(1)
        .says(&["Perhaps it was restarted", "Summary: 1 timeout, 1 skipped."]);

    let mut patient = running(&cluster, restart, "Its restart is tried again");
    mend_admission(&cluster);
    patient.finish().ok().says(&["Summary: 2 done."]);
    assert_eq!(
        [a, b].map(|it| it.get()["metadata"]["generation"].take()),
        [2, 2]
    );
}

#[test]
#[ignore = "needs a control plane"]
fn an_eviction_outlasts_a_passing_500_and_two_budgets_end_one_workload() {
    let cluster = Cluster::with_budgets();
    let [db, web] = ["db", "web"].map(|name| cluster.workload("default", "StatefulSet", name));
    let before = [&db, &web].map(|it| it.create().settle());
    for name in ["first", "second"] {
        cluster
            .sh(&format!(
                "kubectl create pdb {name} --selector app=db --max-unavailable 1"
            ))
            .ok();
    }
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]});
    let probe =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "absent"}});
    let path = "/api/v1/namespaces/default/pods/absent/eviction";
    break_admission(&cluster, rule, || {
        cluster.api.send("POST", path, &probe).code
    });

    let evict = "rollout-guard restart sts/db sts/web --evict --settle 0 -o json";
    let mut run = running(&cluster, evict, "The eviction of web-2 is tried again");
    mend_admission(&cluster);

    let ran = run
        .finish()
        .exits(1)
        .says(&["more than one PodDisruptionBudget"]);
    assert_eq!(
        by_workload(&ran.json_lines(), "result"),
        json!({"StatefulSet/db": "refused", "StatefulSet/web": "done"})
    );
    assert!(db.pods() == before[0] && web.pods().is_disjoint(&before[1]));
}

#[test]
#[ignore = "needs a control plane"]
fn what_changes_before_a_workloads_turn_ends_that_workload_alone() {
    let cluster = Cluster::start();
    let names = ["a", "gone", "namesake", "paused", "rolled", "z"];
    let [_, gone, namesake, paused, rolled, _] = stale_deployments(&cluster, names);
    cluster.nodes().hold_starts(true);
    let restart = "rollout-guard restart secret/db --settle 0 -o json";
    let mut run = running(&cluster, restart, "default/a: Restarted.");

    gone.kubectl("delete", "").ok();
    namesake.kubectl("delete", "").ok();
    namesake.create();
    paused.kubectl("rollout pause", "").ok();
    rolled.restart();
    let marker = rolled.marker();
    cluster.nodes().hold_starts(false);

    assert_eq!(
        by_workload(&run.finish().exits(1).json_lines(), "result"),
        json!({
            "Deployment/a": "done", "Deployment/gone": "deleted", "Deployment/namesake": "deleted",
            "Deployment/paused": "refused", "Deployment/rolled": "done", "Deployment/z": "done",
        })
    );
    assert_eq!(
        [namesake.marker(), paused.marker(), rolled.marker()],
        [Value::Null, Value::Null, marker]
    );
}

#[test]
#[ignore = "needs a control plane"]
fn a_marker_that_arrives_late_does_not_restart_a_namesake() {
    let deployments = json!({"group": "apps", "resources": ["deployments"]});
    let cluster = Cluster::with_audit_log(
        json!({"level": "Request", "verbs": ["patch"], "resources": [deployments]}),
    );
    let web = cluster.workload("default", "Deployment", "web");
    web.create();
    cluster
        .sh("rollout-guard restart deploy/web --timeout 2s")
        .exits(1);
    let log = std::fs::read_to_string(cluster.dir.path().join("audit.log")).unwrap();
    let mut request: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    assert!(web.marker().is_string());

    web.kubectl("delete", "").ok();
    web.create();

    assert!(matches!(
        web.patch(request["requestObject"].take()).code,
        409 | 422
    ));
    assert_eq!(web.marker(), Value::Null);
}
