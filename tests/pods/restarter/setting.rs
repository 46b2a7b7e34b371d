//! What the restarter's scenarios share.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::{NAMESPACE, Rotations, annotated, next_second, until};
use crate::real_cluster::RealCluster;

pub const RESTARTER: &str = "restarter";
pub const VALUES: &str = "--set image.repository=lab/rollout-guard,image.tag=first \
    --set monitor.enabled=true,monitor.recordSources=true,restarter.enabled=true,restarter.quietPeriod=2s";

impl RealCluster {
    pub fn with_restarter(more_values: &str) -> Self {
        let cluster = Self::start();
        cluster.prepare_for_the_chart(&["first"]);
        cluster.helm(&format!("{VALUES} {more_values}"));
        cluster
    }

    /// Gives the Secret `db` a new value, and returns the Rotations that follow.
    pub fn rotate(&self, password: &str) -> Rotations {
        let rotations = self.rotations_of("db", next_second());
        let patch = json!({"stringData": {"password": password}});
        self.api
            .send("PATCH", "/api/v1/namespaces/shop/secrets/db", &patch)
            .ok();
        rotations
    }

    pub fn rotations_of(&self, source: &str, since: Timestamp) -> Rotations {
        Rotations::of(&self.api, "shop", source, since)
    }

    /// It gets no time to stop. This returns when its successor has the Lease.
    pub fn kill_the_restarter(&self) {
        let lease = format!(
            "/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/rollout-guard-restarter"
        );
        let leader = || self.api.get(&lease)["spec"]["holderIdentity"].take();
        let killed = leader();
        self.kill_container_of(&self.pods_of(RESTARTER)[0]);
        until("another leader", || leader() != killed);
    }
}

/// One pod, of a workload that has opted in.
pub fn opted_in(mut patch: Value) -> Value {
    json_patch::merge(&mut patch, &annotated(&[("restart-on", "*")]));
    json_patch::merge(&mut patch, &json!({"spec": {"replicas": 1}}));
    patch
}
