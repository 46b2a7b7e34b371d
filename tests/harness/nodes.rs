//! Plays the scheduler and three kubelets, so that the real controllers do real rollouts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Client;

#[derive(Default)]
struct Switches {
    starts_held: AtomicBool,
    stops_held: AtomicBool,
    done: AtomicBool,
}

pub struct Nodes {
    switches: Arc<Switches>,
    player: Option<JoinHandle<()>>,
}

impl Nodes {
    /// Every pod becomes ready at once, unless its image has `broken` in it.
    pub fn play(api: Client) -> Self {
        for number in 0..3 {
            let node = json!({"metadata": {"name": format!("node-{number}")}});
            let reply = api.send("POST", "/api/v1/nodes", &node);
            assert!(matches!(reply.code, 201 | 409), "{}", reply.text);
        }
        let switches = Arc::new(Switches::default());
        let shared = switches.clone();
        let player = std::thread::spawn(move || {
            while !shared.done.load(Relaxed) {
                api.list("/api/v1/pods")
                    .iter()
                    .for_each(|pod| advance(&api, pod, &shared));
                std::thread::sleep(Duration::from_millis(60));
            }
        });
        Self {
            switches,
            player: Some(player),
        }
    }

    /// While held, new pods stay unready, which keeps a rollout at its first step.
    pub fn hold_starts(&self, held: bool) {
        self.switches.starts_held.store(held, Relaxed);
    }

    /// While held, deleted pods stay terminating.
    pub fn hold_stops(&self, held: bool) {
        self.switches.stops_held.store(held, Relaxed);
    }
}

/// Takes a pod one step on. A step that fails, because the pod has changed, is taken again on the next round.
fn advance(api: &Client, pod: &Value, switches: &Switches) {
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let [namespace, name, uid] =
        ["namespace", "name", "uid"].map(|field| metadata[field].as_str().unwrap());
    let path = format!("/api/v1/namespaces/{namespace}/pods/{name}");
    if metadata["deletionTimestamp"].is_string() {
        if !switches.stops_held.load(Relaxed) {
            api.send(
                "DELETE",
                &path,
                &json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}),
            );
        }
        return;
    }
    if spec["nodeName"].is_null() {
        let terms = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
            ["nodeSelectorTerms"];
        let node = terms[0]["matchFields"][0]["values"][0]
            .as_str()
            .unwrap_or("node-0");
        api.send(
            "POST",
            &format!("{path}/binding"),
            &json!({"metadata": {"name": name, "uid": uid}, "target": {"name": node}}),
        );
    }
    let is_broken = spec["containers"][0]["image"]
        .as_str()
        .unwrap()
        .contains("broken");
    if pod["status"]["phase"] == "Pending" && !is_broken && !switches.starts_held.load(Relaxed) {
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": metadata["creationTimestamp"]});
        let status = json!({
            "phase": "Running", "conditions": [ready],
            "containerStatuses": started(&spec["containers"], "running"),
            "initContainerStatuses": started(&spec["initContainers"], "terminated"),
        });
        let patch = json!({"metadata": {"uid": uid}, "status": status});
        api.send("PATCH", &format!("{path}/status"), &patch);
    }
}

/// The statuses of containers that have just started, and are now in this state. A sidecar keeps running.
fn started(containers: &Value, state: &str) -> Vec<Value> {
    let now = format!("{:.0}", Timestamp::now());
    let status = |container: &Value| {
        let is_sidecar = container["restartPolicy"] == "Always";
        let state = if is_sidecar { "running" } else { state };
        json!({"name": container["name"], "ready": true, "state": {state: {"startedAt": now}}})
    };
    containers
        .as_array()
        .into_iter()
        .flatten()
        .map(status)
        .collect()
}

impl Drop for Nodes {
    fn drop(&mut self) {
        self.switches.done.store(true, Relaxed);
        _ = self.player.take().map(JoinHandle::join);
    }
}
