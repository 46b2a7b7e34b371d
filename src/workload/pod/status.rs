//! What the kubelet reports of a pod and its containers.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::spec::{Container, PodSpec, Role};
use crate::workload::json::{Text, or_empty};
use crate::workload::object::default_if_null;

/// A container that has ended, though it is meant to keep running or, as an init container, to succeed.
#[derive(Debug, Clone)]
pub struct EndedContainer {
    pub name: String,
    /// How often it has ended in the pod's life.
    pub ends: u32,
    /// The kubelet has not started it again yet.
    pub is_down: bool,
    /// The last run that ended, unless the kubelet has forgotten it.
    pub last_run: Option<Run>,
}

/// What another pod has and this pod needs, by the scheduler's words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchedulingConflict {
    AntiAffinity,
    HostPort,
    Volume,
    Room,
}

/// Each node has its own reason, so a message may hold several. The first of these counts.
const CONFLICTS: [(&str, SchedulingConflict); 6] = [
    ("anti-affinity rules", SchedulingConflict::AntiAffinity),
    ("free ports", SchedulingConflict::HostPort),
    ("ReadWriteOncePod", SchedulingConflict::Volume),
    ("topology spread", SchedulingConflict::Room),
    ("Insufficient", SchedulingConflict::Room),
    ("Too many pods", SchedulingConflict::Room),
];

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    #[serde(default)]
    pub exit_code: i64,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct PodStatus<'a> {
    phase: Option<Text<'a>>,
    pub start_time: Option<Timestamp>,
    conditions: Option<Vec<Condition<'a>>>,
    init_container_statuses: Option<Vec<ContainerStatus<'a>>>,
    container_statuses: Option<Vec<ContainerStatus<'a>>>,
    ephemeral_container_statuses: Option<Vec<ContainerStatus<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Condition<'a> {
    r#type: Option<Text<'a>>,
    status: Option<Text<'a>>,
    reason: Option<Text<'a>>,
    message: Option<Text<'a>>,
    last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ContainerStatus<'a> {
    name: Text<'a>,
    pub restart_count: u32,
    #[serde(deserialize_with = "default_if_null")]
    pub state: State<'a>,
    #[serde(deserialize_with = "default_if_null")]
    pub last_state: State<'a>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct State<'a> {
    waiting: Option<Waiting<'a>>,
    pub running: Option<Run>,
    pub terminated: Option<Run>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Waiting<'a> {
    reason: Option<Text<'a>>,
}

impl EndedContainer {
    /// When the last run that ended had begun.
    pub fn last_start(&self) -> Option<Timestamp> {
        self.last_run?.started_at
    }

    pub fn last_duration(&self) -> Option<SignedDuration> {
        let run = self.last_run?;
        Some(run.finished_at?.duration_since(run.started_at?))
    }
}

impl<'a> PodStatus<'a> {
    pub fn is_finished(&self) -> bool {
        matches!(or_empty(&self.phase), "Succeeded" | "Failed")
    }

    pub fn is_pending(&self) -> bool {
        matches!(or_empty(&self.phase), "Pending" | "")
    }

    fn condition(&self, name: &str) -> Option<&Condition<'a>> {
        let mut conditions = self.conditions.iter().flatten();
        conditions.find(|condition| or_empty(&condition.r#type) == name)
    }

    fn ready_condition(&self) -> Option<&Condition<'a>> {
        self.condition("Ready")
            .filter(|ready| or_empty(&ready.status) == "True")
    }

    /// The statuses of the containers that the pod's template has, init containers first.
    fn own_containers(&self) -> impl Iterator<Item = &ContainerStatus<'a>> {
        let init = self.init_container_statuses.iter().flatten();
        init.chain(self.container_statuses.iter().flatten())
    }

    /// Names are unique among all of a pod's containers.
    pub fn of(&self, container: &Container) -> Option<&ContainerStatus<'a>> {
        let ephemeral = self.ephemeral_container_statuses.iter().flatten();
        let mut all = self.own_containers().chain(ephemeral);
        all.find(|status| *status.name == *container.name())
    }

    /// A container can end and start again between two reports, which leaves the pod's condition as it was.
    pub fn ready_since(&self) -> Option<Timestamp> {
        let became_ready = self.ready_condition()?.last_transition_time;
        let runs = self.own_containers().filter_map(|it| it.state.running);
        runs.filter_map(|run| run.started_at)
            .chain(became_ready)
            .max()
    }

    pub fn trouble(&self) -> Option<String> {
        if self.ready_condition().is_some() {
            return None;
        }
        let scheduled = self.condition("PodScheduled");
        let unscheduled = scheduled.and_then(|it| it.reason.as_deref());
        let waiting = self
            .own_containers()
            .find_map(|it| it.state.waiting.as_ref()?.reason.as_deref());
        let by_phase = match or_empty(&self.phase) {
            "Running" | "" => "NotReady",
            phase => phase,
        };
        Some(unscheduled.or(waiting).unwrap_or(by_phase).to_owned())
    }

    pub fn scheduling_conflict(&self) -> Option<SchedulingConflict> {
        let message = self.condition("PodScheduled")?.message.as_deref()?;
        let (_, conflict) = CONFLICTS
            .iter()
            .find(|(words, _)| message.contains(words))?;
        Some(*conflict)
    }

    pub fn ended_containers(&self, spec: &PodSpec) -> Vec<EndedContainer> {
        let containers = spec.all_containers();
        containers
            .filter_map(|(container, role)| self.of(container)?.as_ended(role))
            .collect()
    }
}

impl ContainerStatus<'_> {
    fn as_ended(&self, role: Role) -> Option<EndedContainer> {
        let has_succeeded = self.state.terminated.is_some_and(|run| run.exit_code == 0);
        if role == Role::Ephemeral || (role == Role::Init && has_succeeded) {
            return None;
        }
        // Until the next start, a kubelet shows either the run that ended or `waiting` with that run as the last state.
        let last_run = self.state.terminated.or(self.last_state.terminated);
        let is_down = self.state.running.is_none() && last_run.is_some();
        let ends = self.restart_count.saturating_add(u32::from(is_down));
        (ends > 0).then(|| EndedContainer {
            name: self.name.to_string(),
            ends,
            is_down,
            last_run,
        })
    }
}
