//! What the chart grants, and what its admission policy takes back.

use serde_json::{Value, json};

use super::setting::{VALUES, start_both};
use crate::harness::{
    Cluster, Install, KINDS, NAMESPACE, RESTARTED_AT, assert_contains, helm_template, until,
};

const ROTATIONS: &str = "/apis/rollout-guard.dev/v1alpha1/namespaces/shop/rotations";

#[test]
#[ignore = "needs helm"]
fn it_needs_the_records_and_is_scraped_and_missed_only_when_installed() {
    for values in ["", ",monitor.enabled=true", ",monitor.recordSources=true"] {
        helm_template(&format!("--set restarter.enabled=true{values}"))
            .exits(1)
            .says(&["restarter.enabled needs monitor.enabled and monitor.recordSources"]);
    }
    for value in ["mode=off", "quietPeriod=30", "quietPeriod=1d", "parallel=0"] {
        helm_template(&format!("{VALUES},restarter.{value}")).exits(1);
    }
    let options =
        "--set alerts.enabled=true,serviceMonitor.enabled=true,networkPolicy.enabled=true";
    let with = helm_template(&format!("{options} {VALUES}")).ok().stdout;
    for text in ["kind: ServiceMonitor", "kind: NetworkPolicy"] {
        assert_eq!(with.matches(text).count(), 3);
    }
    assert_contains(
        &with,
        &["RolloutGuardRestarterDown", "RolloutGuardRotationHalted"],
    );
    let without = helm_template(&format!("{options} {VALUES},restarter.enabled=false"));
    assert!(!without.ok().stdout.contains("rollout-guard-restarter"));
}

#[test]
#[ignore = "needs a control plane"]
fn an_upgrade_brings_it_only_when_asked_and_switching_it_off_loses_no_rotation() {
    let cluster = Cluster::without_controllers("");
    cluster.namespace("shop", "");
    let values = r#"--set monitor.enabled=true,monitor.recordSources=true --set "monitor.namespaces={shop}""#;
    let mut install = Install::without_replicas(&cluster, "tests/released/chart-3", values);
    let released = install.rules();
    install.upgrade_to("deploy/chart", "--reuse-values");
    assert_eq!(install.rules(), released);
    cluster
        .sh("kubectl get crd rotations.rollout-guard.dev")
        .exits(1);

    install.upgrade_to(
        "deploy/chart",
        "--reuse-values --set restarter.enabled=true,doctor.enabled=true",
    );
    until("the CRD", || cluster.api.fetch(ROTATIONS).code == 200);
    for process in start_both(&install) {
        process.port.await_samples(&[]);
    }
    for right in [
        "list pods -n default",
        "get namespace/default",
        "create pods/eviction -n shop",
        "create leases -n shop",
    ] {
        assert!(!install.may("rollout-guard-restarter", right), "{right}");
    }
    install.start_replicas();
    cluster.await_probe("", &["in audit"]);
    install
        .run_job("rollout-guard-doctor")
        .exits(1)
        .says(&["The restarter has no ready pod"]);

    let mut stored: Value =
        serde_json::from_str(include_str!("../../released/rotation.json")).unwrap();
    stored["metadata"] = json!({"name": stored["metadata"]["name"]});
    let path = format!(
        "{ROTATIONS}/{}",
        stored["metadata"]["name"].as_str().unwrap()
    );
    stored["metadata"] = cluster.api.send("POST", ROTATIONS, &stored).ok()["metadata"].take();
    cluster
        .api
        .send("PUT", &format!("{path}/status"), &stored)
        .ok();
    let other_source = json!({"spec": {"source": {"name": "other"}}});
    assert_contains(
        &cluster.api.send("PATCH", &path, &other_source).text,
        &["only approved can be changed"],
    );
    for enabled in [false, true] {
        install.upgrade_to(
            "deploy/chart",
            &format!("--reuse-values --set restarter.enabled={enabled}"),
        );
        let kept = cluster.api.get(&path);
        assert_eq!(
            [&kept["spec"], &kept["status"]],
            [&stored["spec"], &stored["status"]]
        );
    }
}

#[test]
#[ignore = "needs a control plane"]
fn its_account_can_change_nothing_but_the_marker_and_its_own_leases() {
    let cluster = Cluster::without_controllers("");
    cluster.define("argoproj.io", "v1alpha1", "Rollout");
    let install = super::setting::install(&cluster, "--set restarter.mayEvict=true");
    for right in [
        "get secrets -A",
        "list secrets -A",
        "list configmaps -A",
        "update sourcerecords -A",
        "delete pods -A",
        "create deployments -A",
    ] {
        assert!(!install.may("rollout-guard-restarter", right), "{right}");
    }
    let restarter = cluster
        .api
        .acting_as(&cluster.token(NAMESPACE, "rollout-guard-restarter"), "test");
    let template = |template: Value| json!({"spec": {"template": template}});
    let restart_at = |time: Value| json!({"spec": {"restartAt": time}});
    let restarted_at =
        |time: Value| template(json!({"metadata": {"annotations": {RESTARTED_AT: time}}}));

    for kind in KINDS.into_iter().chain(["Rollout"]) {
        let workload = cluster.workload("default", kind, "web");
        workload.create_with(json!({"metadata": {"annotations": {"team": "shop"}}}));
        let marker: &dyn Fn(Value) -> Value = if kind == "Rollout" {
            &restart_at
        } else {
            &restarted_at
        };
        let send = |patch: &Value| restarter.send("PATCH", &workload.path(), patch);
        let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "gone", "uid": "1"});
        let others = [
            template(json!({"spec": {"containers": [{"name": "app", "image": "other"}]}})),
            template(json!({"spec": {"serviceAccountName": "admin"}})),
            template(json!({"metadata": {"annotations": {"sidecar/inject": "true"}}})),
            template(json!({"metadata": {"labels": {"more": "labels"}}})),
            json!({"spec": {"minReadySeconds": 5}}),
            json!({"metadata": {"annotations": {"team": null}}}),
            json!({"metadata": {"annotations": {"rollout-guard.dev/restart-allow": "downtime"}}}),
            json!({"metadata": {"labels": {"app": null}}}),
            json!({"metadata": {"ownerReferences": [owner]}}),
            json!({"metadata": {"finalizers": ["example.com/stay"]}}),
        ];
        until("the policy to be loaded", || {
            let dry_run = format!("{}?dryRun=All", workload.path());
            restarter
                .send("PATCH", &dry_run, &others[0])
                .text
                .contains("and nothing else")
        });
        for time in ["2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"] {
            for other in &others {
                let mut patch = marker(json!(time));
                combine(&mut patch, other);
                assert_contains(&send(&patch).text, &["and nothing else"]);
            }
            send(&marker(json!(time))).ok();
        }
        assert_eq!(send(&marker(Value::Null)).code, 403, "{kind}");
    }

    let leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    let lease = |name| json!({"metadata": {"name": name}});
    cluster.api.send("POST", leases, &lease("leader")).ok();
    assert_eq!(
        restarter
            .send("DELETE", &format!("{leases}/leader"), &json!({}))
            .code,
        403
    );
    assert_eq!(restarter.send("POST", leases, &lease("other")).code, 403);
    restarter
        .send("POST", leases, &lease("rollout-guard-evict-1"))
        .ok();
}

/// Unlike a merge, it keeps each `null`.
fn combine(patch: &mut Value, other: &Value) {
    match other.as_object() {
        Some(members) => members
            .iter()
            .for_each(|(key, value)| combine(&mut patch[key], value)),
        None => *patch = other.clone(),
    }
}
