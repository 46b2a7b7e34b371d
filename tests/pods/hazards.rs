//! A restart that would do harm, or no good, is refused. The way out that it prints works.

use serde_json::{Value, json};

use crate::app::{App, RESTART, container, password_from, with_pods};
use crate::harness::{Ran, by_workload, until};
use crate::real_cluster::RealCluster;

/// Runs a command that has to refuse these workloads, and to leave them and their pods as they are.
#[track_caller]
fn refused(cluster: &RealCluster, command: &str, apps: &[&App]) -> Ran {
    let state = || Vec::from_iter(apps.iter().map(|app| (app.generation(), app.uids())));
    let before = state();
    let ran = cluster.sh(command);
    assert_eq!(state(), before, "{}", ran.text());
    assert_eq!(
        ran.stdout.matches("refused: ").count(),
        apps.len(),
        "{}",
        ran.text()
    );
    ran.exits(1)
}

fn immutable(password: &str) -> Value {
    json!({"immutable": true, "stringData": {"password": password}})
}

#[test]
#[ignore = "needs real pods"]
fn an_immutable_source_that_was_created_again_is_refused() {
    let cluster = RealCluster::start();
    cluster.write_secret("db", immutable("old"));
    let on_one_node = with_pods(json!({"nodeSelector": {"kubernetes.io/hostname": "node-1"}}));
    let [web, api] = ["web", "api"].map(|it| cluster.deploy("Deployment", it, on_one_node.clone()));
    web.await_ready();
    api.await_ready();

    cluster.sh("kubectl delete secret db -n shop").ok();
    cluster.write_secret("db", immutable("new"));

    for flags in ["", "--evict", "--dry-run"] {
        refused(&cluster, &format!("{RESTART} {flags}"), &[&web, &api]).says(&[
            "New pods would get the old value",
            "under a new name",
            "stop all of its readers",
            "kubectl lists none of their pods",
        ]);
    }

    // A workload that is named gets a remark, and what the remark says.
    cluster
        .sh(&format!(
            "rollout-guard restart {} --settle 0",
            web.target()
        ))
        .ok()
        .says(&["New pods would get the old value"]);
    web.assert_holds("old");

    cluster.write_secret("db-2", immutable("new"));
    let containers = [container(json!({"env": [password_from("db-2")]}))];
    let api = cluster.deploy(
        "Deployment",
        "api",
        with_pods(json!({"containers": containers})),
    );
    cluster
        .sh(&format!("rollout-guard wait {} --settle 0", api.target()))
        .ok();
    api.assert_holds("new");

    cluster
        .sh(&format!("kubectl scale {} --replicas 0", web.target()))
        .ok();
    // A pod that has ended, and is still listed, keeps the kubelet's copy alive.
    until("kubectl to list only the new pods of api", || {
        let pods = cluster.sh("kubectl get pods -n shop -o name").ok();
        pods.stdout.lines().count() == api.pods().len()
    });
    cluster
        .sh(&format!("kubectl scale {} --replicas 2", web.target()))
        .ok();
    web.await_ready();
    web.assert_holds("new");
    cluster.sh(RESTART).ok();
}

#[test]
#[ignore = "needs real pods"]
fn a_workload_that_would_have_no_ready_pod_needs_consent() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let db = cluster.deploy("StatefulSet", "db", json!({"spec": {"replicas": 1}}));
    let batch = cluster.deploy(
        "Deployment",
        "batch",
        json!({"spec": {"strategy": {"type": "Recreate"}}}),
    );
    let web = cluster.deploy("Deployment", "web", json!({"spec": {"replicas": 1}}));
    for app in [&db, &batch, &web] {
        app.await_ready();
    }

    cluster.set_password("new");

    refused(&cluster, &format!("{RESTART} --dry-run"), &[&db, &batch])
        .says(&["No pod would be ready"]);
    let mut flag = String::new();
    let fewest_ready = web.fewest_ready_during(|| {
        flag = refused(&cluster, RESTART, &[&db, &batch]).after("run the same command with ");
    });
    assert_eq!(fewest_ready, 1);
    web.assert_holds("new");
    db.assert_holds("old");
    batch.assert_holds("old");

    let fewest_ready = db.fewest_ready_during(|| _ = cluster.sh(&format!("{RESTART} {flag}")).ok());
    assert_eq!(fewest_ready, 0);
    db.assert_holds("new");
    batch.assert_holds("new");
}

#[test]
#[ignore = "needs real pods"]
fn a_pod_whose_replacement_could_not_start_stays() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let db = cluster.deploy("StatefulSet", "db", json!({}));
    db.await_ready();
    let named = format!("rollout-guard restart {}", db.target());
    let drill = format!("rollout-guard wait --restart {}", db.target());

    cluster.write_secret(
        "db",
        json!({"data": {"password": null, "passphrase": "bmV3"}}),
    );

    for command in [RESTART, &format!("{RESTART} --evict"), &named, &drill] {
        refused(&cluster, command, &[&db]).says(&["requires the key password"]);
    }
    cluster.sh("kubectl delete secret db -n shop").ok();
    refused(&cluster, &named, &[&db]).says(&["requires Secret db, which is gone"]);
    db.assert_holds("old");

    cluster.set_password("new");
    cluster.sh(RESTART).ok();
    db.assert_holds("new");
}

#[test]
#[ignore = "needs real pods"]
fn a_node_does_not_lose_its_agent_to_a_taint() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let agent = cluster.deploy("DaemonSet", "agent", json!({}));
    agent.await_ready();
    // A cordon is a taint too, and bars no DaemonSet.
    cluster
        .sh("kubectl cordon node-1 && kubectl taint node node-2 team=db:NoSchedule")
        .ok();

    cluster.set_password("new");

    let named = format!("rollout-guard restart {}", agent.target());
    for command in [&named, &format!("{RESTART} --evict")] {
        refused(&cluster, command, &[&agent]);
    }
    let refusal = refused(&cluster, RESTART, &[&agent]).says(&["nodes: node-2 (team:NoSchedule)."]);
    agent.assert_holds("old");

    cluster.sh(&refusal.after("remove the taint: ")).ok();
    cluster.sh(RESTART).ok();
    agent.assert_holds("new");
}

#[test]
#[ignore = "needs real pods"]
fn a_rotation_does_not_ship_an_upgrade_that_on_delete_holds_back() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let on_delete = json!({"spec": {"updateStrategy": {"type": "OnDelete"}}});
    let [db, queue] =
        ["db", "queue"].map(|it| cluster.deploy("StatefulSet", it, on_delete.clone()));
    db.await_ready();
    queue.await_ready();
    cluster
        .sh(&format!("kubectl set env {} VERSION=2", db.target()))
        .ok();
    // A marker that waits is no upgrade.
    cluster
        .sh(&format!("kubectl rollout restart {}", queue.target()))
        .ok();
    let version = || {
        cluster
            .sh("kubectl exec -n shop db-0 -- sh -c 'echo ${VERSION:-1}'")
            .ok()
            .stdout
    };

    cluster.set_password("new");

    let refusal = refused(&cluster, &format!("{RESTART} --evict"), &[&db]);
    queue.assert_holds("new");
    db.assert_holds("old");
    assert_eq!(version(), "1\n");

    let shipped = cluster
        .sh(&format!("{} -o json", refusal.after("run: ")))
        .ok();
    assert_eq!(
        by_workload(&shipped.json_lines(), "result"),
        json!({"StatefulSet/db": "done"})
    );
    shipped.says(&["would also ship a change"]);
    db.assert_holds("new");
    assert_eq!(version(), "2\n");
}
