//! One look of the controller at one Rollout.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::restarter::{in_whole_seconds, restart};
use super::values::{number, text, time};
use crate::harness::Client;

pub const API: &str = "/apis/argoproj.io/v1alpha1";
const HASH_LABEL: &str = "rollouts-pod-template-hash";
const REVISION: &str = "rollout.argoproj.io/revision";
const DEADLINE: &str = "scale-down-deadline";

/// A write that fails is made again on the next.
pub struct Reconciliation<'a> {
    api: &'a Client,
    rollout: &'a Value,
    namespace: &'a str,
    replica_sets: Vec<Value>,
    status: Value,
}

impl<'a> Reconciliation<'a> {
    pub fn of(api: &'a Client, rollout: &'a Value) -> Self {
        let namespace = text(&rollout["metadata"]["namespace"]);
        let mut replica_sets =
            api.list(&format!("/apis/apps/v1/namespaces/{namespace}/replicasets"));
        replica_sets
            .retain(|it| it["metadata"]["ownerReferences"][0]["uid"] == rollout["metadata"]["uid"]);
        let status = if rollout["status"].is_object() {
            rollout["status"].clone()
        } else {
            json!({})
        };
        Self {
            api,
            rollout,
            namespace,
            replica_sets,
            status,
        }
    }

    pub fn run(mut self) {
        let Some(template) = self.template() else {
            return;
        };
        let mut hasher = DefaultHasher::new();
        template.to_string().hash(&mut hasher);
        let hash = format!("{:08x}", hasher.finish() as u32);
        let Some(current) = self
            .replica_sets
            .iter()
            .find(|it| it["metadata"]["labels"][HASH_LABEL] == hash)
            .cloned()
        else {
            return self.create_replica_set(template, &hash);
        };
        if self.status["currentPodHash"] != hash {
            // Any change of the template counts as the restart that was asked for.
            let restart_at = in_whole_seconds(&self.rollout["spec"]["restartAt"]);
            json_patch::merge(
                &mut self.status,
                &json!({"abort": null, "controllerPause": null, "pauseConditions": null, "currentStepIndex": null, "restartedAt": restart_at}),
            );
            if self.revision_of(&current) < self.last_revision() {
                return self.patch(&current, json!({"metadata": {"annotations": {REVISION: (self.last_revision() + 1).to_string()}}}));
            }
        }
        self.status["currentPodHash"] = json!(hash);
        let phase = self.advance(&current, &hash);
        self.publish(&current, phase);
    }

    fn template(&mut self) -> Option<Value> {
        let spec = &self.rollout["spec"];
        let Some(name) = spec["workloadRef"]["name"].as_str() else {
            return Some(spec["template"].clone());
        };
        let reply = self.api.fetch(&format!(
            "/apis/apps/v1/namespaces/{}/deployments/{name}",
            self.namespace
        ));
        let deployment = (reply.code == 200).then(|| reply.ok())?;
        self.status["workloadObservedGeneration"] =
            json!(deployment["metadata"]["generation"].to_string());
        Some(deployment["spec"]["template"].clone())
    }

    fn revision_of(&self, replica_set: &Value) -> u64 {
        text(&replica_set["metadata"]["annotations"][REVISION])
            .parse()
            .unwrap()
    }

    fn last_revision(&self) -> u64 {
        self.replica_sets
            .iter()
            .map(|it| self.revision_of(it))
            .max()
            .unwrap_or_default()
    }

    fn create_replica_set(&self, mut template: Value, hash: &str) {
        let metadata = &self.rollout["metadata"];
        template["metadata"]["labels"][HASH_LABEL] = json!(hash);
        let labels = &template["metadata"]["labels"];
        let owner = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": metadata["name"], "uid": metadata["uid"], "controller": true});
        let replica_set = json!({
            "metadata": {
                "name": format!("{}-{hash}", text(&metadata["name"])), "labels": labels, "ownerReferences": [owner],
                "annotations": {REVISION: (self.last_revision() + 1).to_string()},
            },
            "spec": {"replicas": 0, "selector": {"matchLabels": labels}, "template": template},
        });
        self.api.send(
            "POST",
            &format!("/apis/apps/v1/namespaces/{}/replicasets", self.namespace),
            &replica_set,
        );
        // The controller writes the Rollout back with the new revision's number, and so as its own types hold it.
        let restart_at = &self.rollout["spec"]["restartAt"];
        if in_whole_seconds(restart_at) != *restart_at {
            let path = format!(
                "{API}/namespaces/{}/rollouts/{}",
                self.namespace,
                text(&metadata["name"])
            );
            let patch = json!({"spec": {"restartAt": in_whole_seconds(restart_at)}});
            self.api.send(
                "PATCH",
                &format!("{path}?fieldManager=rollouts-controller"),
                &patch,
            );
        }
    }

    fn patch(&self, replica_set: &Value, patch: Value) {
        let mut patched = replica_set.clone();
        json_patch::merge(&mut patched, &patch);
        if patched != *replica_set {
            let name = text(&replica_set["metadata"]["name"]);
            self.api.send(
                "PATCH",
                &format!(
                    "/apis/apps/v1/namespaces/{}/replicasets/{name}",
                    self.namespace
                ),
                &patch,
            );
        }
    }

    fn scale(&self, replica_set: &Value, replicas: u64) {
        self.patch(
            replica_set,
            json!({"metadata": {"annotations": {DEADLINE: null}}, "spec": {"replicas": replicas}}),
        );
    }

    /// Takes the next step, and gives the phase.
    fn advance(&mut self, current: &Value, hash: &str) -> &'static str {
        let spec = &self.rollout["spec"];
        let replicas = number(&spec["replicas"]);
        let is_whole = number(&current["status"]["availableReplicas"]) >= replicas;
        let is_restarting = restart(self.api, self.rollout, &self.replica_sets, &mut self.status);
        if self.status["abort"] == true {
            self.shift_to(current, 0);
            self.status["message"] = json!("RolloutAborted: Rollout aborted update");
            return "Degraded";
        }
        self.status["message"] = Value::Null;
        if spec["paused"] == true {
            return "Paused";
        }
        if self.status["stableRS"].is_string()
            && self.status["stableRS"] != hash
            && let Some(phase) = self.take_canary_step(current)
        {
            return phase;
        }
        self.scale(current, replicas);
        if self.status["stableRS"] != hash {
            let needs_a_person = spec["strategy"]["blueGreen"]["autoPromotionEnabled"] == false
                && self.status["stableRS"].is_string();
            if is_whole && needs_a_person && self.status["controllerPause"] != true {
                self.status["controllerPause"] = json!(true);
                self.status["pauseConditions"] = json!([{"reason": "BlueGreenPause"}]);
            }
            if self.status["pauseConditions"].is_array() {
                return "Paused";
            }
            if !is_whole {
                return "Progressing";
            }
            json_patch::merge(
                &mut self.status,
                &json!({"stableRS": hash, "controllerPause": null}),
            );
        }
        self.retire_others(current);
        if is_whole && !is_restarting {
            "Healthy"
        } else {
            "Progressing"
        }
    }

    /// Gives this many of the replicas to the new ReplicaSet, and the rest to the stable one.
    fn shift_to(&self, current: &Value, replicas: u64) {
        self.scale(current, replicas);
        let is_stable =
            |it: &&Value| it["metadata"]["labels"][HASH_LABEL] == self.status["stableRS"];
        if let Some(stable) = self.replica_sets.iter().find(is_stable)
            && stable != current
        {
            self.scale(stable, number(&self.rollout["spec"]["replicas"]) - replicas);
        }
    }

    /// The phase, while a step is left.
    fn take_canary_step(&mut self, current: &Value) -> Option<&'static str> {
        let spec = &self.rollout["spec"];
        let index = number(&self.status["currentStepIndex"]);
        let step = spec["strategy"]["canary"]["steps"].get(index as usize)?;
        self.status["currentStepIndex"] = json!(index);
        let Some(weight) = step["setWeight"].as_u64() else {
            self.status["pauseConditions"] = json!([{"reason": "CanaryPauseStep"}]);
            return Some("Paused");
        };
        let replicas = (number(&spec["replicas"]) * weight).div_ceil(100);
        self.shift_to(current, replicas);
        if number(&current["status"]["availableReplicas"]) >= replicas {
            self.status["currentStepIndex"] = json!(index + 1);
        }
        Some("Progressing")
    }

    fn retire_others(&self, current: &Value) {
        let delay = number(&self.rollout["spec"]["strategy"]["blueGreen"]["scaleDownDelaySeconds"]);
        let others = self
            .replica_sets
            .iter()
            .filter(|it| *it != current && number(&it["spec"]["replicas"]) > 0);
        for old in others {
            match time(&old["metadata"]["annotations"][DEADLINE]) {
                Some(deadline) if deadline <= Timestamp::now() => self.scale(old, 0),
                Some(_) => {}
                None => {
                    let deadline =
                        Timestamp::now() + SignedDuration::from_secs(delay.cast_signed());
                    self.patch(
                        old,
                        json!({"metadata": {"annotations": {DEADLINE: format!("{deadline:.0}")}}}),
                    );
                }
            }
        }
    }

    fn publish(mut self, current: &Value, phase: &str) {
        let sum = |field: &str| {
            self.replica_sets
                .iter()
                .map(|it| number(&it["status"][field]))
                .sum::<u64>()
        };
        let counts = json!({
            "phase": phase, "observedGeneration": self.rollout["metadata"]["generation"].to_string(),
            "replicas": sum("replicas"), "updatedReplicas": number(&current["status"]["replicas"]),
            "availableReplicas": sum("availableReplicas"),
        });
        json_patch::merge(&mut self.status, &counts);
        self.status
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
        if self.status != self.rollout["status"] {
            let mut rollout = self.rollout.clone();
            rollout["status"] = self.status;
            let name = text(&self.rollout["metadata"]["name"]);
            self.api.send(
                "PUT",
                &format!("{API}/namespaces/{}/rollouts/{name}/status", self.namespace),
                &rollout,
            );
        }
    }
}
