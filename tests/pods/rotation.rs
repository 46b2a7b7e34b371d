//! A good value reaches every reader, and a bad value harms one workload at most.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::app::{App, RESTART, container, password_from, with_pods};
use crate::harness::{ROOT, by_workload};
use crate::real_cluster::RealCluster;

/// The README's line that starts with these words.
fn from_readme(start: &str) -> String {
    let readme = std::fs::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let line = readme.lines().find(|line| line.starts_with(start));
    line.expect("the README has the command").to_owned()
}

fn six_readers(cluster: &RealCluster) -> [App<'_>; 6] {
    cluster.set_password("old");
    ["a", "b", "c", "d", "e", "f"].map(|name| cluster.deploy("Deployment", name, json!({})))
}

/// The names of the workloads whose pods are no longer the same.
fn touched<'a>(apps: &'a [App], before: &[BTreeSet<String>]) -> Vec<&'a str> {
    let changed = apps
        .iter()
        .zip(before)
        .filter(|(app, before)| app.uids() != **before);
    changed.map(|(app, _)| app.name.as_str()).collect()
}

fn every_way_to_read() -> [(&'static str, &'static str, Value); 7] {
    let mounting = |mount: Value| container(json!({"volumeMounts": [mount]}));
    let whole = mounting(json!({"name": "db", "mountPath": "/db"}));
    let one_file =
        mounting(json!({"name": "db", "mountPath": "/db/password", "subPath": "password"}));
    let secret = json!([{"name": "db", "secret": {"secretName": "db"}}]);
    let projected = json!([{"name": "db", "projected": {"sources": [{"secret": {"name": "db"}}]}}]);
    let env_from = container(json!({"envFrom": [{"secretRef": {"name": "db"}}]}));
    let mut copier = whole.clone();
    let copy = json!({"name": "init", "env": [password_from("db")], "args": ["-c", "echo $password >/db/password"]});
    json_patch::merge(&mut copier, &copy);
    let sidecar = container(json!({"restartPolicy": "Always", "env": [password_from("db")]}));
    let bystander =
        container(json!({"name": "main", "env": [{"name": "password", "value": "none"}]}));
    let scratch = json!([{"name": "db", "emptyDir": {}}]);
    [
        ("Deployment", "env", json!({})),
        ("StatefulSet", "env-from", json!({"containers": [env_from]})),
        (
            "DaemonSet",
            "volume",
            json!({"containers": [whole], "volumes": secret}),
        ),
        (
            "Deployment",
            "sub-path",
            json!({"containers": [one_file], "volumes": secret}),
        ),
        (
            "StatefulSet",
            "projected",
            json!({"containers": [whole], "volumes": projected}),
        ),
        (
            "Deployment",
            "init",
            json!({"initContainers": [copier], "containers": [whole], "volumes": scratch}),
        ),
        (
            "DaemonSet",
            "sidecar",
            json!({"initContainers": [sidecar], "containers": [bystander]}),
        ),
    ]
}

#[test]
#[ignore = "needs real pods"]
fn the_readmes_rotation_reaches_every_way_to_read_a_source() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let apps =
        every_way_to_read().map(|(kind, name, spec)| cluster.deploy(kind, name, with_pods(spec)));
    for app in &apps {
        app.await_ready();
    }
    let [stale, restart] =
        ["stale", "restart"].map(|it| from_readme(&format!("rollout-guard {it} secret/db")));

    cluster.set_password("new");

    cluster.sh(&stale).exits(1);
    apps.iter().for_each(|app| app.assert_holds("old"));
    let fewest_ready = apps[0].fewest_ready_during(|| {
        let ran = cluster.sh(&restart).ok().says(&["Summary: 7 done."]);
        println!("{}{}", ran.stderr, ran.stdout);
    });
    apps.iter().for_each(|app| app.assert_holds("new"));
    assert_eq!(fewest_ready, 2);
    cluster.sh(&stale).ok();
}

#[test]
#[ignore = "needs real pods"]
fn a_wrong_password_harms_one_workload_however_often_the_command_runs() {
    let cluster = RealCluster::start();
    let apps = six_readers(&cluster);
    let before = apps.each_ref().map(App::await_ready);

    cluster.set_password("wrong");

    let first = cluster
        .sh(&from_readme("rollout-guard restart secret/db"))
        .exits(1);
    println!("{}{}", first.stderr, first.stdout);
    assert_eq!(touched(&apps, &before), ["a"]);
    let first = first.says(&["Summary: 1 unhealthy, 5 skipped.", "exit code 3"]);
    cluster
        .sh(&first.after("Fix: "))
        .ok()
        .says(&["the database refuses me"]);

    for flags in ["", "", "--evict"] {
        let again = cluster.sh(&format!("{RESTART} -o json {flags}")).exits(1);
        assert_eq!(
            by_workload(&again.json_lines(), "result")["Deployment/a"],
            "unhealthy"
        );
        assert_eq!(touched(&apps, &before), ["a"]);
        assert_eq!(apps[0].generation(), 2);
    }
    apps[1..].iter().for_each(|app| app.assert_holds("old"));

    cluster.set_password("new");
    cluster.sh(&format!("{RESTART} --settle 1s")).ok();
    apps.iter().for_each(|app| app.assert_holds("new"));
}

#[test]
#[ignore = "needs real pods"]
fn a_program_that_exits_after_eight_seconds_stops_the_rotation() {
    let cluster = RealCluster::start();
    let apps = six_readers(&cluster);
    let before = apps.each_ref().map(App::await_ready);

    cluster.set_password("late");

    // The second run finds no stale pod in the first workload.
    for _ in 0..2 {
        let ran = cluster.sh(RESTART).exits(1);
        assert_eq!(touched(&apps, &before), ["a"]);
        ran.says(&["Summary: 1 unhealthy, 5 skipped.", "exit code 4"]);
    }
    apps[1..].iter().for_each(|app| app.assert_holds("old"));
}

#[test]
#[ignore = "needs real pods"]
fn under_evict_a_late_exit_costs_one_pod() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let db = cluster.deploy("StatefulSet", "db", json!({"spec": {"replicas": 3}}));
    let before = db.await_ready();

    cluster.set_password("late");

    let fewest_ready = db.fewest_ready_during(|| {
        let ran = cluster.sh(&format!("{RESTART} --evict"));
        ran.exits(1).says(&["unhealthy: StatefulSet shop/db"]);
    });
    assert_eq!(
        (fewest_ready, db.uids().intersection(&before).count()),
        (2, 2)
    );
}
