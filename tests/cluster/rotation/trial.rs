//! The trial, settling and the last look. The test plays a kubelet that reports a crash.

use serde_json::{Value, json};

use super::setting::{crash, reading_db, running, stale_deployments, with_pods, write_secret};
use crate::harness::{Cluster, by_workload, until};

#[test]
#[ignore = "needs a control plane"]
fn a_workload_that_fails_after_it_has_passed_gets_no_done() {
    let cluster = Cluster::start();
    let [a, b, c] = stale_deployments(&cluster, ["a", "b", "c"]);
    let restart = "rollout-guard restart secret/db -o json --settle 2s --parallel 1";

    let mut first = running(&cluster, restart, "Settling: a-");
    cluster.nodes().hold_starts(true);
    first.await_progress("Deployment default/b: Restarted.");
    crash(&a);
    until("a result", || !first.json_lines().is_empty());
    cluster.nodes().hold_starts(false);

    let lines = first.finish().exits(1).json_lines();
    assert_eq!(lines.len(), 3);
    assert_eq!(
        by_workload(&lines, "result"),
        json!({"Deployment/a": "unhealthy", "Deployment/b": "done", "Deployment/c": "skipped"})
    );
    assert_eq!(c.marker(), Value::Null);

    let before = b.pods();
    let lines = cluster
        .sh(&format!("{restart} --keep-going"))
        .exits(1)
        .json_lines();
    assert_eq!(
        by_workload(&lines, "result"),
        json!({"Deployment/a": "unhealthy", "Deployment/c": "done"})
    );
    assert_eq!(b.pods(), before);

    // No pod is stale any more, and yet the rotation has not worked.
    cluster
        .sh("rollout-guard restart secret/db")
        .exits(1)
        .says(&["1 unhealthy, 2 with no stale pod.", "0 stale."]);
    cluster
        .sh("rollout-guard wait deploy/a --settle 0")
        .exits(1)
        .says(&["unhealthy: "]);
}

#[test]
#[ignore = "needs a control plane"]
fn settling_is_outside_the_timeout_and_a_trial_that_hangs_skips_the_rest() {
    let cluster = Cluster::start();
    let [a, b] = stale_deployments(&cluster, ["a", "b"]);
    let plan = cluster.sh("rollout-guard restart secret/db --dry-run").ok();
    plan.says(&[
        "default/a: Step 1, the trial. It",
        "default/b: Step 2. It",
        "without --dry-run",
    ]);

    cluster.nodes().hold_starts(true);
    let hung = cluster
        .sh("rollout-guard restart secret/db --timeout 5s")
        .exits(1);
    hung.says(&[
        "Summary: 1 timeout, 1 skipped.",
        "Next: To go on, run the same command again",
    ]);
    assert_eq!(b.marker(), Value::Null);
    cluster.nodes().hold_starts(false);

    let marker = a.marker();
    let slow = cluster
        .sh("rollout-guard restart secret/db --timeout 12s --settle 15s")
        .ok();
    slow.says(&["done: Deployment default/b", "0 stale."]);
    assert_eq!(a.marker(), marker);

    // Time that the pods have been ready counts.
    assert_eq!(
        cluster
            .sh("rollout-guard wait deploy/a --settle 10s --timeout 0")
            .ok()
            .stderr,
        ""
    );
    cluster
        .sh("rollout-guard wait deploy/a --settle 1h --timeout 0")
        .exits(1)
        .says(&["Settling: a-"]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_stateful_set_that_a_bad_value_has_stuck_gets_a_way_out() {
    let cluster = Cluster::start();
    write_secret(&cluster, "default", "wrong");
    let db = cluster.workload("default", "StatefulSet", "db");
    let before = db.create_with(with_pods(reading_db())).settle();
    let unready = json!({"status": {"conditions": []}});
    cluster
        .api
        .send(
            "PATCH",
            "/api/v1/namespaces/default/pods/db-2/status",
            &unready,
        )
        .ok();
    write_secret(&cluster, "default", "right");

    let stuck = cluster
        .sh("rollout-guard restart secret/db --timeout 5s")
        .exits(1);
    assert_eq!(db.pods(), before);
    cluster.sh(&stuck.after("Fix: ")).ok();

    cluster
        .sh("rollout-guard restart secret/db --settle 0")
        .ok();
    assert!(db.pods().is_disjoint(&before));
}

#[test]
#[ignore = "needs a control plane"]
fn a_source_that_is_written_during_the_run_fails_it() {
    let cluster = Cluster::start();
    stale_deployments(&cluster, ["a"]);

    cluster.nodes().hold_stops(true);
    let mut restart = running(
        &cluster,
        "rollout-guard restart secret/db --settle 0",
        "Still terminating",
    );
    write_secret(&cluster, "default", "third");
    cluster.nodes().hold_stops(false);

    restart.finish().exits(1).says(&[
        "Summary: 1 done.",
        "1 pod stale even so",
        "run the same command again",
    ]);
}

#[test]
#[ignore = "needs a control plane"]
fn the_next_workload_begins_while_the_rest_of_a_proven_rollout_goes_on() {
    let cluster = Cluster::start();
    let [_, b] = stale_deployments(&cluster, ["a", "b"]);
    cluster.nodes().hold_starts(true);
    cluster.nodes().hold_stops(true);
    let mut restart = running(
        &cluster,
        "rollout-guard restart secret/db --settle 1s",
        "Not ready: a-",
    );
    assert_eq!(b.marker(), Value::Null);

    cluster.nodes().hold_starts(false);
    restart.await_progress("default/b: Restarted.");

    assert!(!restart.stderr().contains("passed: "));
    cluster.nodes().hold_stops(false);
    restart.finish().ok().says(&["Summary: 2 done."]);
}
