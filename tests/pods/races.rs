//! A write while containers are starting. Each verdict is asked for with the monitor's record and without it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::app::{App, RESTART, container, password_from, with_pods};
use crate::harness::{next_second, until};
use crate::monitored::WITHOUT_RECORDS;
use crate::real_cluster::RealCluster;

const ROUNDS: u64 = 20;
const DB: &str = "/api/v1/namespaces/shop/secrets/db";

/// With no wait for the next second.
fn patch_password(cluster: &RealCluster, password: &str) {
    let patch = json!({"stringData": {"password": password}});
    cluster.api.send("PATCH", DB, &patch).ok();
}

#[track_caller]
fn assert_all_are_listed(cluster: &RealCluster, pods: &BTreeSet<String>) {
    for flags in ["", WITHOUT_RECORDS] {
        let listed = cluster.stale_pods(flags);
        assert!(listed.is_superset(pods), "{flags}: {pods:?}, {listed:?}");
    }
}

#[test]
#[ignore = "needs real pods"]
fn a_write_during_a_scale_up_leaves_no_old_pod_unlisted() {
    const PODS: usize = 6;
    let cluster = RealCluster::with_monitor();
    cluster.set_password("value-0");
    let mut web = cluster.deploy("Deployment", "web", json!({"spec": {"replicas": 0}}));
    let (mut old_pods, mut started_after_the_write) = (0, 0);
    for round in 1..=ROUNDS {
        let password = format!("value-{round}");
        next_second();
        web.scale(PODS);
        // The rounds step through the time in which the kubelets read.
        std::thread::sleep(Duration::from_millis(200 + 60 * round));
        patch_password(&cluster, &password);
        let listed_at_once = cluster.stale_pods(WITHOUT_RECORDS);
        web.await_ready();

        let old = web.pods_that_hold_another_value_than(&password);
        assert!(
            listed_at_once.is_superset(&old),
            "round {round}: {old:?}, {listed_at_once:?}"
        );
        assert_all_are_listed(&cluster, &old);
        let written = last_write(&cluster);
        let is_a_late_starter = |pod: &&Value| {
            let started = &pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"];
            old.contains(pod["metadata"]["name"].as_str().unwrap())
                && started.as_str() > written.as_str()
        };
        started_after_the_write += web.pods().iter().filter(is_a_late_starter).count();
        old_pods += old.len();
        web.scale(0);
        web.await_ready();
    }
    println!(
        "{old_pods} pods got the old value, and {started_after_the_write} of them started after the write's second"
    );
    assert!(old_pods > 0);
}

fn last_write(cluster: &RealCluster) -> Value {
    let entries = cluster.api.get(DB)["metadata"]["managedFields"].take();
    let times = entries.as_array().unwrap().iter().map(|it| &it["time"]);
    times.max_by_key(|time| time.as_str()).unwrap().clone()
}

/// Each release writes the given password and replaces the only pod. Most make it in the second of the write.
fn assert_no_alarm(cluster: &RealCluster, web: &App, rounds: u64, release: impl Fn(&str)) {
    let mut ties = 0;
    for _ in 0..rounds {
        let (before, password) = (web.uids(), format!("value-{}", fastrand::u32(..)));
        next_second();
        release(&password);
        until("a new pod", || web.uids().is_disjoint(&before));
        web.await_ready();
        web.assert_holds(&password);
        ties += usize::from(web.pods()[0]["status"]["startTime"] == last_write(cluster));
        for flags in ["", WITHOUT_RECORDS] {
            assert_eq!(cluster.stale_pods(flags), BTreeSet::new(), "{flags}");
        }
        cluster.monitor().await_samples(&[]);
    }
    println!("{ties} of {rounds} pods are from the second of the write");
    assert!(ties > 0);
    let events = cluster.sh("kubectl get events -n shop --field-selector reason=PodsStale");
    assert_eq!(events.ok().stdout, "");
}

fn one_pod() -> Value {
    json!({"spec": {"replicas": 1}})
}

#[test]
#[ignore = "needs real pods"]
fn good_helm_releases_raise_no_alarm() {
    let cluster = RealCluster::with_monitor();
    let web = cluster.app("Deployment", "web", 1);
    let release = cluster.chart_with_a_checksum(web.manifest(one_pod()));
    assert_no_alarm(&cluster, &web, ROUNDS, release);
}

#[test]
#[ignore = "needs real pods"]
fn a_restart_right_after_the_write_raises_no_alarm() {
    let cluster = RealCluster::with_monitor();
    cluster.set_password("first");
    let web = cluster.deploy("Deployment", "web", one_pod());
    web.await_ready();
    assert_no_alarm(&cluster, &web, ROUNDS, |password| {
        let patch = json!({"stringData": {"password": password}});
        let script = format!(
            "kubectl patch secret db -n shop -p '{patch}' && kubectl rollout restart {}",
            web.target()
        );
        cluster.sh(&script).ok();
    });

    // A replay of Reloader's write.
    assert_no_alarm(&cluster, &web, 6, |password| {
        patch_password(&cluster, password);
        let marker = json!({"name": "STAKATER_DB_SECRET", "value": fastrand::u64(..).to_string()});
        let reloaded = container(json!({"env": [password_from("db"), marker]}));
        let path = "/apis/apps/v1/namespaces/shop/deployments/web?fieldManager=Reloader";
        let patch = with_pods(json!({"containers": [reloaded]}));
        cluster.api.send("PATCH", path, &patch).ok();
    });
}

fn reading_a_file(mount: Value, earlier_containers: &[Value]) -> Value {
    let mut containers = earlier_containers.to_vec();
    containers.push(container(json!({"volumeMounts": [mount]})));
    let volumes = json!([{"name": "db", "secret": {"secretName": "db"}}]);
    with_pods(json!({"containers": containers, "volumes": volumes}))
}

fn one_file() -> Value {
    json!({"name": "db", "mountPath": "/db/password", "subPath": "password"})
}

#[test]
#[ignore = "needs real pods"]
fn a_file_reader_whose_start_a_hook_holds_across_the_write_is_stale() {
    let cluster = RealCluster::with_monitor();
    cluster.set_password("old");
    let hook = json!({"postStart": {"exec": {"command": ["sleep", "12"]}}});
    let mesh = container(
        json!({"name": "mesh", "env": [{"name": "password", "value": "own"}], "lifecycle": hook}),
    );
    let web = cluster.deploy("Deployment", "web", reading_a_file(one_file(), &[mesh]));
    until("the kubelets to begin", || {
        let pods = web.pods();
        pods.len() == 2
            && pods
                .iter()
                .all(|pod| pod["status"]["startTime"].is_string())
    });
    std::thread::sleep(Duration::from_secs(4));
    cluster.set_password("new");
    let listed_during_the_hook = cluster.stale_pods("");

    web.await_ready();
    web.assert_holds("old");
    let old = web.pods_that_hold_another_value_than("new");
    assert_eq!(listed_during_the_hook, old);
    assert_all_are_listed(&cluster, &old);
    let monitor = cluster.monitor();
    monitor.await_samples(&["stale_pods secret/db shop Deployment web 2"]);
    cluster.sh(&format!("{RESTART} --settle 0")).ok();
    web.assert_holds("new");
    monitor.await_samples(&[]);
}

#[test]
#[ignore = "needs real pods"]
fn a_file_reader_that_crashes_just_after_the_write_is_stale() {
    let cluster = RealCluster::with_monitor();
    cluster.set_password("old");
    let all_files = json!({"name": "db", "mountPath": "/db"});
    let apps = [("one-file", one_file()), ("all-files", all_files)].map(|(name, mount)| {
        let mut patch = reading_a_file(mount, &[]);
        patch["spec"]["replicas"] = json!(4);
        cluster.deploy("Deployment", name, patch)
    });
    let pods = apps.each_ref().map(|app| {
        app.await_ready();
        app.pods_that_hold_another_value_than("new")
    });
    cluster.set_password("new");
    next_second();
    let kill = |pod| format!("kubectl exec -n shop {pod} -- kill 1 & ");
    cluster.sh(&(String::from_iter(pods.iter().flatten().map(kill)) + "wait"));
    for app in &apps {
        let has_restarted =
            |pod: &Value| pod["status"]["containerStatuses"][0]["restartCount"] == 1;
        until("the second runs", || app.pods().iter().all(has_restarted));
        app.await_ready();
    }

    let old = apps
        .iter()
        .flat_map(|app| app.pods_that_hold_another_value_than("new"));
    println!("{} of 8 second runs hold the old file", old.count());
    // Which of them got the new file is chance, and nothing in the cluster shows it.
    assert_all_are_listed(&cluster, &pods.into_iter().flatten().collect());
    cluster.sh(&format!("{RESTART} --settle 0")).ok();
    for app in &apps {
        app.assert_holds("new");
    }
}
