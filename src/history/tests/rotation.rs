//! What the tests of a restart share. The Secret `db` was written at noon.

use serde_json::{Value, json};

use super::scene::{Scene, at, now, plain};
use crate::history::restart::{
    Method, OldPods, RestartAction, RestartPlan, RestartRequest, Step, Surroundings,
};
use crate::history::stale::Evidence;
use crate::workload::markers::RESTARTED_AT;
use crate::workload::sources::Source;

pub const BEFORE: u8 = 1;
pub const CHANGED: u8 = 12;
pub const AFTER: u8 = 13;

pub fn db() -> Source {
    "secret/db".parse().unwrap()
}

/// A template that reads the key `password`.
pub fn reader(image: &str) -> Value {
    let mut template = plain(image);
    let from_db = json!({"secretKeyRef": {"name": "db", "key": "password"}});
    template["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "valueFrom": from_db}]);
    template
}

pub fn restarted_reader(image: &str) -> Value {
    let mut template = reader(image);
    template["metadata"]["annotations"] = json!({RESTARTED_AT: at(AFTER)});
    template
}

/// A workload whose pods all started in this hour.
pub fn readers(kind: &str, pods: usize, hour: u8) -> Scene {
    let scene = Scene::new(kind, pods).revision(reader("app:1"), BEFORE);
    (0..pods).fold(scene, |scene, _| scene.ready_pod(1, hour))
}

pub fn stale(kind: &str, pods: usize) -> Scene {
    readers(kind, pods, BEFORE)
}

/// The patch for a pod whose container is down after this many ends. The last run began at this time.
pub fn crashed(ends: u32, last_start: &str) -> Value {
    let run = json!({"startedAt": last_start, "finishedAt": last_start, "exitCode": 3});
    let container = json!({"name": "app", "restartCount": ends - 1, "state": {"terminated": run}});
    json!({"status": {"phase": "Running", "conditions": [], "containerStatuses": [container]}})
}

pub fn picked(method: Method) -> RestartRequest {
    RestartRequest {
        old_pods: OldPods::Stale(Evidence::new(vec![db()], at(CHANGED).parse().ok(), now()).into()),
        ..named(method)
    }
}

pub fn named(method: Method) -> RestartRequest {
    RestartRequest {
        old_pods: OldPods::All,
        method,
        allows_downtime: false,
    }
}

pub fn step_in(scene: &Scene, request: &RestartRequest, surroundings: &Surroundings) -> Step {
    scene.with_history(|history| {
        let histories = std::slice::from_ref(history);
        RestartPlan::make(histories, request, surroundings, now())
            .steps
            .remove(0)
    })
}

pub fn step(scene: &Scene, request: &RestartRequest) -> Step {
    step_in(scene, request, &Surroundings::default())
}

pub fn action_of(step: &Step) -> &'static str {
    match step.action {
        RestartAction::WriteMarker if step.accepted_hazards.is_empty() => "restart",
        RestartAction::Evict(_) if step.accepted_hazards.is_empty() => "evict",
        RestartAction::WriteMarker | RestartAction::Evict(_) => "remark",
        RestartAction::Follow => "follow",
        RestartAction::Check => "check",
        RestartAction::Refuse { .. } => "refuse",
    }
}
