//! What the tests of a restart share. The Secret `db` was written at noon.

use std::num::NonZeroUsize;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::history::restart::assessment::Sighting;
use crate::history::restart::plan::PlannedStep;
use crate::history::restart::{
    Means, Method, OldPods, PodPrerequisites, RestartPlan, RunOptions, Task,
};
use crate::history::stale::Evidence;
use crate::history::tests::scene::{Scene, at, now, plain};
use crate::history::{Consistency, RolloutStatus, WorkloadHistory};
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

pub struct Request {
    pub evidence: Option<Evidence>,
    pub since: Option<Timestamp>,
    pub options: RunOptions,
}

impl Request {
    pub fn plan(
        &self,
        histories: &[WorkloadHistory],
        prerequisites: &PodPrerequisites,
    ) -> RestartPlan {
        let old_pods = match (&self.evidence, self.since) {
            (Some(evidence), _) => OldPods::Stale(evidence),
            (None, Some(since)) => OldPods::Before(since),
            (None, None) => OldPods::All,
        };
        RestartPlan::make(histories, old_pods, self.options, prerequisites, now())
    }
}

pub fn picked(method: Method) -> Request {
    let mut request = named(method);
    request.evidence = Some(Evidence::new(vec![db()], at(CHANGED).parse().ok(), now()));
    request.options.chosen_by = OldPods::Stale(&Evidence::default()).chosen_by();
    request
}

pub fn named(method: Method) -> Request {
    Request {
        evidence: None,
        since: None,
        options: RunOptions {
            means: Means {
                method,
                allows_downtime: false,
            },
            parallel: NonZeroUsize::MIN,
            keeps_going: false,
            ..RunOptions::all_at_once(None)
        },
    }
}

pub fn with_sighting<T>(
    scene: &Scene,
    options: RunOptions,
    now: Timestamp,
    look: impl FnOnce(&Sighting) -> T,
) -> T {
    scene.with_history(|history| {
        look(&Sighting {
            history: history.clone(),
            consistency: Consistency::Consistent,
            options,
            now,
        })
    })
}

pub fn plan_in(scene: &Scene, request: &Request, prerequisites: &PodPrerequisites) -> PlannedStep {
    scene.with_history(|history| {
        request
            .plan(std::slice::from_ref(history), prerequisites)
            .steps
            .remove(0)
    })
}

pub fn plan(scene: &Scene, request: &Request) -> PlannedStep {
    plan_in(scene, request, &PodPrerequisites::default())
}

pub fn action_of(step: &PlannedStep) -> &'static str {
    match step.state.task {
        Task::WriteMarker if step.hazards.is_empty() => "restart",
        Task::Evict(_) if step.hazards.is_empty() => "evict",
        Task::WriteMarker | Task::Evict(_) => "remark",
        Task::Follow | Task::Wait => "follow",
        Task::Check => "check",
        Task::Refuse(_) => "refuse",
    }
}

pub fn refusal_of(step: PlannedStep) -> RolloutStatus {
    match step.state.task {
        Task::Refuse(refusal) => refusal,
        _ => panic!("it was not refused"),
    }
}
