//! How the controller follows `spec.restartAt`: it evicts with no surge, also while the Rollout is paused or aborted.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::values::{number, text, time};
use crate::harness::Client;

/// The controller's type for a time has no fraction.
pub fn in_whole_seconds(value: &Value) -> Value {
    json!(time(value).map(|time| format!("{time:.0}")))
}

/// Evicts as many pods from before `restartAt` as may be unavailable, and says whether the restart is still pending.
pub fn restart(api: &Client, rollout: &Value, replica_sets: &[Value], status: &mut Value) -> bool {
    let requested = in_whole_seconds(&rollout["spec"]["restartAt"]);
    let Some(restart_at) = time(&requested) else {
        return false;
    };
    if status["restartedAt"] == requested {
        return false;
    }
    if restart_at > Timestamp::now() {
        return true;
    }
    let collection = format!(
        "/api/v1/namespaces/{}/pods",
        text(&rollout["metadata"]["namespace"])
    );
    let mut pods = api.list(&collection);
    let is_ours = |pod: &Value| {
        let owner = &pod["metadata"]["ownerReferences"][0]["uid"];
        replica_sets
            .iter()
            .any(|it| it["metadata"]["uid"] == *owner)
    };
    pods.retain(|pod| is_ours(pod) && pod["metadata"]["deletionTimestamp"].is_null());
    let running = pods
        .iter()
        .filter(|pod| pod["status"]["phase"] == "Running")
        .count() as u64;
    let wanted: u64 = replica_sets
        .iter()
        .map(|it| number(&it["spec"]["replicas"]))
        .sum();
    let room = (running + evicted_at_once(rollout)).saturating_sub(wanted);

    pods.retain(|pod| time(&pod["metadata"]["creationTimestamp"]) < Some(restart_at));
    for _ in 0..room {
        let Some(pod) = pods.pop() else { break };
        let name = text(&pod["metadata"]["name"]);
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
        if api
            .send("POST", &format!("{collection}/{name}/eviction"), &eviction)
            .code
            >= 300
        {
            return true;
        }
    }
    // The last old pod may still be running, and the counts in the status are from before its eviction.
    if pods.is_empty() {
        status["restartedAt"] = requested;
    }
    !pods.is_empty()
}

/// At least one, even under `maxUnavailable: 0`.
fn evicted_at_once(rollout: &Value) -> u64 {
    let strategy = &rollout["spec"]["strategy"];
    let settings = ["canary", "blueGreen"].map(|name| number(&strategy[name]["maxUnavailable"]));
    settings.into_iter().fold(1, u64::max)
}
