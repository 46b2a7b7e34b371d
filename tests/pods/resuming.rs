//! A run that meets another, the rest of an earlier one, or a wrong clock.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::app::{App, RESTART, container, password_from, with_pods};
use crate::harness::{Proxy, next_second, run, until};
use crate::real_cluster::{API_PORT, RealCluster};

/// The patch for pods that take this long to stop.
fn lingering(seconds: u32) -> Value {
    let env = json!([password_from("db"), {"name": "LINGER", "value": seconds.to_string()}]);
    with_pods(json!({"containers": [container(json!({"env": env}))]}))
}

#[test]
#[ignore = "needs real pods"]
fn two_runs_of_evict_take_turns() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let mut patch = lingering(3);
    patch["spec"]["replicas"] = json!(3);
    let db = cluster.deploy("StatefulSet", "db", patch);
    db.await_ready();
    let network = Proxy::with_round_trip(&[API_PORT], Duration::from_millis(100));
    let evict = format!(
        "rollout-guard restart {} --evict {}",
        db.target(),
        cluster.through(network.port)
    );

    cluster.set_password("new");

    let fewest_ready = db.fewest_ready_during(|| {
        let mut first = cluster.spawn(&evict);
        std::thread::sleep(Duration::from_secs(4));
        let mut second = cluster.spawn(&evict);
        first.finish().ok();
        second
            .finish()
            .ok()
            .says(&["Another run is evicting its pods"]);
    });
    assert_eq!(fewest_ready, 2);
    db.assert_holds("new");
}

#[test]
#[ignore = "needs real pods"]
fn a_terminating_pod_is_waited_for_and_starts_no_rollout() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let web = cluster.deploy("Deployment", "web", lingering(15));
    web.await_ready();

    for (password, is_by_name) in [("second", true), ("third", false)] {
        cluster.set_password(password);
        let since = next_second();
        let target = web.target();
        cluster
            .sh(&format!(
                "kubectl rollout restart {target} && kubectl rollout status {target}"
            ))
            .ok();
        let generation = web.generation();
        assert!(web.pods().len() > 2, "an old pod still runs");

        let by_name = format!("rollout-guard restart {target} --since {since}");
        let command = if is_by_name { &by_name } else { RESTART };
        cluster.sh(&format!("{command} --settle 0")).ok();

        web.assert_holds(password);
        assert_eq!(web.generation(), generation);
    }
}

#[test]
#[ignore = "needs real pods"]
fn after_ctrl_c_the_printed_command_follows_the_first_rollout() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let slow = json!({"spec": {"minReadySeconds": 4}});
    let apps = ["a", "b"].map(|name| cluster.deploy("Deployment", name, slow.clone()));
    let by_labels = "rollout-guard restart -l app -n shop --parallel 1";

    for (round, password, command) in [(1, "second", by_labels), (2, "third", RESTART)] {
        let before = apps.each_ref().map(App::await_ready);
        cluster.set_password(password);
        let mut first = cluster.spawn(command);
        until("the first new pod", || apps[0].uids() != before[0]);
        first.signal(Signal::INT);
        let advice = first
            .finish()
            .exits(2)
            .after("To go on, run the same command ");
        assert!(
            !apps[0].uids().is_disjoint(&before[0]),
            "an old pod is left"
        );

        let flags = advice
            .trim_start_matches("again")
            .trim_start_matches("with ");
        cluster.sh(&format!("{command} {flags}")).ok();

        for app in &apps {
            app.assert_holds(password);
            assert_eq!(app.generation(), 1 + round);
        }
    }
}

#[test]
#[ignore = "needs real pods"]
fn a_duration_counts_from_the_clusters_clock() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let web = cluster.deploy("Deployment", "web", json!({}));
    web.await_ready();
    let library = std::env::var("LIBFAKETIME").expect("scripts/with-node-tools names it");
    let five_minutes_slow = |line: &str| {
        let variables = format!("LD_PRELOAD={library} FAKETIME=-5m FAKETIME_DONT_FAKE_MONOTONIC=1");
        run(&mut cluster.shell(&format!("{variables} {line}")), "")
    };
    let slow_now: i64 = five_minutes_slow("date +%s")
        .ok()
        .stdout
        .trim()
        .parse()
        .unwrap();
    assert!(slow_now <= next_second().as_second() - 300);

    cluster.set_password("new");
    next_second();

    let listed = five_minutes_slow("rollout-guard stale secret/db -n shop --since 1s").exits(1);
    // That command has a time of the cluster's, which the slow clock takes for the future.
    five_minutes_slow(&format!("{} --dry-run", listed.after("Fix: "))).ok();
    five_minutes_slow(&format!("{RESTART} --since 1s")).ok();
    web.assert_holds("new");
}
