//! What the monitor's scenarios share.

use serde_json::{Value, json};

use crate::harness::{
    Cluster, Install, Monitor, Proxy, Workload, eventually, next_second, rollout_guard,
};

pub const RECORDING: &str = "--set monitor.enabled=true,monitor.recordSources=true";
pub const WEB_IS_STALE: &str = "stale_pods secret/db default Deployment web 3";

pub fn install<'a>(cluster: &'a Cluster, arguments: &str) -> Install<'a> {
    Install::start_chart(cluster, "deploy/chart", arguments)
}

/// It records sources, as the administrator.
pub fn monitor_behind_a_proxy(cluster: &Cluster) -> (Monitor, Proxy) {
    let proxy = Proxy::start(&[cluster.port]);
    let kubeconfig = cluster.kubeconfig_through(proxy.port);
    let arguments = format!(
        "monitor --record-sources --kubeconfig {}",
        kubeconfig.display()
    );
    (Monitor::start(rollout_guard(&arguments)), proxy)
}

/// Creates the Secret `db`, or merges this into it. Its one writer owns both its data and its labels, as Helm does.
pub fn write_db(cluster: &Cluster, namespace: &str, mut patch: Value) {
    next_second();
    let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
    patch["metadata"]["name"] = json!("db");
    if cluster
        .api
        .send("PATCH", &format!("{secrets}/db"), &patch)
        .code
        == 404
    {
        cluster.api.send("POST", &secrets, &patch).ok();
    }
}

pub fn password(value: &str) -> Value {
    json!({"stringData": {"password": value}})
}

pub fn label(value: &str) -> Value {
    json!({"metadata": {"labels": {"chart": value}}})
}

/// Three pods that read all of `db`.
pub fn deploy_web<'a>(cluster: &'a Cluster, namespace: &str) -> Workload<'a> {
    let container =
        json!({"name": "app", "image": "app:1", "envFrom": [{"secretRef": {"name": "db"}}]});
    let web = cluster.workload(namespace, "Deployment", "web");
    web.create_with(json!({"spec": {"template": {"spec": {"containers": [container]}}}}))
        .settle();
    web
}

pub fn record_path(namespace: &str) -> String {
    format!("/apis/rollout-guard.dev/v1alpha1/namespaces/{namespace}/sourcerecords/secret.db")
}

/// Waits until the record of `db` is about its present version, and gives the record.
pub fn await_record(cluster: &Cluster, namespace: &str) -> Value {
    let secret = cluster
        .api
        .get(&format!("/api/v1/namespaces/{namespace}/secrets/db"));
    eventually("the record to be current", || {
        let record: Value =
            serde_json::from_str(&cluster.api.fetch(&record_path(namespace)).text).ok()?;
        (record["spec"]["resourceVersion"] == secret["metadata"]["resourceVersion"])
            .then_some(record)
    })
}

pub fn monitor_events(cluster: &Cluster) -> Vec<Value> {
    cluster
        .api
        .list("/api/v1/events?fieldSelector=reportingComponent%3Drollout-guard.dev/monitor")
}
