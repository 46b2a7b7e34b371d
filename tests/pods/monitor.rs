//! The monitor as the chart installs it, beside an application that Helm releases.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::app::{RESTART, container, password_from, with_pods};
use crate::harness::{Client, MonitorPort, NAMESPACE, eventually, next_second, until};
use crate::real_cluster::RealCluster;

const MONITOR: &str = "deployment/rollout-guard-monitor -n rollout-guard";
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

fn install() -> RealCluster {
    let cluster = RealCluster::start();
    cluster.prepare_for_the_chart(&["first"]);
    cluster.helm("--set image.repository=lab/rollout-guard,image.tag=first,logLevel=debug");
    cluster.helm("--reuse-values --set monitor.enabled=true,monitor.recordSources=true");
    cluster
}

fn monitor_pods(cluster: &RealCluster) -> Vec<Value> {
    cluster.api.list(&format!(
        "/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=app.kubernetes.io/component%3Dmonitor"
    ))
}

fn port_of_the_monitor(cluster: &RealCluster) -> MonitorPort {
    let address = monitor_pods(cluster)[0]["status"]["podIP"].take();
    MonitorPort(Client::new(
        &format!("http://{}:9080", address.as_str().unwrap()),
        b"",
    ))
}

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

fn await_record(cluster: &RealCluster, secret: &str) {
    let source = cluster
        .api
        .get(&format!("/api/v1/namespaces/shop/secrets/{secret}"));
    let path =
        format!("/apis/rollout-guard.dev/v1alpha1/namespaces/shop/sourcerecords/secret.{secret}");
    eventually("the record to be current", || {
        let record: Value = serde_json::from_str(&cluster.api.fetch(&path).text).ok()?;
        (record["spec"]["resourceVersion"] == source["metadata"]["resourceVersion"]).then_some(())
    });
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

/// Searches the records, Events, metrics and log for each value, plain and in base64, and for the hashes of both.
fn assert_nothing_leaked(cluster: &RealCluster, metrics: &str) {
    let told = cluster.sh(&format!(
        "kubectl get sourcerecords,events -A -o yaml && kubectl logs {MONITOR}"
    ));
    let told = told
        .ok()
        .says(&["fingerprint", "PodsStale", "started"])
        .stdout
        + metrics;
    let mut traces = BTreeSet::new();
    for value in [FIRST, SECOND, THIRD, TOKEN] {
        for form in [value.to_owned(), BASE64_STANDARD.encode(value)] {
            for hash in ["md5sum", "sha1sum", "sha256sum", "sha512sum"] {
                traces.insert(
                    cluster
                        .sh(&format!("printf %s {form} | {hash}"))
                        .ok()
                        .stdout[..12]
                        .to_owned(),
                );
            }
            traces.insert(form);
        }
    }
    traces.retain(|trace| told.contains(trace));
    assert!(traces.is_empty(), "{traces:?}");
}

#[test]
#[ignore = "needs real pods"]
fn the_metric_counts_exactly_the_pods_that_hold_an_old_value() {
    let cluster = install();
    let monitor = port_of_the_monitor(&cluster);
    release(&cluster, 1, FIRST, TOKEN);
    let web = cluster.deploy("Deployment", "web", json!({}));
    let token = json!({"name": "token", "valueFrom": {"secretKeyRef": {"name": "db", "key": "token", "optional": true}}});
    let api = cluster.deploy(
        "Deployment",
        "api",
        reading(json!({"env": [token, {"name": "password", "value": "own"}]})),
    );
    let (web_pods, api_pods) = (web.await_ready(), api.await_ready());
    await_record(&cluster, "db");

    // A new version of the chart, with the same data.
    release(&cluster, 2, FIRST, TOKEN);
    await_record(&cluster, "db");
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
    let cluster = install();
    let monitor = port_of_the_monitor(&cluster);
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
    await_record(&cluster, "extra");

    next_second();
    cluster.sh("kubectl delete secret extra -n shop").ok();
    monitor.await_samples(&["stale_pods secret/extra shop Deployment web 1"]);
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
    cluster
        .sh(&format!("kubectl scale {MONITOR} --replicas=0"))
        .ok();
    until("the monitor to end", || monitor_pods(&cluster).is_empty());
    cluster.set_password(SECOND);
    cluster
        .sh(&format!("{RESTART} --settle 1s --exclude sts/store"))
        .ok();
    cluster.set_password(THIRD);
    cluster
        .sh(&format!(
            "kubectl scale {MONITOR} --replicas=1 && rollout-guard wait {MONITOR}"
        ))
        .ok();
    let monitor = port_of_the_monitor(&cluster);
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
