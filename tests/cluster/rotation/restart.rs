//! A rotation from the changed Secret to the proof, and an operator that undoes it.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::setting::{as_account, reading_db, ready_pods, running, with_pods, write_secret};
use crate::harness::{Cluster, KINDS, OPERATOR, Ran, by_workload, during, next_second};

/// Runs the command of a result's `Fix:` line.
fn follow_the_fix(cluster: &Cluster, ran: &Ran) -> Ran {
    cluster.sh(&format!("{} --settle 0", ran.after("Fix: ")))
}

#[test]
#[ignore = "needs a control plane"]
fn a_rotation_replaces_exactly_the_readers() {
    let cluster = Cluster::start();
    write_secret(&cluster, "default", "first");
    let mounted = json!({
        "containers": [{"name": "app", "image": "app:1", "volumeMounts": [{"name": "db", "mountPath": "/db"}]}],
        "volumes": [{"name": "db", "projected": {"sources": [{"secret": {"name": "db"}}]}}],
    });
    let mut at_init = json!({"initContainers": reading_db()["containers"]});
    at_init["initContainers"][0]["name"] = json!("init");
    let workloads = [
        ("Deployment", "web", reading_db()),
        ("DaemonSet", "agent", mounted),
        ("StatefulSet", "queue", at_init),
        ("Deployment", "bystander", json!({})),
    ]
    .map(|(kind, name, spec)| {
        let workload = cluster.workload("default", kind, name);
        workload.create_with(with_pods(spec));
        workload
    });
    let before = workloads.each_ref().map(|it| it.settle());
    cluster
        .sh("rollout-guard stale secret/db")
        .ok()
        .says(&["9 pods reading Secret db, 0 stale."]);

    write_secret(&cluster, "default", "second");

    let lines = cluster
        .sh("rollout-guard stale secret/db -o json")
        .exits(1)
        .json_lines();
    assert_eq!(
        by_workload(&lines, "via"),
        json!({"Deployment/web": ["env"], "DaemonSet/agent": ["volume"], "StatefulSet/queue": ["init"]})
    );
    assert_eq!(lines[1]["pods"], json!(["queue-0", "queue-1", "queue-2"]));
    assert_eq!(lines[1]["source"], json!({"kind": "Secret", "name": "db"}));
    let sweep = cluster
        .sh("rollout-guard stale -A -o json")
        .exits(1)
        .json_lines();
    assert_eq!(by_workload(&sweep, "severity")["DaemonSet/agent"], "info");

    // None of these may write.
    let reads = "pods,secrets,deployments,daemonsets,statefulsets,replicasets,controllerrevisions";
    let reader = as_account(&cluster, "reader", "get,list,watch", reads);
    for (arguments, cause) in [
        ("deploy/web ds/typo", "not found"),
        ("secret/db secret/typo", "Secret typo is not found"),
        (
            &format!("secret/db {reader}"),
            "you may not patch daemonsets \"agent\"",
        ),
        (
            &format!("secret/db --evict {reader}"),
            "you may not create pods/eviction",
        ),
    ] {
        cluster
            .sh(&format!("rollout-guard restart {arguments}"))
            .fails_with(&[cause]);
    }
    let plan = cluster
        .sh("rollout-guard restart secret/db --dry-run -o json")
        .ok()
        .json_lines();
    assert_eq!(
        by_workload(&plan, "result"),
        json!({"Deployment/web": "dry-run", "DaemonSet/agent": "dry-run", "StatefulSet/queue": "dry-run"})
    );
    assert!(
        workloads
            .iter()
            .all(|it| it.get()["metadata"]["generation"] == 1)
    );

    let listed = cluster.sh("rollout-guard stale secret/db").exits(1);
    follow_the_fix(&cluster, &listed)
        .ok()
        .says(&["9 pods reading Secret db, 0 stale."]);

    let survivors = [0, 1, 2, 3].map(|it| workloads[it].pods().intersection(&before[it]).count());
    assert_eq!(survivors, [0, 0, 0, 3]);
    let remarks = cluster.sh("rollout-guard stale secret/db").ok().stderr;
    assert!(
        remarks.lines().count() == 1 && remarks.contains("rests on an estimate"),
        "{remarks}"
    );
    let again = cluster.sh("rollout-guard restart secret/db -o json").ok();
    assert_eq!(again.stdout, "");
}

#[test]
#[ignore = "needs a control plane"]
fn eviction_gets_round_an_operator_that_undoes_restarts() {
    let cluster = Cluster::start();
    let operator = cluster.controller("operator", OPERATOR);
    for kind in KINDS {
        let agent = cluster.workload("default", kind, &kind.to_lowercase());
        let before = agent.create_by(&operator, "Agent", json!({})).settle();
        let restart = format!("rollout-guard restart {}", agent.target());

        cluster.nodes().hold_starts(true);
        let mut plain = running(&cluster, &restart, "waiting: ");
        agent.write_template_back(&operator).ok();
        cluster.nodes().hold_starts(false);
        let undone = plain.finish().exits(1).says(&[
            "restart-reverted: ",
            "probably the operator of Agent/",
            OPERATOR,
            &format!("Fix: {restart} --evict --since 20"),
        ]);

        let survivors = agent.settle().intersection(&before).count();
        let generation = agent.get()["metadata"]["generation"].take();
        let evict = || {
            let fixed = follow_the_fix(&cluster, &undone).ok().says(&["done: "]);
            assert_eq!(
                fixed.stderr.matches(" to go.").count(),
                survivors,
                "{}",
                fixed.text()
            );
            assert!(agent.pods().is_disjoint(&before));
        };
        let ready = during(evict, || {
            std::thread::sleep(Duration::from_millis(20));
            ready_pods(&agent)
        });
        assert!(ready.iter().all(|pods| *pods >= 2), "{ready:?}");
        assert_eq!(agent.get()["metadata"]["generation"], generation);
    }
    cluster.sh("rollout-guard scan").ok();
}

#[test]
#[ignore = "needs a control plane"]
fn an_interrupted_restart_says_what_is_left() {
    let cluster = Cluster::start();
    let workloads = ["a", "b", "c"].map(|name| cluster.workload("default", "Deployment", name));
    let before = workloads
        .each_ref()
        .map(|it| it.create_with(json!({"spec": {"replicas": 1}})).settle());
    let restart =
        "rollout-guard restart -l app --parallel 2 --field-manager flux-client-side-apply";

    cluster.nodes().hold_starts(true);
    let mut first = running(&cluster, restart, "default/b");
    first.signal(Signal::INT);
    let interrupted = first.finish().exits(2).says(&[
        "Restarted: Deployment default/a, Deployment default/b. Not restarted: Deployment default/c.",
    ]);
    assert_eq!(workloads[2].marker(), Value::Null);
    let managers = workloads[0].get()["metadata"]["managedFields"].to_string();
    assert!(managers.contains("flux-client-side-apply"));

    cluster.nodes().hold_starts(false);
    let halfway = workloads.each_ref().map(|it| it.settle());
    let (_, flag) = interrupted
        .stderr
        .split_once("the same command with ")
        .unwrap();
    cluster.sh(&format!("{restart} --settle 0 {flag}")).ok();
    assert_eq!([workloads[0].pods(), workloads[1].pods()], halfway[..2]);
    assert!(workloads[2].pods().is_disjoint(&before[2]));

    // `OnDelete` swallows a restart.
    let db = cluster.workload("default", "StatefulSet", "db");
    let before = db
        .create_with(json!({"spec": {"updateStrategy": {"type": "OnDelete"}}}))
        .settle();
    let swallowed = cluster
        .sh("rollout-guard restart sts/db")
        .exits(1)
        .says(&["on-delete: "]);
    follow_the_fix(&cluster, &swallowed).ok();
    assert!(db.pods().is_disjoint(&before));

    let since = next_second();
    let by_age = cluster
        .sh(&format!("rollout-guard stale --since {since}"))
        .exits(1);
    follow_the_fix(&cluster, &by_age).ok();
    assert!(workloads[0].pods().is_disjoint(&halfway[0]));
}
