//! Changes that are taken back, changes that the monitor did not see, and files that a program may not read again.

use serde_json::{Value, json};

use crate::app::{container, password_from, with_pods};
use crate::harness::{assert_contains, next_second, until};
use crate::monitored::WITHOUT_RECORDS;
use crate::real_cluster::RealCluster;

#[test]
#[ignore = "needs real pods"]
fn a_typo_that_is_taken_back_leaves_exactly_the_pods_that_hold_it() {
    let cluster = RealCluster::with_monitor();
    let set = |value: &str| {
        let metadata = json!({"name": "app", "namespace": "shop"});
        cluster.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"password": value}}));
    };
    set("right");
    let mut patch = with_pods(
        json!({"containers": [container(json!({"envFrom": [{"configMapRef": {"name": "app"}}]}))]}),
    );
    patch["spec"]["replicas"] = json!(4);
    let mut web = cluster.deploy("Deployment", "web", patch);
    // No step waits for the next second.
    for (value, pods) in [("typo", 6), ("right", 8)] {
        web.await_ready();
        set(value);
        web.scale(pods);
    }
    web.await_ready();

    let on_the_typo = web.pods_that_hold_another_value_than("right");
    assert_eq!(on_the_typo.len(), 2);
    let monitor = cluster.monitor();
    monitor.await_samples(&["stale_pods configmap/app shop Deployment web 2"]);
    let stale = cluster.sh("rollout-guard stale configmap/app -n shop -o json");
    assert_eq!(stale.exits(1).json_lines()[0]["pods"], json!(on_the_typo));

    let before = web.uids();
    cluster
        .sh("rollout-guard restart configmap/app -n shop --evict --settle 0")
        .ok();
    web.assert_holds("right");
    assert_eq!(web.uids().intersection(&before).count(), 6);
    monitor.await_samples(&[]);
}

#[test]
#[ignore = "needs real pods"]
fn what_happens_while_the_monitor_is_down_is_judged_by_when_it_was_written() {
    let cluster = RealCluster::with_monitor();
    cluster.set_password("a");
    let mut web = cluster.deploy("Deployment", "web", json!({}));
    web.await_ready();
    until("a look after the pods' start", || {
        let look = cluster.await_record("db")["lastLook"].take();
        let started = |pod: &Value| {
            pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"].clone()
        };
        web.pods()
            .iter()
            .all(|pod| started(pod).as_str().unwrap()[..19] < look.as_str().unwrap()[..19])
    });

    cluster.while_down("monitor", || {
        cluster.set_password("b");
        web.scale(3);
        web.await_ready();
        cluster.set_password("a");
    });
    cluster.await_record("db");
    let on_b = web.pods_that_hold_another_value_than("a");
    assert_eq!((on_b.len(), cluster.stale_pods("")), (1, on_b));
    cluster
        .monitor()
        .await_samples(&["stale_pods secret/db shop Deployment web 1"]);

    cluster.while_down("monitor", || {
        cluster.set_password("c");
        let target = web.target();
        cluster
            .sh(&format!(
                "kubectl rollout restart {target} && rollout-guard wait {target} --settle 0"
            ))
            .ok();
    });
    cluster.await_record("db");
    web.assert_holds("c");
    assert!(cluster.stale_pods("").is_empty());
    cluster.monitor().await_samples(&[]);
}

#[test]
#[ignore = "needs real pods"]
fn a_renewed_file_in_a_whole_volume_may_be_stale_until_the_annotation_settles_it() {
    let cluster = RealCluster::with_monitor();
    let monitor = cluster.monitor();
    cluster.set_password("old");
    let reader = container(json!({"volumeMounts": [{"name": "db", "mountPath": "/db"}]}));
    let volumes = json!([{"name": "db", "secret": {"secretName": "db"}}]);
    let web = cluster.deploy(
        "Deployment",
        "web",
        with_pods(json!({"containers": [reader], "volumes": volumes})),
    );
    web.await_ready();
    cluster.set_password("new");

    web.assert_holds("old");
    monitor.await_samples(&["maybe_stale_pods secret/db shop Deployment web 2"]);
    assert_contains(
        &monitor.metrics(),
        &[
            r#"rollout_guard_maybe_stale_pods{source="secret/db",workload_namespace="shop",workload_kind="Deployment",workload="web"} 2"#,
        ],
    );
    until("the Event", || {
        cluster
            .sh("kubectl get events -n shop")
            .stdout
            .contains("PodsMayBeStale")
    });
    let sweep = |flags: &str| cluster.sh(&format!("rollout-guard stale -n shop {flags}"));
    for flags in ["", WITHOUT_RECORDS] {
        sweep(flags).exits(2).says(&[
            "info: Deployment shop/web",
            "2 pods checked, 0 stale, 2 may be stale.",
            "cannot tell whether these have read a Secret's files again: Deployment shop/web",
        ]);
    }
    assert_eq!(cluster.stale_pods("").len(), 2);

    let annotate = |value: &str| {
        let annotation = format!("rollout-guard.dev/reloads={value}");
        cluster
            .sh(&format!(
                "kubectl annotate {} --overwrite {annotation}",
                web.target()
            ))
            .ok();
    };
    annotate("secret/db");
    monitor.await_samples(&[]);
    sweep("").ok();
    annotate("none");
    monitor.await_samples(&["stale_pods secret/db shop Deployment web 2"]);
    let fix = sweep("").exits(1).after("Fix: ");
    cluster.sh(&format!("{fix} --settle 0")).ok();
    web.assert_holds("new");
    monitor.await_samples(&[]);
}

#[test]
#[ignore = "needs real pods"]
fn a_deleted_key_whose_readers_status_has_changed_since_is_found_or_owned_up_to() {
    let cluster = RealCluster::start();
    cluster.write_secret(
        "db",
        json!({"stringData": {"password": "old", "user": "app"}}),
    );
    let probe = json!({"exec": {"command": ["test", "!", "-e", "/tmp/unready"]}, "periodSeconds": 1, "failureThreshold": 1});
    let by_key = password_from("db");
    let apps = [
        ("by-key", json!({"env": [by_key]})),
        ("whole", json!({"envFrom": [{"secretRef": {"name": "db"}}]})),
    ]
    .map(|(name, mut reader)| {
        reader["readinessProbe"] = probe.clone();
        let mut patch = with_pods(json!({"containers": [container(reader)]}));
        patch["spec"]["replicas"] = json!(1);
        cluster.deploy("Deployment", name, patch)
    });
    for app in &apps {
        app.await_ready();
    }
    next_second();
    cluster
        .sh(r#"kubectl patch secret db -n shop -p '{"data": {"password": null}}'"#)
        .ok();
    for app in &apps {
        cluster
            .sh(&format!(
                "kubectl exec -n shop deploy/{} -- touch /tmp/unready",
                app.name
            ))
            .ok();
        until("a new status", || app.ready_pods() == 0);
        assert_eq!(app.held(), ["old"]);
    }

    let stale = || cluster.sh("rollout-guard stale secret/db -n shop");
    stale().exits(1).says(&[
        "Deployment shop/by-key",
        "read password from Secret db (via env), which no longer has that",
    ]);
    cluster.sh("kubectl delete deployment by-key -n shop").ok();
    until("its pod to go", || apps[0].pods().is_empty());
    stale()
        .ok()
        .says(&["this rests on an estimate", "a deleted key can go unseen"]);
}
