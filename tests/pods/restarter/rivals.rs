//! The restarter beside others that write to the same workloads.

use std::time::Duration;

use serde_json::{Value, json};

use super::setting::{RESTARTER, opted_in};
use crate::app::{container, password_from, with_pods};
use crate::harness::{
    RESTARTED_AT, annotated, assert_contains, during, entry_in, next_second, results_in,
};
use crate::real_cluster::RealCluster;

#[test]
#[ignore = "needs real pods"]
fn an_operator_that_undoes_restarts_gets_one_attempt_and_then_evictions_if_allowed() {
    const AGENT: &str = "/apis/apps/v1/namespaces/shop/daemonsets/agent";
    let cluster = RealCluster::with_restarter("--set restarter.mayEvict=true");
    cluster.set_password("old");
    let agent = cluster.deploy(
        "DaemonSet",
        "agent",
        annotated(&[("restart-on", "secret/db")]),
    );
    agent.await_ready();
    cluster.await_record("db");

    let undo_any_restart = || {
        std::thread::sleep(Duration::from_millis(100));
        let template = cluster.api.get(AGENT)["spec"]["template"].take();
        let has_a_marker = template["metadata"]["annotations"][RESTARTED_AT].is_string();
        if has_a_marker {
            let undo = json!({"spec": {"template": {"metadata": {"annotations": Value::Null}}}});
            cluster
                .api
                .send(
                    "PATCH",
                    &format!("{AGENT}?fieldManager=agent-operator"),
                    &undo,
                )
                .ok();
        }
        has_a_marker
    };
    let scenario = || {
        let rotations = cluster.rotate("new");
        let partial = rotations.await_phase("Partial");
        assert_eq!(results_in(&partial), json!({"agent": "restart-reverted"}));
        let entry = entry_in(&partial, "agent").to_string();
        assert_contains(&entry, &["agent-operator", "--evict"]);
        agent.await_ready();
        assert!(!agent.pods_that_hold_another_value_than("new").is_empty());

        let fewest_ready = agent.fewest_ready_during(|| {
            cluster
                .api
                .send("PATCH", AGENT, &annotated(&[("restart-allow", "evict")]))
                .ok();
            let done = rotations.await_phase("Done");
            assert_eq!(entry_in(&done, "agent")["attempt"], "eviction");
        });
        assert_eq!(fewest_ready, 1);
    };
    let undone = during(scenario, undo_any_restart);

    assert_eq!(undone.iter().filter(|it| **it).count(), 1);
    agent.assert_holds("new");
    let samples = cluster.admin_port_of(RESTARTER).samples();
    let expected = [
        "restarts_total done 1",
        "restarts_total restart-reverted 1",
        "rotations Done shop 1",
    ];
    assert_eq!(Vec::from_iter(samples), expected);
}

#[test]
#[ignore = "needs real pods"]
fn beside_helm_and_reloader_nothing_restarts_twice() {
    let cluster = RealCluster::with_restarter("--set restarter.reloaderAnnotations=true");
    // Its rollout outlasts the quiet period, so the restarter meets it under way.
    let web = cluster.app("Deployment", "web", 1);
    let release = cluster
        .chart_with_a_checksum(web.manifest(opted_in(json!({"spec": {"minReadySeconds": 6}}))));
    release("first");
    web.await_ready();
    cluster.await_record("db");

    let rotations = cluster.rotations_of("db", next_second());
    release("second");
    assert_eq!(
        entry_in(&rotations.await_phase("Done"), "web")["attempt"],
        "followed"
    );
    web.assert_holds("second");
    assert_eq!(web.generation(), 2);

    let reading_cache = |variables: &[Value]| {
        with_pods(json!({"containers": [container(json!({"env": variables}))]}))
    };
    let password = |value: &str| json!({"stringData": {"password": value}});
    cluster.write_secret("cache", password("first"));
    let mut manifest = reading_cache(&[password_from("cache")]);
    manifest["metadata"]["annotations"]["reloader.stakater.com/auto"] = json!("true");
    let worker = cluster.deploy("Deployment", "worker", manifest);
    worker.await_ready();
    cluster.await_record("cache");

    // A replay of Reloader's write.
    let rotations = cluster.rotations_of("cache", next_second());
    cluster.write_secret("cache", password("second"));
    let marker = json!({"name": "STAKATER_CACHE_SECRET", "value": "a-hash-of-the-data"});
    let path = "/apis/apps/v1/namespaces/shop/deployments/worker?fieldManager=Reloader";
    cluster
        .api
        .send(
            "PATCH",
            path,
            &reading_cache(&[password_from("cache"), marker]),
        )
        .ok();
    let done = rotations.await_phase("Done");
    assert!(!done.to_string().contains("a-hash-of-the-data"));
    worker.assert_holds("second");
    assert_eq!(worker.generation(), 2);

    // Reloader is gone, and its annotation is enough.
    let rotations = cluster.rotations_of("cache", next_second());
    cluster.write_secret("cache", password("third"));
    rotations.await_phase("Done");
    worker.assert_holds("third");
}
