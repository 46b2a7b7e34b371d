//! `restart` on Argo Rollouts, whose controller a stand-in plays.

use serde_json::{Value, json};

use super::setting::{reading_db, running, with_pods, write_secret};
use crate::harness::{ArgoRollouts, Cluster, Workload, by_workload, until};

const RESTART: &str = "rollout-guard restart secret/db --settle 1s";

/// A canary of four pods that waits for a promotion, with one pod of the new image.
fn paused_canary<'a>(cluster: &'a Cluster, name: &str) -> Workload<'a> {
    let rollout = cluster.workload("default", "Rollout", name);
    let mut patch = with_pods(reading_db());
    patch["spec"]["replicas"] = json!(4);
    patch["spec"]["strategy"] = json!({"canary": {"steps": [{"setWeight": 25}, {"pause": {}}]}});
    rollout.create_with(patch).await_phase("Healthy");
    let mut next = reading_db();
    next["containers"][0]["image"] = json!("app:2");
    rollout.patch(with_pods(next)).ok();
    rollout.await_phase("Paused");
    until("the canary's pods", || {
        images(&rollout) == "app:1 app:1 app:1 app:2"
    });
    rollout
}

fn images(rollout: &Workload) -> String {
    let path = format!(
        "/api/v1/namespaces/default/pods?labelSelector=app%3D{}",
        rollout.name
    );
    let pods = rollout.cluster.api.list(&path);
    let running = pods
        .iter()
        .filter(|pod| pod["status"]["phase"] == "Running");
    let mut images: Vec<_> = running
        .map(|pod| pod["spec"]["containers"][0]["image"].as_str().unwrap())
        .collect();
    images.sort();
    images.join(" ")
}

#[test]
#[ignore = "needs a control plane"]
fn a_paused_or_aborted_rollout_is_restarted_and_stays_so() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    write_secret(&cluster, "default", "first");
    let web = paused_canary(&cluster, "web");

    let before = web.pods();
    write_secret(&cluster, "default", "second");
    let evict = cluster
        .sh(&format!("{RESTART} --evict"))
        .exits(1)
        .says(&["without --evict"]);
    let restart = cluster
        .sh(RESTART)
        .ok()
        .says(&["It is still paused.", "0 stale."]);
    let text = evict.text() + &restart.text();
    assert!(
        !text.contains("resume") && !text.contains("promote"),
        "{text}"
    );
    assert!(web.pods().is_disjoint(&before));
    assert_eq!(images(&web), "app:1 app:1 app:1 app:2");
    assert_eq!(web.get()["status"]["phase"], "Paused");

    web.patch_status(json!({"abort": true}));
    until("the stable pods", || {
        images(&web) == "app:1 app:1 app:1 app:1"
    });
    let before = web.pods();
    write_secret(&cluster, "default", "third");
    cluster
        .sh(RESTART)
        .ok()
        .says(&["done: Rollout default/web", "0 stale."]);
    assert!(web.pods().is_disjoint(&before));
    assert_eq!(web.get()["status"]["abort"], true);
}

#[test]
#[ignore = "needs a control plane"]
fn an_abort_during_the_run_stops_the_rest_and_one_pod_needs_consent() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    write_secret(&cluster, "default", "first");
    let [first, second] = ["first", "second"].map(|name| paused_canary(&cluster, name));
    let single = cluster.workload("default", "Rollout", "single");
    let mut patch = with_pods(reading_db());
    patch["spec"]["replicas"] = json!(1);
    single.create_with(patch).await_phase("Healthy");
    write_secret(&cluster, "default", "second");

    cluster.nodes().hold_starts(true);
    let mut restart = running(&cluster, &format!("{RESTART} -o json"), "Restarted.");
    first.patch_status(json!({"abort": true}));

    assert_eq!(
        by_workload(&restart.finish().exits(1).json_lines(), "result"),
        json!({"Rollout/first": "aborted", "Rollout/second": "skipped", "Rollout/single": "refused"})
    );
    for untouched in [second, single] {
        assert_eq!(untouched.get()["spec"]["restartAt"], Value::Null);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn the_deployment_that_holds_a_rollouts_template_is_left_alone() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    let template = cluster.workload("default", "Deployment", "api");
    template.create_with(json!({"spec": {"replicas": 0}}));
    let api = cluster.workload("default", "Rollout", "api");
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"});
    api.create_with(json!({"spec": {"template": null, "workloadRef": reference}}));
    api.await_phase("Healthy");

    let before = api.pods();
    cluster
        .sh("rollout-guard restart -l app=api --exclude rollout/api")
        .ok();
    assert_eq!((api.pods(), template.marker()), (before, Value::Null));

    for command in ["restart --settle 0", "wait --restart"] {
        let before = api.pods();
        let ran = cluster
            .sh(&format!("rollout-guard {command} -l app=api -o json"))
            .ok();
        assert_eq!(
            by_workload(&ran.json_lines(), "result"),
            json!({"Rollout/api": "done"})
        );
        ran.says(&["Deployment default/api is left alone"]);
        assert!(api.pods().is_disjoint(&before));
        assert_eq!(template.marker(), Value::Null);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_rollout_is_restarted_in_both_ways() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    write_secret(&cluster, "default", "first");
    let web = cluster.workload("default", "Rollout", "web");
    web.create_with(with_pods(reading_db()))
        .await_phase("Healthy");
    for (password, flags) in [("second", ""), ("third", "--evict")] {
        let before = web.pods();
        write_secret(&cluster, "default", password);
        let restart = format!("rollout-guard restart secret/db --settle 0 {flags}");
        cluster
            .sh(&restart)
            .ok()
            .says(&["done: Rollout default/web", "0 stale."]);
        assert!(web.pods().is_disjoint(&before));
    }
    let restarted = web.get();
    assert!(restarted["spec"]["restartAt"].is_string());
    assert_eq!(restarted["metadata"]["generation"], 2);
}
