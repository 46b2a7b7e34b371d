//! The chart, with the binary in an image, while its own pods are replaced.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{NAMESPACE, RESTARTED_AT, ROOT, Reply, during, until};
use crate::real_cluster::RealCluster;

const WEB: &str = "/apis/apps/v1/namespaces/shop/deployments/web";

impl RealCluster {
    /// Gives the nodes the image `lab/rollout-guard` under each tag, and makes a namespace that enforces `restricted`.
    pub fn prepare_for_the_chart(&self, tags: &[&str]) {
        for tag in tags {
            self.add_guard_image(tag);
        }
        let restricted = json!({"name": NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": restricted}));
    }

    pub fn helm(&self, arguments: &str) {
        let command = format!(
            "helm upgrade --install rollout-guard {ROOT}/deploy/chart -n {NAMESPACE} --wait"
        );
        self.sh(&format!("{command} {arguments}")).ok();
    }
}

fn replicas(cluster: &RealCluster) -> Vec<Value> {
    cluster
        .api
        .list(&format!("/api/v1/namespaces/{NAMESPACE}/pods"))
}

fn await_replicas(cluster: &RealCluster) -> BTreeSet<String> {
    cluster
        .sh(&format!(
            "rollout-guard wait deploy/rollout-guard -n {NAMESPACE}"
        ))
        .ok();
    until("the old replicas to end", || replicas(cluster).len() == 2);
    replicas(cluster)
        .iter()
        .map(|pod| pod["metadata"]["uid"].to_string())
        .collect()
}

fn set_marker(cluster: &RealCluster, manager: &str, value: Value) -> Reply {
    let patch = json!({"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: value}}}}});
    cluster
        .api
        .send("PATCH", &format!("{WEB}?fieldManager={manager}"), &patch)
}

/// A restart that the guard is called for, and a write that undoes it. None when the first passes and the second is denied.
fn mishap_in_two_writes(cluster: &RealCluster) -> Option<String> {
    let restart = set_marker(
        cluster,
        "restarter",
        json!(format!("run-{}", fastrand::u64(..))),
    );
    if restart.code != 200 {
        return Some(format!("a restart failed: {}", restart.text));
    }
    let revert = set_marker(cluster, "operator", Value::Null);
    let is_denied = revert.code == 403 && revert.text.contains("restart marker");
    (!is_denied).then(|| format!("a revert got {}: {}", revert.code, revert.text))
}

#[test]
#[ignore = "needs real pods"]
fn no_write_fails_or_goes_unguarded_during_an_upgrade_and_a_drain() {
    let cluster = RealCluster::start();
    cluster.prepare_for_the_chart(&["first", "second"]);
    // Paused, it keeps its old pods and makes no ReplicaSet, so each restart stays under way.
    cluster.set_password("old");
    let web = cluster.deploy("Deployment", "web", json!({}));
    web.await_ready();
    cluster
        .sh(&format!("kubectl rollout pause {}", web.target()))
        .ok();

    // This profile fails closed, so a call that does not reach the guard shows in either write.
    let image = "--set image.repository=lab/rollout-guard,image.tag=first";
    cluster.helm(&format!("-f {ROOT}/deploy/profiles/staging.yaml {image}"));
    let installed = await_replicas(&cluster);
    until("the guard to answer", || {
        mishap_in_two_writes(&cluster).is_none()
    });

    let upgrade_and_drain = || {
        cluster.helm("--reuse-values --set image.tag=second");
        let upgraded = await_replicas(&cluster);
        assert!(upgraded.is_disjoint(&installed));

        let node = replicas(&cluster)[0]["spec"]["nodeName"].take();
        cluster.sh(&format!("kubectl drain {node}")).ok();
        assert_ne!(await_replicas(&cluster), upgraded);
        assert!(
            replicas(&cluster)
                .iter()
                .all(|pod| pod["spec"]["nodeName"] != node)
        );
    };
    let rounds = during(upgrade_and_drain, || {
        std::thread::sleep(Duration::from_millis(20));
        mishap_in_two_writes(&cluster)
    });

    let mishaps: Vec<_> = rounds.iter().flatten().collect();
    assert!(
        rounds.len() > 20 && mishaps.is_empty(),
        "in {} rounds: {mishaps:#?}",
        rounds.len()
    );
}
