//! What `wait` makes of the guard's Events, with `--strict` and without.

use serde_json::{Value, json};

use super::background::waiting;
use crate::harness::{Cluster, OPERATOR, until};
use crate::scene::guarded;

#[test]
#[ignore = "needs a control plane"]
fn the_drill_fails_on_a_violation_and_an_event_shows_a_pruned_restart() {
    let cluster = Cluster::start();
    let _guard = guarded(&cluster);
    let operator = cluster.controller("operator", OPERATOR);

    let web = cluster.workload("enforce", "Deployment", "web");
    web.create_by(&operator, "Agent", json!({})).settle();
    let drill_against_the_operator = |flags: &str| {
        cluster.nodes().hold_starts(true);
        let mut drill = waiting(&web, &format!("--restart -o json {flags}"), "waiting: ");
        assert_eq!(web.write_template_back(&operator).code, 403);
        web.event("Denied");
        cluster.nodes().hold_starts(false);
        drill.finish()
    };
    drill_against_the_operator("")
        .ok()
        .says(&["the guard denied a violation", "--strict fails on this"]);
    // This denial is a repeat, which the guard counts into the same Event some seconds later.
    let outcome = drill_against_the_operator("--strict")
        .exits(1)
        .json_lines()
        .remove(0);
    assert_eq!(
        [&outcome["result"], &outcome["offender"]["manager"]],
        ["violation", OPERATOR]
    );
    // The violations from before the wait do not count.
    let strict_drill = format!(
        "rollout-guard wait --restart --strict {} --settle 0",
        web.target()
    );
    cluster.sh(&strict_drill).ok();

    let rights = "deployments,replicasets,pods";
    let token = cluster.account_that_may("drill", "get,list,watch,patch", rights);
    let kubeconfig = cluster.kubeconfig_for(json!({ "token": token }));
    let without_events = format!("--kubeconfig {}", kubeconfig.display());
    let marker = web.marker();
    cluster
        .sh(&format!("{strict_drill} {without_events}"))
        .fails_with(&["--strict has to read the guard's Events", "forbidden"]);
    assert_eq!(web.marker(), marker);
    cluster
        .sh(&format!(
            "rollout-guard wait {} {without_events}",
            web.target()
        ))
        .ok()
        .says(&["not checked: the guard's Events"]);

    let pruned = cluster.workload("audit", "Deployment", "pruned");
    let no_history = json!({"spec": {"revisionHistoryLimit": 0}});
    pruned.create_by(&operator, "Agent", no_history).settle();
    pruned.restart_and(|| pruned.write_template_back(&operator).ok());
    pruned.settle();
    pruned.event("Recorded");
    let revisions = "/apis/apps/v1/namespaces/audit/replicasets?labelSelector=app%3Dpruned";
    until("the pruning", || cluster.api.list(revisions).len() == 1);
    let wait = format!("rollout-guard wait {} -o json --settle 0", pruned.target());
    let outcome = cluster.sh(&wait).exits(1).json_lines().remove(0);
    assert_eq!(
        [&outcome["result"], &outcome["offender"]["manager"]],
        ["restart-reverted", OPERATOR]
    );
    assert_eq!(outcome["pods"].as_array().map(Vec::len), Some(3));
    // A restart that holds makes up for it, though the Event is still there.
    let outcome = cluster
        .sh(&format!("{wait} --restart"))
        .ok()
        .json_lines()
        .remove(0);
    assert_eq!(outcome["offender"], Value::Null);
    cluster.sh(&wait).ok();
}
