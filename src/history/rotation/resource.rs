//! A `Rotation`: one change of one source, and what the restarter has done about it.
//!
//! This is a stored format: fields may be added, never changed.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::change::Change;
use super::workload_entry::{LONGEST_MESSAGE, WorkloadEntry};
use crate::history::Ending;
use crate::workload::sources::Source;
use crate::workload::text::excerpt;
use crate::workload::{ApiKind, WorkloadRef, whole_second};

pub const ROTATION: ApiKind = ApiKind {
    group: "rollout-guard.dev",
    version: "v1alpha1",
    name: "Rotation",
};

pub(super) const MOST_ENTRIES: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rotation {
    pub metadata: RotationMetadata,
    pub spec: RotationSpec,
    #[serde(default)]
    pub status: RotationStatus,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RotationMetadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RotationSpec {
    pub source: Source,
    pub changed: Timestamp,
    #[serde(default)]
    pub approved: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Phase {
    #[default]
    Waiting,
    Running,
    Halted,
    Partial,
    Done,
    Superseded,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RotationStatus {
    pub phase: Phase,
    pub message: String,
    pub observed_generation: i64,
    pub conditions: Vec<Condition>,
    pub stale_pods: usize,
    pub workloads: Vec<WorkloadEntry>,
    /// How many did not fit into `workloads`.
    pub omitted_workloads: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub halted_by: Option<WorkloadRef>,
    /// Asks the monitor to read the source at this time or later, and to move its record's `lastLook` on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub look_after: Option<Timestamp>,
    /// The step's state, packed. Its content is no part of the format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
    last_transition_time: Timestamp,
}

impl Phase {
    /// Nothing more is done for it.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Superseded)
    }
}

impl Rotation {
    /// The object to create.
    pub(super) fn object_for(source: &Source, change: &Change) -> Value {
        json!({
            "apiVersion": ROTATION.api_version(),
            "kind": ROTATION.name,
            "metadata": {"name": change.name},
            "spec": {"source": source, "changed": change.time},
        })
    }

    /// The object that replaces its status, unless someone has written it since.
    pub fn object_with(&self, status: &RotationStatus) -> Value {
        json!({
            "apiVersion": ROTATION.api_version(),
            "kind": ROTATION.name,
            "metadata": self.metadata,
            "spec": self.spec,
            "status": status,
        })
    }

    /// Closed Rotations come by the thousand, so a watch keeps little of them.
    pub fn shrink_if_closed(&mut self) {
        if self.status.phase.is_closed() {
            self.status = RotationStatus {
                phase: self.status.phase,
                conditions: self.status.conditions.drain(..).take(1).collect(),
                ..RotationStatus::default()
            };
        }
    }

    /// No earlier than the next second, so that no new pod shares its time with the write.
    pub fn quiet_from(&self, quiet_period: SignedDuration) -> Timestamp {
        let end = self
            .spec
            .changed
            .checked_add(quiet_period.max(SignedDuration::from_secs(1)));
        end.unwrap_or(Timestamp::MAX)
    }
}

impl RotationStatus {
    pub fn enter(&mut self, phase: Phase, message: &str, now: Timestamp) {
        (self.phase, self.message) = (phase, excerpt(message, LONGEST_MESSAGE).into_owned());
        // Tools that follow kstatus, such as Flux, take `Stalled` for a failure.
        let conditions = [("Ready", Phase::Done), ("Stalled", Phase::Halted)];
        let conditions = conditions.map(|(name, true_in)| {
            let status = if phase == true_in { "True" } else { "False" };
            let mut earlier = self.conditions.iter();
            let unchanged = earlier.find(|it| it.r#type == name && it.status == status);
            Condition {
                r#type: name.to_owned(),
                status: status.to_owned(),
                reason: phase.to_string(),
                message: self.message.clone(),
                last_transition_time: unchanged
                    .map_or(whole_second(now), |it| it.last_transition_time),
            }
        });
        self.conditions = conditions.into();
    }

    pub fn entry_of(&self, workload: &WorkloadRef) -> Option<&WorkloadEntry> {
        self.workloads
            .iter()
            .find(|it| it.workload.uid == workload.uid)
    }

    /// Keeps their order. Those that are done are the first to be left out.
    pub(super) fn set_workloads(&mut self, entries: Vec<WorkloadEntry>) {
        let mut ranked = Vec::from_iter(entries.into_iter().enumerate());
        ranked.sort_by_key(|(_, it)| {
            let is_done = it.result == Some(Ending::Done);
            (!it.must_be_remembered(), is_done, it.result.is_some())
        });
        self.omitted_workloads = ranked.len().saturating_sub(MOST_ENTRIES);
        ranked.truncate(MOST_ENTRIES);
        ranked.sort_by_key(|(position, _)| *position);
        self.workloads = ranked.into_iter().map(|(_, entry)| entry).collect();
    }

    pub(super) fn done_since(&self) -> Option<Timestamp> {
        let ready = self.conditions.first()?;
        (self.phase == Phase::Done).then_some(ready.last_transition_time)
    }
}
