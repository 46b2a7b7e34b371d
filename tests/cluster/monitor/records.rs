//! What `stale` and `restart` make of the monitor's records.

use serde_json::{Value, json};

use super::setting::*;
use crate::harness::{Cluster, NAMESPACE, until};

const STALE: &str = "rollout-guard stale secret/db -o json";

#[track_caller]
fn evidence(cluster: &Cluster) -> Value {
    cluster.sh(STALE).exits(1).json_lines()[0]["evidence"].take()
}

#[test]
#[ignore = "needs a control plane"]
fn only_a_current_record_clears_a_pod() {
    let cluster = Cluster::start();
    let install = install(&cluster, RECORDING);
    write_db(&cluster, "default", password("first"));
    let web = deploy_web(&cluster, "default");
    let (monitor, pods) = (install.start_monitor(), web.pods());
    await_record(&cluster, "default");

    // With no pause for the monitor, as in a pipeline.
    write_db(&cluster, "default", label("2"));
    cluster.sh(STALE).ok();
    cluster.sh("rollout-guard restart secret/db").ok();
    assert_eq!(web.pods(), pods);

    let token =
        cluster.account_that_may("reader", "list,get", "pods,secrets,replicasets,deployments");
    let kubeconfig = cluster.kubeconfig_for(json!({ "token": token }));
    cluster
        .sh(&format!("{STALE} --kubeconfig {}", kubeconfig.display()))
        .exits(1)
        .says(&[
            "you may not list SourceRecords",
            r#""evidence":"estimated""#,
        ]);

    cluster.sh("kubectl delete secret db").ok();
    monitor
        .port
        .await_gap("Secret db is not found in the namespace default");
    write_db(&cluster, "default", password("first"));
    await_record(&cluster, "default");
    cluster.sh(STALE).ok();
    monitor.port.await_samples(&[]);

    drop(monitor);
    write_db(&cluster, "default", label("3"));
    assert_eq!(evidence(&cluster), "estimated");
    let monitor = install.start_monitor();
    await_record(&cluster, "default");
    cluster.sh(STALE).ok();

    // With its key lost, the monitor can only estimate again.
    let key_id = await_record(&cluster, "default")["spec"]["keyId"].take();
    drop(monitor);
    cluster
        .sh(&format!(
            "kubectl delete secret rollout-guard-monitor -n {NAMESPACE}"
        ))
        .ok();
    let monitor = install.start_monitor();
    monitor.port.await_samples(&[WEB_IS_STALE]);
    until("a new record", || {
        await_record(&cluster, "default")["spec"]["keyId"] != key_id
    });
    assert_eq!(evidence(&cluster), "recorded");
}

#[test]
#[ignore = "needs a control plane"]
fn a_record_goes_a_week_after_its_last_reader() {
    let cluster = Cluster::start();
    let install = install(&cluster, RECORDING);
    write_db(&cluster, "default", password("first"));
    cluster.sh("kubectl create secret generic unread").ok();
    let web = deploy_web(&cluster, "default");
    let monitor = install.start_monitor();
    await_record(&cluster, "default");
    let records = "/apis/rollout-guard.dev/v1alpha1/namespaces/default/sourcerecords";

    web.kubectl("delete", "").ok();
    until("the record to be unneeded", || {
        await_record(&cluster, "default")["spec"]["unneededSince"].is_string()
    });
    let long_ago = json!({"spec": {"unneededSince": "2020-01-01T00:00:00Z"}});
    cluster
        .api
        .send("PATCH", &record_path("default"), &long_ago)
        .ok();
    until("the record to go", || cluster.api.list(records).is_empty());
    monitor.port.await_samples(&[]);
}
