//! What restarts nothing, and what is not lost while the restarter or the monitor is down.

use jiff::Timestamp;
use serde_json::json;

use super::setting::{RESTARTER, VALUES, opted_in};
use crate::app::{container, password_from, with_pods};
use crate::harness::{NAMESPACE, entry_in, next_second, results_in, until};
use crate::real_cluster::RealCluster;

#[test]
#[ignore = "needs real pods"]
fn only_a_recorded_change_restarts_and_a_reader_that_has_not_opted_in_keeps_it_from_done() {
    let cluster = RealCluster::start();
    cluster.prepare_for_the_chart(&["first"]);
    let certificate = |value: &str| json!({"type": "kubernetes.io/tls", "stringData": {"tls.crt": value, "tls.key": "key"}});
    cluster.write_secret("tls", certificate("old-certificate"));
    cluster.set_password("first");
    let volume = json!({"name": "tls", "secret": {"secretName": "tls", "items": [{"key": "tls.crt", "path": "password"}]}});
    let mounting = container(json!({"volumeMounts": [{"name": "tls", "mountPath": "/db"}]}));
    let mounting = opted_in(with_pods(
        json!({"containers": [mounting], "volumes": [volume]}),
    ));
    let proxy = cluster.deploy("Deployment", "proxy", mounting);
    let web = cluster.deploy("Deployment", "web", opted_in(json!({})));
    let legacy = cluster.deploy("Deployment", "legacy", json!({"spec": {"replicas": 1}}));
    let before = [&proxy, &web, &legacy].map(|it| it.await_ready());

    // A first install finds pods that are stale by the estimate. A new label and a failover follow.
    cluster.set_password("second");
    cluster.helm(VALUES);
    cluster.sh("rollout-guard stale secret/db -n shop").exits(1);
    cluster.write_secret(
        "db",
        json!({"metadata": {"labels": {"chart": "2"}}, "stringData": {"password": "second"}}),
    );
    cluster.await_record("db");
    cluster
        .sh(&format!("rollout-guard wait --restart deployment/rollout-guard-restarter -n {NAMESPACE} --settle 0"))
        .ok();

    // By the end of another source's Rotation, the restarter has looked at all of that.
    let rotations = cluster.rotations_of("tls", next_second());
    cluster.write_secret("tls", certificate("new-certificate"));
    assert_eq!(
        results_in(&rotations.await_phase("Done")),
        json!({"proxy": "done"})
    );
    proxy.assert_holds("new-certificate");
    assert!(cluster.rotations_of("db", Timestamp::MIN).all().is_empty());
    assert_eq!([web.uids(), legacy.uids()], before[1..]);

    let rotations = cluster.rotate("third");
    let partial = rotations.await_phase("Partial");
    assert_eq!(
        results_in(&partial),
        json!({"web": "done", "legacy": "skipped"})
    );
    assert_eq!(partial["status"]["receipt"]["exitCode"], 1);
    web.assert_holds("third");
    legacy.assert_holds("first");

    let fix = entry_in(&partial, "legacy")["hint"].as_str().unwrap();
    cluster.sh(&format!("{fix} --settle 0")).ok();
    rotations.await_phase("Done");
    legacy.assert_holds("third");
    assert_eq!(web.generation(), 2);
}

#[test]
#[ignore = "needs real pods"]
fn a_change_while_either_is_down_is_not_lost_and_manual_mode_waits_for_approval() {
    let cluster = RealCluster::with_restarter("--set restarter.mode=manual");
    cluster.set_password("first");
    let web = cluster.deploy("Deployment", "web", opted_in(json!({})));
    web.await_ready();
    cluster.await_record("db");

    let rotations = cluster.while_down(RESTARTER, || cluster.rotate("second"));
    let waiting = rotations.await_message("Waiting", "approval");
    let plan = entry_in(&waiting, "web");
    assert_eq!(
        plan["message"],
        "Step 1. It would be restarted. It has 1 pod."
    );
    let message = waiting["status"]["message"].as_str().unwrap();
    let approve = message.split_once(": ").unwrap().1;

    // The record is out of date, so the approval of `second` must not bring the pods `third`.
    let later = cluster.while_down("monitor", || {
        let later = cluster.rotate("third");
        cluster.sh(approve).ok();
        rotations.await_message("Waiting", "the monitor");
        cluster
            .admin_port_of(RESTARTER)
            .await_gap("the monitor does not confirm");
        assert_eq!(web.generation(), 1);
        later
    });
    later.await_message("Waiting", "approval");
    assert_eq!(rotations.all()[0]["status"]["phase"], "Superseded");
    web.assert_holds("first");

    cluster
        .sh("kubectl label namespace shop rollout-guard.dev/restarter=auto")
        .ok();
    later.await_phase("Done");
    web.assert_holds("third");

    cluster
        .sh("kubectl label namespace shop rollout-guard.dev/restarter-")
        .ok();
    let rotations = cluster.rotate("fourth");
    let waiting = rotations.await_message("Waiting", "approval");
    let message = waiting["status"]["message"].as_str().unwrap();
    cluster.sh(message.split_once(": ").unwrap().1).ok();
    rotations.await_phase("Done");
    web.assert_holds("fourth");
    assert_eq!(web.generation(), 3);
}

#[test]
#[ignore = "needs real pods"]
fn a_value_that_keeps_a_pod_unready_reaches_no_second_workload_and_is_mended_by_taking_it_back() {
    let cluster = RealCluster::with_restarter("");
    cluster.set_password("right");
    let probe =
        json!({"exec": {"command": ["sh", "-c", "test $password = right"]}, "periodSeconds": 1});
    let probed = container(json!({"env": [password_from("db")], "readinessProbe": probe}));
    let [a, b] = ["a", "b"].map(|name| {
        cluster.deploy(
            "Deployment",
            name,
            opted_in(with_pods(json!({"containers": [probed]}))),
        )
    });
    let [_, untouched] = [&a, &b].map(|it| it.await_ready());
    cluster.await_record("db");

    let fewest_ready = a.fewest_ready_during(|| {
        cluster.rotate("refused");
        until("a pod to run with that value", || {
            let pods = a.pods();
            pods.len() == 2 && pods.iter().all(|it| it["status"]["phase"] == "Running")
        });
        cluster.kill_the_restarter();
        assert_eq!(a.pods_that_hold_another_value_than("right").len(), 1);
        cluster.rotate("right").await_phase("Done");
    });
    assert_eq!(fewest_ready, 1);
    a.assert_holds("right");
    assert_eq!((b.uids(), b.generation()), (untouched, json!(1)));
}
