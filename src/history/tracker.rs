//! One workload on its way from the first look to its result.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;

use super::diagnostics::Suspects;
use super::goal::Goal;
use super::health::{Health, HealthLog};
use super::observed_restart::ObservedRestart;
use super::rollout_status::{Consistency, Ending, RolloutStatus};
use super::workload_history::WorkloadHistory;
use crate::workload::WorkloadRef;
use crate::workload::markers::MarkerValue;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrackerStage {
    /// Some of its pods have the new value already, and have to settle before the others are replaced.
    Checking,
    /// It waits for its turn.
    Queued,
    Evicting,
    Rolling,
    /// Its pods are replaced and ready, and only time has to pass.
    Settling,
    /// It is done, unless its pods fail before the last look.
    Passed,
    Ended(Ending),
}

pub struct Tracker {
    pub stage: TrackerStage,
    pub goal: Goal,
    /// With none, a pod that is ready is good enough.
    pub health_log: Option<HealthLog>,
    observed: Vec<ObservedRestart>,
    pub last_seen: SeenPods,
}

/// What is kept of a workload's pods from one look to the next.
pub struct SeenPods {
    ids: HashSet<String>,
    pub nodes: BTreeSet<String>,
    /// One of the pods that have to go, if it is not ready.
    pub unready_old_pod: Option<WorkloadRef>,
    pub suspects: Suspects,
    pub has_orphans: bool,
}

/// What one look at a workload shows.
pub struct Assessment {
    /// The stage that it belongs in now.
    pub stage: TrackerStage,
    /// None in a stage that has nothing to say of the rollout.
    pub status: Option<RolloutStatus>,
    pub has_setback: bool,
    pub settles_at: Option<Timestamp>,
}

impl Tracker {
    pub fn new(history: &WorkloadHistory) -> Self {
        Self {
            stage: TrackerStage::Rolling,
            goal: Goal::default(),
            health_log: None,
            observed: ObservedRestart::under_way_in(history),
            last_seen: SeenPods::of(history, &Goal::default()),
        }
    }

    /// Takes note of the pods, and of restarts that the revisions may never show. The guard has `reported` some.
    pub fn see(
        &mut self,
        history: &WorkloadHistory,
        reported: Vec<ObservedRestart>,
        now: Timestamp,
    ) {
        self.last_seen = SeenPods::of(history, &self.goal);
        if let Some(log) = &mut self.health_log {
            log.see(&self.goal.new_pods(history), now);
        }
        let under_way = ObservedRestart::under_way_in(history);
        for restart in under_way.into_iter().chain(reported) {
            let covers_it = |known: &ObservedRestart| {
                known.marker == restart.marker && known.pods.is_superset(&restart.pods)
            };
            if !self.observed.iter().any(covers_it) {
                self.observed.push(restart);
            }
        }
    }

    /// We have written this marker, so every pod has to go.
    pub fn note_restart(&mut self, marker: MarkerValue) {
        self.stage = TrackerStage::Rolling;
        self.goal
            .old_pods
            .extend(self.last_seen.ids.iter().cloned());
        let ours = ObservedRestart {
            marker,
            pods: self.last_seen.ids.clone(),
            is_ours: true,
        };
        self.observed.insert(0, ours);
    }

    pub fn health<'a>(&self, history: &WorkloadHistory<'a>, now: Timestamp) -> Health<'a> {
        match &self.health_log {
            Some(log) => log.health(&self.goal.new_pods(history), now),
            None => Health::default(),
        }
    }

    /// Whether it would pass now, if it had not passed before.
    pub fn is_done(&self, history: &WorkloadHistory, now: Timestamp) -> bool {
        let status = RolloutStatus::of(
            history,
            Consistency::Consistent,
            &self.observed,
            &self.goal,
            now,
        );
        status.ending == Some(Ending::Done) && self.health(history, now).is_settled()
    }

    pub fn assess(
        &self,
        history: &WorkloadHistory,
        consistency: Consistency,
        now: Timestamp,
    ) -> Assessment {
        let health = self.health(history, now);
        let (stage, status) = match (self.stage, &health.crash) {
            (TrackerStage::Ended(_), _) => (self.stage, None),
            (_, Some(crash)) => {
                let status = RolloutStatus {
                    ending: Some(Ending::Unhealthy),
                    pods: vec![crash.pod.name().to_owned()],
                    hint: Some(crash.logs_command()),
                    ..RolloutStatus::in_progress(crash.describe())
                };
                (TrackerStage::Ended(Ending::Unhealthy), Some(status))
            }
            (TrackerStage::Checking, _) if health.is_settled() => (TrackerStage::Queued, None),
            (TrackerStage::Queued | TrackerStage::Passed, _) if !health.has_setback => {
                (self.stage, None)
            }
            (TrackerStage::Checking | TrackerStage::Queued, _) => {
                let status = unsettled("Some of its pods have the new value.", &health);
                (TrackerStage::Checking, Some(status))
            }
            (TrackerStage::Evicting, _) => (TrackerStage::Evicting, None),
            (TrackerStage::Rolling | TrackerStage::Settling | TrackerStage::Passed, _) => {
                let status =
                    RolloutStatus::of(history, consistency, &self.observed, &self.goal, now);
                let (stage, status) = self.with_health(status, &health);
                (stage, Some(status))
            }
        };
        Assessment {
            stage,
            status,
            has_setback: health.has_setback,
            settles_at: health.settles_at(),
        }
    }

    fn with_health(&self, status: RolloutStatus, health: &Health) -> (TrackerStage, RolloutStatus) {
        match status.ending {
            None => (TrackerStage::Rolling, status),
            Some(Ending::Done) if self.health_log.is_none() => {
                (TrackerStage::Ended(Ending::Done), status)
            }
            Some(Ending::Done) if health.is_settled() => (TrackerStage::Passed, status),
            Some(Ending::Done) if health.settles_at().is_some() => {
                (TrackerStage::Settling, unsettled(&status.message, health))
            }
            Some(Ending::Done) => (TrackerStage::Rolling, unsettled(&status.message, health)),
            // Such a result lets the next workload begin, so it waits until a new pod that fails is judged.
            Some(ending) if health.has_setback && !ending.stops_the_rest() => {
                (TrackerStage::Rolling, unsettled(&status.message, health))
            }
            Some(ending) => (TrackerStage::Ended(ending), status),
        }
    }
}

fn unsettled(progress: &str, health: &Health) -> RolloutStatus {
    RolloutStatus {
        pods: health.pods_in_the_way(),
        ..RolloutStatus::in_progress(format!("{progress} {}", health.explain()))
    }
}

impl SeenPods {
    fn of(history: &WorkloadHistory, goal: &Goal) -> Self {
        let mut old_pods = history
            .active_pods()
            .filter(|pod| goal.old_pods.contains(&pod.id));
        Self {
            ids: history.pods.iter().map(|pod| pod.id.clone()).collect(),
            nodes: history.nodes(),
            suspects: Suspects::of(history),
            has_orphans: !history.orphans.is_empty(),
            unready_old_pod: old_pods
                .find(|pod| !pod.is_ready())
                .map(|pod| pod.reference.clone()),
        }
    }
}
