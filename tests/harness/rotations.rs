//! The restarter's Rotations, as a user would look at them.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Client, PATIENCE};

/// Those of one source, for its changes from some time on.
pub struct Rotations {
    api: Client,
    collection: String,
    source: String,
    since: Timestamp,
}

/// The patch that gives an object annotations of ours, by the ends of their names.
pub fn annotated(annotations: &[(&str, &str)]) -> Value {
    let mut patch = json!({});
    for (name, value) in annotations {
        patch["metadata"]["annotations"][format!("rollout-guard.dev/{name}")] = json!(value);
    }
    patch
}

/// The result of each workload in a Rotation, by its name.
pub fn results_in(rotation: &Value) -> Value {
    let entries = rotation["status"]["workloads"].as_array().unwrap().iter();
    entries
        .map(|it| {
            (
                it["workload"]["name"].as_str().unwrap(),
                it["result"].clone(),
            )
        })
        .collect()
}

pub fn entry_in<'r>(rotation: &'r Value, workload: &str) -> &'r Value {
    let mut entries = rotation["status"]["workloads"].as_array().unwrap().iter();
    entries
        .find(|it| it["workload"]["name"] == workload)
        .unwrap_or_else(|| panic!("{workload} is not in {rotation:#}"))
}

impl Rotations {
    pub fn of(api: &Client, namespace: &str, source: &str, since: Timestamp) -> Self {
        Self {
            api: api.clone(),
            collection: format!(
                "/apis/rollout-guard.dev/v1alpha1/namespaces/{namespace}/rotations"
            ),
            source: source.to_owned(),
            since,
        }
    }

    /// The oldest first.
    pub fn all(&self) -> Vec<Value> {
        let changed = |it: &Value| it["spec"]["changed"].as_str()?.parse::<Timestamp>().ok();
        let mut all = self.api.list(&self.collection);
        all.retain(|it| {
            it["spec"]["source"]["name"] == self.source && changed(it) >= Some(self.since)
        });
        all.sort_by_key(changed);
        all
    }

    pub fn latest(&self) -> Value {
        self.all().pop().unwrap_or_default()
    }

    /// Waits until the latest is in this phase.
    #[track_caller]
    pub fn await_phase(&self, phase: &str) -> Value {
        self.await_message(phase, "")
    }

    #[track_caller]
    pub fn await_message(&self, phase: &str, words: &str) -> Value {
        let started = Instant::now();
        loop {
            let latest = self.latest();
            let message = latest["status"]["message"].as_str().unwrap_or_default();
            if latest["status"]["phase"] == phase && message.contains(words) {
                return latest;
            }
            assert!(
                started.elapsed() < PATIENCE,
                "never {phase} {words}: {latest:#}"
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    pub fn path_of(&self, rotation: &Value) -> String {
        let name = rotation["metadata"]["name"].as_str().unwrap();
        format!("{}/{name}", self.collection)
    }
}

/// The restarter's Events in a namespace, each as its reason, its object's name and its message.
pub fn restarter_events(api: &Client, namespace: &str) -> Vec<String> {
    let events = api.list(&format!(
        "/api/v1/namespaces/{namespace}/events?fieldSelector=reportingComponent%3Drollout-guard.dev/restarter"
    ));
    let line = |event: &Value| {
        let parts = [
            &event["reason"],
            &event["involvedObject"]["name"],
            &event["message"],
        ];
        parts.map(|it| it.as_str().unwrap()).join(" ")
    };
    events.iter().map(line).collect()
}
