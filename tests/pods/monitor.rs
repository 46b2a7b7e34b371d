//! The monitor as the chart installs it, beside an application that Helm releases.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::app::{RESTART, container, password_from, with_pods};
use crate::harness::{assert_no_trace_of, next_second, until};
use crate::monitored::MONITOR;
use crate::real_cluster::RealCluster;

const FIRST: &str = "first-value-7f3a";
const SECOND: &str = "second-value-91c4";
const THIRD: &str = "third-value-5be8";
const TOKEN: &str = "token-value-20d6";

const SECRET_TEMPLATE: &str = "
apiVersion: v1
kind: Secret
metadata:
  name: db
  labels: {helm.sh/chart: 'app-{{ .Chart.Version }}'}
data:
  password: {{ b64enc .Values.password }}
  {{- with .Values.token }}
  token: {{ b64enc . }}
  {{- end }}
";

/// Releases a version of a chart whose only object is the Secret `db`.
fn release(cluster: &RealCluster, version: u32, password: &str, token: &str) {
    let chart = tempfile::tempdir().unwrap();
    let write = |name, text: &str| std::fs::write(chart.path().join(name), text).unwrap();
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    write(
        "Chart.yaml",
        &format!("{{apiVersion: v2, name: app, version: {version}.0.0}}"),
    );
    write("templates/secret.yaml", SECRET_TEMPLATE);
    next_second();
    let chart = chart.path().display();
    cluster
        .sh(&format!(
            "helm upgrade --install app {chart} -n shop --set password={password},token={token}"
        ))
        .ok();
}

fn reading(patch: Value) -> Value {
    let mut workload = with_pods(json!({"containers": [container(patch)]}));
    workload["spec"]["replicas"] = json!(1);
    workload
}

fn token_in(cluster: &RealCluster, name: &str) -> String {
    let line = format!("kubectl exec -n shop deploy/{name} -- sh -c 'echo ${{token:-none}}'");
    cluster.sh(&line).ok().stdout.trim().to_owned()
}

fn await_event(cluster: &RealCluster) {
    until("an Event", || {
        cluster
            .sh("kubectl get events -n shop")
            .stdout
            .contains("PodsStale")
    });
}

/// Searches the records, Events, metrics and log.
fn assert_nothing_leaked(cluster: &RealCluster, metrics: &str) {
    let told = cluster.sh(&format!(
        "kubectl get sourcerecords,events -A -o yaml && kubectl logs {MONITOR}"
    ));
    let told = told
        .ok()
        .says(&["fingerprint", "PodsStale", "started"])
        .stdout
        + metrics;
    assert_no_trace_of(&[FIRST, SECOND, THIRD, TOKEN], &told);
}

#[test]
#[ignore = "needs real pods"]
fn the_metric_counts_exactly_the_pods_that_hold_an_old_value() {
    let cluster = RealCluster::with_monitor();
    let monitor = cluster.monitor();
    release(&cluster, 1, FIRST, TOKEN);
    let web = cluster.deploy("Deployment", "web", json!({}));
    let token = json!({"name": "token", "valueFrom": {"secretKeyRef": {"name": "db", "key": "token", "optional": true}}});
    let api = cluster.deploy(
        "Deployment",
        "api",
        reading(json!({"env": [token, {"name": "password", "value": "own"}]})),
    );
    let (web_pods, api_pods) = (web.await_ready(), api.await_ready());
    cluster.await_record("db");

    // A new version of the chart, with the same data.
    release(&cluster, 2, FIRST, TOKEN);
    cluster.await_record("db");
    assert_eq!(monitor.samples(), BTreeSet::new());
    cluster.sh("rollout-guard stale -A").ok();
    cluster.sh(RESTART).ok();
    assert_eq!(web.uids(), web_pods);

    // One key of two.
    release(&cluster, 3, SECOND, TOKEN);
    monitor.await_samples(&["stale_pods secret/db shop Deployment web 2"]);
    web.assert_holds(FIRST);
    let lines = cluster
        .sh("rollout-guard stale secret/db -n shop -o json")
        .exits(1)
        .json_lines();
    assert_eq!(
        json!([lines.len(), lines[0]["evidence"], lines[0]["keys"]]),
        json!([1, "recorded", ["password"]])
    );
    let metrics = monitor.metrics();
    await_event(&cluster);
    cluster.sh(&format!("{RESTART} --settle 1s")).ok();
    monitor.await_samples(&[]);
    web.assert_holds(SECOND);
    assert_eq!(api.uids(), api_pods);

    // A deleted key.
    release(&cluster, 4, SECOND, "");
    monitor.await_samples(&["stale_pods secret/db shop Deployment api 1"]);
    assert_eq!(token_in(&cluster, "api"), TOKEN);
    cluster.sh(&format!("{RESTART} --settle 1s")).ok();
    monitor.await_samples(&[]);
    assert_eq!(token_in(&cluster, "api"), "none");

    cluster
        .sh("rollout-guard doctor -A")
        .ok()
        .says(&["ok: monitor: The monitor runs, and has no gap."]);
    until("the role edit to take the records in", || {
        cluster
            .sh("kubectl get clusterrole edit -o yaml")
            .stdout
            .contains("sourcerecords")
    });
    assert_nothing_leaked(&cluster, &metrics);
}

#[test]
#[ignore = "needs real pods"]
fn a_deletion_a_rotation_in_its_absence_and_a_swallowed_restart_all_show() {
    let cluster = RealCluster::with_monitor();
    let monitor = cluster.monitor();
    cluster.set_password(FIRST);
    cluster.write_secret("extra", json!({"stringData": {"token": TOKEN}}));
    let optional = json!([{"secretRef": {"name": "extra", "optional": true}}]);
    let web = cluster.deploy(
        "Deployment",
        "web",
        reading(json!({"env": [password_from("db")], "envFrom": optional})),
    );
    let on_delete = json!({"spec": {"replicas": 1, "updateStrategy": {"type": "OnDelete"}}});
    let store = cluster.deploy("StatefulSet", "store", on_delete);
    web.await_ready();
    store.await_ready();
    cluster.await_record("extra");

    next_second();
    cluster.sh("kubectl delete secret extra -n shop").ok();
    monitor.await_samples(&["stale_pods secret/extra shop Deployment web 1"]);
    await_event(&cluster);
    assert_eq!(token_in(&cluster, "web"), TOKEN);
    let fix = cluster
        .sh("rollout-guard stale -n shop")
        .exits(1)
        .says(&["Secret extra (via env) was deleted"])
        .after("Fix: ");
    cluster.sh(&format!("{fix} --settle 1s")).ok();
    monitor.await_samples(&[]);
    assert_eq!(token_in(&cluster, "web"), "none");

    // The first new value reaches `web` while the monitor is down. The second does not.
    cluster.while_down("monitor", || {
        cluster.set_password(SECOND);
        cluster
            .sh(&format!("{RESTART} --settle 1s --exclude sts/store"))
            .ok();
        cluster.set_password(THIRD);
    });
    let monitor = cluster.monitor();
    let store_is_stale = "stale_pods secret/db shop StatefulSet store 1";
    monitor.await_samples(&["stale_pods secret/db shop Deployment web 1", store_is_stale]);
    web.assert_holds(SECOND);

    next_second();
    cluster
        .sh("kubectl rollout restart deployment/web statefulset/store -n shop")
        .ok();
    monitor.await_samples(&[
        store_is_stale,
        "problems rollout-stalled shop StatefulSet store 1",
    ]);
    store.assert_holds(FIRST);
    let metrics = monitor.metrics();
    cluster
        .sh("rollout-guard restart sts/store -n shop --evict --allow-downtime --settle 1s")
        .ok();
    monitor.await_samples(&[]);
    store.assert_holds(THIRD);
    web.assert_holds(THIRD);
    assert_nothing_leaked(&cluster, &metrics);
}
