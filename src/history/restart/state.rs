//! All that a run remembers between two passes. It is plain data, so a run can be stored and taken up again.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize, Serializer};

use super::clock::Clock;
use super::eviction::EvictionQueue;
use super::options::{Means, RunOptions};
use super::prerequisites::Questions;
use super::trial::Trial;
use crate::history::goal::Goal;
use crate::history::health::HealthLog;
use crate::history::observed_restart::ObservedRestart;
use crate::history::rollout_status::{Ending, RolloutStatus};
use crate::history::workload_history::WorkloadHistory;
use crate::workload::WorkloadRef;
use crate::workload::markers::MarkerValue;
use crate::workload::text::json_line;

/// A workload settles at most three times in a run: at its check, after its first eviction, and at its end.
const SETTLINGS: i32 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct RunState {
    pub options: RunOptions,
    pub clock: Clock,
    /// In the order in which they begin.
    pub workloads: Vec<WorkloadState>,
    /// The last known `resourceVersion` of each picking source, by its kind, namespace and name.
    pub(super) versions: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepState {
    /// Its pods that have the new value already must settle before anything more begins.
    Checking,
    /// It waits for its turn.
    Queued,
    /// Its marker has been sent, and has had no clear answer yet.
    Writing,
    Evicting,
    #[default]
    Rolling,
    /// Its pods are replaced and ready, and only time has to pass.
    Settling,
    /// It is done, unless its pods fail before the last look.
    Passed,
    Ended,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Task {
    /// Whatever rollout it has is to finish.
    #[default]
    Wait,
    /// It has no stale pod, so only its health is of interest.
    Check,
    /// Its old pods are on their way out already, or it has none.
    Follow,
    WriteMarker,
    Evict(EvictionQueue),
    /// With the result that it gets, unless its pods with the new value fail.
    Refuse(RolloutStatus),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WorkloadState {
    pub workload: WorkloadRef,
    pub task: Task,
    pub state: StepState,
    /// The latest. Once it has passed or ended, its result.
    pub status: RolloutStatus,
    /// The marker that this run has sent.
    pub marker: Option<SentMarker>,
    pub means: Means,
    pub(super) goal: Goal,
    pub(super) trial: Trial,
    pub(super) new_pods: NewPods,
    pub(super) health_log: HealthLog,
    #[serde(serialize_with = "without_hidden_markers")]
    pub(super) observed: Vec<ObservedRestart>,
    /// The nodes on which it has to have a pod afterwards too.
    pub(super) nodes: BTreeSet<String>,
    /// After a request that has brought no progress.
    pub(super) retry_at: Option<Timestamp>,
    /// How long its settling has stopped the clock.
    pub(super) time_settling: SignedDuration,
    pub(super) has_failed_a_last_look: bool,
    /// The fewest of its old pods that have been seen. Only a run that is unattended counts them.
    pub(super) old_pods_left: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SentMarker {
    pub value: MarkerValue,
    /// The workload's generation with the marker, once that is known to be stored.
    pub generation: Option<i64>,
    /// How many of its writes may have taken effect.
    pub(super) tries: u32,
}

/// How a workload's new pods fared at the last look.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct NewPods {
    /// One has had a container end or has lost its readiness, and has not settled since.
    pub has_setback: bool,
    /// One has started with the new value, and none has settled.
    pub are_unproven: bool,
    /// What holds the workload up says nothing about the value: a pod has never started, or a new one has settled.
    pub value_is_not_to_blame: bool,
    /// One has been waiting to start for so long that the other workloads go ahead.
    pub are_stuck: bool,
    /// When all will have settled, if the workload waits for nothing else.
    pub settle_at: Option<Timestamp>,
    pub next_settles_at: Option<Timestamp>,
    pub time_to_settle: SignedDuration,
}

/// Such a marker may be the hash of a Secret. The revisions show its loss too.
fn without_hidden_markers<S: Serializer>(
    all: &[ObservedRestart],
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_seq(all.iter().filter(|it| !it.marker.is_hidden()))
}

impl Task {
    pub fn writes(&self) -> bool {
        matches!(self, Self::WriteMarker | Self::Evict(_))
    }
}

impl RunState {
    /// A run that only waits.
    pub fn following(histories: &[WorkloadHistory], options: RunOptions, clock: Clock) -> Self {
        let state = |history: &WorkloadHistory| WorkloadState {
            workload: history.workload.reference.clone(),
            ..WorkloadState::default()
        };
        Self {
            options,
            clock,
            workloads: histories.iter().map(state).collect(),
            versions: BTreeMap::new(),
        }
    }

    pub fn is_over(&self) -> bool {
        self.workloads.iter().all(|it| it.state == StepState::Ended)
    }

    /// Whether it has moved on from an earlier state by more than the time that has passed.
    pub fn differs_from(&self, earlier: &Self) -> bool {
        let mut in_step = self.clone();
        in_step.clock = earlier.clock.clone();
        for (workload, earlier) in in_step.workloads.iter_mut().zip(&earlier.workloads) {
            workload.time_settling = earlier.time_settling;
        }
        json_line(&in_step) != json_line(earlier)
    }

    /// The next time at which a pass is due, even if nothing changes in the cluster.
    pub fn next_pass(&self, now: Timestamp) -> Option<Timestamp> {
        let open = self
            .workloads
            .iter()
            .filter(|it| it.state != StepState::Ended);
        let times = open.flat_map(|it| [it.new_pods.next_settles_at, it.retry_at]);
        let times = times.flatten().chain([self.clock.deadline]);
        times.filter(|time| *time > now).min()
    }
}

impl WorkloadState {
    /// None until it has ended.
    pub fn ending(&self) -> Option<Ending> {
        match self.state {
            StepState::Ended => self.status.ending,
            _ => None,
        }
    }

    /// Its marker is stored, or one of its pods is evicted.
    pub fn was_restarted(&self) -> bool {
        match (&self.task, &self.marker) {
            (Task::Evict(queue), _) => queue.has_evicted(),
            (_, marker) => marker.as_ref().is_some_and(|it| it.generation.is_some()),
        }
    }

    /// It had no stale pod and is well, so it gets no result.
    pub fn needed_nothing(&self) -> bool {
        matches!(self.task, Task::Check) && self.ending() == Some(Ending::Done)
    }

    /// Adds what a fresh read of this workload has to bring along.
    pub fn ask(&self, history: &WorkloadHistory, questions: &mut Questions) {
        for source in self.trial.sources() {
            questions.ask_for(&self.workload.namespace, source);
        }
        match (self.state, &self.task) {
            (StepState::Evicting, Task::Evict(queue)) => {
                questions.ask_about(history, queue.next_in(history).as_slice());
            }
            (StepState::Checking | StepState::Queued | StepState::Writing, task)
                if task.writes() =>
            {
                questions.ask_about(history, &history.pods);
            }
            _ => {}
        }
    }

    pub fn has_begun(&self) -> bool {
        !matches!(self.state, StepState::Checking | StepState::Queued)
    }

    /// It is under way, and the run still waits for it.
    pub(super) fn is_moving(&self) -> bool {
        self.is_under_way() && !self.new_pods.are_stuck
    }

    pub fn is_under_way(&self) -> bool {
        !matches!(
            self.state,
            StepState::Queued | StepState::Passed | StepState::Ended
        )
    }

    /// Settling is outside the timeout, but pods that come and go must not stop the clock for ever.
    pub(super) fn only_has_to_settle(&self) -> bool {
        self.new_pods.settle_at.is_some()
            && self.time_settling < self.new_pods.time_to_settle * SETTLINGS
    }
}
