//! `rollout-guard wait`, where `kubectl rollout status` and Helm's wait say "success" too soon.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::background::waiting;
use crate::harness::{Cluster, KINDS, OPERATOR, Proxy, assert_contains, until};
use crate::scene::{guarded, shop_chart};

#[test]
#[ignore = "needs a control plane"]
fn helms_legacy_wait_passes_where_this_one_fails() {
    let cluster = Cluster::start();
    let helm = format!(
        "helm upgrade --install web {} --wait=legacy --set replicas=1,maxUnavailable=1",
        shop_chart()
    );
    cluster.sh(&helm).ok();
    cluster
        .sh("helm get manifest web | rollout-guard wait -f - --settle 0")
        .ok()
        .says(&["done: Deployment default/web"]);

    cluster.sh(&format!("{helm},image=app:broken")).ok();

    cluster
        .sh("helm get manifest web | rollout-guard wait -f - --timeout 2s")
        .exits(1)
        .says(&["timeout: ", "0 available"]);
    let stuck = cluster.sh("rollout-guard wait deploy/web --timeout 0 -o json");
    let outcome = stuck.exits(1).json_lines().remove(0);
    let pod = outcome["pods"][0].as_str().unwrap();
    assert_contains(
        &outcome["message"].to_string(),
        &[&format!("Not ready: {pod}")],
    );
    cluster
        .workload("default", "Deployment", "web")
        .patch(json!({"spec": {"progressDeadlineSeconds": 1}}))
        .ok();
    cluster
        .sh("rollout-guard wait deploy/web")
        .exits(1)
        .says(&["progress-deadline: "]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_reverted_restart_fails_the_wait_and_names_the_offender() {
    let cluster = Cluster::start();
    let _guard = guarded(&cluster);
    let operator = cluster.controller("operator", OPERATOR);
    for kind in KINDS {
        let agent = cluster.workload("audit", kind, &kind.to_lowercase());
        agent.create_by(&operator, "Agent", json!({})).settle();
        let mut under_way = agent.restart_and(|| {
            let wait = waiting(&agent, "-o json", "waiting: ");
            agent.write_template_back(&operator).ok();
            wait
        });
        let outcome = under_way.finish().exits(1).json_lines().remove(0);
        assert_eq!(
            [&outcome["result"], &outcome["offender"]["manager"]],
            ["restart-reverted", OPERATOR]
        );

        agent.settle();
        agent.kubectl("rollout status", "").ok();
        let afterwards = cluster.sh(&format!("rollout-guard wait {}", agent.target()));
        afterwards.exits(1).says(&[
            "older than that restart",
            "probably field manager agent-operator",
            "Fix: ",
        ]);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn the_drill_restarts_and_checks_every_pod() {
    let cluster = Cluster::start();
    let workloads = KINDS.map(|kind| cluster.workload("default", kind, &kind.to_lowercase()));
    let before = workloads.each_ref().map(|it| {
        it.create_with(json!({"metadata": {"labels": {"tier": "web"}}}))
            .settle()
    });

    cluster
        .sh("rollout-guard wait --restart deploy/deployment ds/typo")
        .fails_with(&["typo", "not found"]);
    assert_eq!(workloads[0].marker(), Value::Null);
    assert_eq!(
        cluster
            .sh("rollout-guard wait --restart -l tier=web -o json --settle 0")
            .ok()
            .json_lines()
            .len(),
        3
    );
    assert!(
        workloads
            .iter()
            .zip(before)
            .all(|(workload, before)| workload.pods().is_disjoint(&before))
    );

    // The restart is undone before the controller has seen it, so no revision shows it.
    let earlier = workloads[0].marker();
    cluster.controllers().signal(Signal::STOP);
    let mut drill = waiting(&workloads[0], "--restart", "has not seen");
    workloads[0].set_marker("operator", earlier).ok();
    cluster.controllers().signal(Signal::CONT);
    drill
        .finish()
        .exits(1)
        .says(&["restart-reverted: ", "3 of 3 pods are older"]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_terminating_old_pod_holds_the_wait_through_a_dropped_watch() {
    let cluster = Cluster::start();
    let network = Proxy::start(&[cluster.port]);
    let web = cluster.workload("default", "Deployment", "web");
    web.create_with(json!({"spec": {"revisionHistoryLimit": 0}}))
        .settle();
    cluster.nodes().hold_stops(true);
    web.restart();
    web.kubectl("rollout status", "").ok();

    let flags = format!(
        "--kubeconfig {}",
        cluster.kubeconfig_through(network.port).display()
    );
    let mut wait = waiting(
        &web,
        &flags,
        "3 of 3 replicas updated, 3 available, 3 old pods left",
    );
    network.route_to(&[]);
    network.drop_connections();
    cluster.nodes().hold_stops(false);
    web.settle();
    assert!(wait.is_running());
    network.route_to(&[cluster.port]);

    wait.finish().ok();

    // A DaemonSet is replaced, because its selector has to change.
    let agent = cluster.workload("default", "DaemonSet", "agent");
    agent.create().settle();
    cluster.nodes().hold_stops(true);
    agent.kubectl("delete", "").ok();
    let labels = json!({"app": "agent-2"});
    let template = json!({"metadata": {"labels": labels}});
    agent.create_with(json!({"spec": {"selector": {"matchLabels": labels}, "template": template}}));
    let mut wait = waiting(
        &agent,
        "",
        "3 available, 3 old pods left. Still terminating: agent-",
    );
    cluster.nodes().hold_stops(false);
    wait.finish().ok();
}

#[test]
#[ignore = "needs a control plane"]
fn a_rollout_that_cannot_finish_gets_an_answer() {
    let cluster = Cluster::start();
    for (kind, name, spec, code, says) in [
        (
            "Deployment",
            "paused",
            json!({"paused": true}),
            1,
            "paused: ",
        ),
        (
            "StatefulSet",
            "partition",
            json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}}),
            1,
            "back: partition-0, partition-1.",
        ),
        (
            "StatefulSet",
            "by-hand",
            json!({"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}}),
            1,
            "on-delete: ",
        ),
        (
            "DaemonSet",
            "agent",
            json!({"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}}),
            1,
            "on-delete: ",
        ),
        (
            "Deployment",
            "zero",
            json!({"replicas": 0}),
            0,
            "0 of 0 replicas",
        ),
    ] {
        let workload = cluster.workload("default", kind, name);
        workload.create().settle();
        workload.patch(json!({ "spec": spec })).ok();
        let wait = format!(
            "rollout-guard wait {} --timeout 1h --settle 0",
            workload.target()
        );
        cluster.sh(&wait).ok();
        workload.kubectl("set image", "app=app:2").ok();
        cluster.sh(&wait).exits(code).says(&[says]);
    }
    cluster
        .sh("rollout-guard wait deploy/paused --restart")
        .fails_with(&["is paused"]);
    cluster
        .sh("kubectl delete pods -l app=by-hand --wait=false && rollout-guard wait sts by-hand --settle 0")
        .ok();
    cluster
        .sh("rollout-guard wait deploy/zero --timeout 0")
        .ok();
    cluster
        .sh("rollout-guard wait -l app=none")
        .fails_with(&["no workload"]);

    let doomed = cluster.workload("default", "Deployment", "doomed");
    doomed.create_with(json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "broken"}]}}}}));
    let mut wait = waiting(&doomed, "", "0 available");
    doomed.kubectl("delete", "").ok();
    wait.finish().exits(2).says(&["doomed", "not found"]);
}

#[test]
#[ignore = "needs a control plane"]
fn many_workloads_share_their_watches() {
    let cluster = Cluster::start();
    cluster.nodes().hold_starts(true);
    for number in 0..12 {
        cluster
            .workload("default", "Deployment", &format!("web-{number}"))
            .create_with(json!({"spec": {"replicas": 1}}));
    }
    let mut wait = cluster.spawn("rollout-guard wait deploy -l app -A -o json --settle 0");
    until("progress", || wait.stderr().contains("web-9"));
    cluster.nodes().hold_starts(false);
    assert_eq!(wait.finish().ok().json_lines().len(), 12);
}
