//! A cluster with the monitor as the chart installs it, and what `stale` says there with its records and without.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::harness::{Client, MonitorPort, NAMESPACE, eventually, until};
use crate::real_cluster::RealCluster;

pub const MONITOR: &str = "deployment/rollout-guard-monitor -n rollout-guard";
/// The flag for an account that may not read the records, and so gets what a cluster without the monitor gives.
pub const WITHOUT_RECORDS: &str = "--as estimator";

impl RealCluster {
    pub fn with_monitor() -> Self {
        let cluster = Self::start();
        cluster.prepare_for_the_chart(&["first"]);
        cluster.helm("--set image.repository=lab/rollout-guard,image.tag=first,logLevel=debug");
        cluster.helm("--reuse-values --set monitor.enabled=true,monitor.recordSources=true");
        let resources = "pods,secrets,configmaps,deployments,replicasets";
        cluster
            .sh(&format!(
                "kubectl create clusterrole estimator --verb=get,list --resource={resources} && \
                 kubectl create clusterrolebinding estimator --clusterrole=estimator --user=estimator"
            ))
            .ok();
        cluster
    }

    /// `component` is `monitor` or `restarter`.
    pub fn pods_of(&self, component: &str) -> Vec<Value> {
        self.api.list(&format!(
            "/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=app.kubernetes.io/component%3D{component}"
        ))
    }

    pub fn admin_port_of(&self, component: &str) -> MonitorPort {
        let address = self.pods_of(component)[0]["status"]["podIP"].take();
        MonitorPort(Client::new(
            &format!("http://{}:9080", address.as_str().unwrap()),
            b"",
        ))
    }

    pub fn monitor(&self) -> MonitorPort {
        self.admin_port_of("monitor")
    }

    pub fn while_down<T>(&self, component: &str, work: impl FnOnce() -> T) -> T {
        let target = format!("deployment/rollout-guard-{component} -n {NAMESPACE}");
        self.sh(&format!("kubectl scale {target} --replicas=0"))
            .ok();
        until("its pod to end", || self.pods_of(component).is_empty());
        let outcome = work();
        self.sh(&format!(
            "kubectl scale {target} --replicas=1 && rollout-guard wait {target} --settle 0"
        ))
        .ok();
        outcome
    }

    /// Waits until the Secret's record is about its present version, and gives the record's `spec`.
    pub fn await_record(&self, secret: &str) -> Value {
        let source = self
            .api
            .get(&format!("/api/v1/namespaces/shop/secrets/{secret}"));
        let path = format!(
            "/apis/rollout-guard.dev/v1alpha1/namespaces/shop/sourcerecords/secret.{secret}"
        );
        eventually("the record to be current", || {
            let mut record: Value = serde_json::from_str(&self.api.fetch(&path).text).ok()?;
            let spec = record["spec"].take();
            (spec["resourceVersion"] == source["metadata"]["resourceVersion"]).then_some(spec)
        })
    }

    /// The names of the pods that `stale secret/db` lists.
    #[track_caller]
    pub fn stale_pods(&self, flags: &str) -> BTreeSet<String> {
        let ran = self.sh(&format!(
            "rollout-guard stale secret/db -n shop -o json {flags}"
        ));
        let lines = ran.json_lines();
        ran.exits(i32::from(!lines.is_empty()));
        let pods = lines
            .iter()
            .flat_map(|line| line["pods"].as_array().unwrap());
        pods.map(|name| name.as_str().unwrap().to_owned()).collect()
    }
}
