//! A stand-in for the Argo Rollouts controller, which no package has. It does what the real one's source says of a
//! blue-green Rollout and a basic canary, and leaves the pods to the real ReplicaSet controller.

mod reconciliation;
mod restarter;
mod values;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use self::reconciliation::{API, Reconciliation};
use super::{Cluster, Workload, eventually, until};

/// It goes by `spec.paused`, `restartAt` and `workloadRef`, and by `status.abort`. Of `strategy.blueGreen` it knows
/// `autoPromotionEnabled` and `scaleDownDelaySeconds`, which here is 0 by default. Of `strategy.canary` it knows the
/// steps `setWeight` and `pause`, with no duration. Drop it before its cluster.
pub struct ArgoRollouts {
    done: Arc<AtomicBool>,
    player: Option<JoinHandle<()>>,
}

impl ArgoRollouts {
    /// Defines the kind, and starts the controller.
    pub fn play(cluster: &Cluster) -> Self {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version = json!({"name": "v1alpha1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
        let names = json!({"kind": "Rollout", "plural": "rollouts", "shortNames": ["ro"]});
        let definition = json!({
            "metadata": {"name": "rollouts.argoproj.io"},
            "spec": {"group": "argoproj.io", "scope": "Namespaced", "names": names, "versions": [version]},
        });
        cluster
            .api
            .send(
                "POST",
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                &definition,
            )
            .ok();
        until("the kind Rollout", || {
            cluster.api.fetch(&format!("{API}/rollouts")).code == 200
        });

        let (api, done) = (cluster.api.clone(), Arc::new(AtomicBool::new(false)));
        let is_done = done.clone();
        let player = std::thread::spawn(move || {
            while !is_done.load(Relaxed) {
                for rollout in api.list(&format!("{API}/rollouts")) {
                    Reconciliation::of(&api, &rollout).run();
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        Self {
            done,
            player: Some(player),
        }
    }
}

impl Drop for ArgoRollouts {
    fn drop(&mut self) {
        self.done.store(true, Relaxed);
        _ = self.player.take().map(JoinHandle::join);
    }
}

impl Workload<'_> {
    /// Waits until a Rollout's controller has seen its spec, and reports this phase.
    pub fn await_phase(&self, phase: &str) -> Value {
        eventually(&format!("the phase {phase}"), || {
            let rollout = self.get();
            let generation = rollout["metadata"]["generation"].to_string();
            let status = &rollout["status"];
            (status["observedGeneration"] == generation && status["phase"] == phase)
                .then_some(rollout)
        })
    }

    /// A merge patch on its status, which is how Argo's plugin aborts and promotes.
    pub fn patch_status(&self, status: Value) {
        self.cluster
            .api
            .send(
                "PATCH",
                &format!("{}/status", self.path()),
                &json!({ "status": status }),
            )
            .ok();
    }
}
