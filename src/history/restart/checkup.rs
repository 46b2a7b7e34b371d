//! What one look tells of a workload's pods that have the new value. The restarter asks this before it begins a run.

use jiff::Timestamp;

use super::assessment::Sighting;
use super::clock::Clock;
use super::options::RunOptions;
use super::state::{StepState, Task, WorkloadState};
use crate::history::goal::Proof;
use crate::history::rollout_status::{Consistency, Ending};
use crate::history::workload_history::WorkloadHistory;

/// The most urgent comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checkup {
    Fails,
    /// Only time can tell.
    IsOpen,
    Passes,
    /// No pod has a value that is on trial.
    IsNeedless,
}

impl WorkloadState {
    /// For a workload that has not begun: nothing is written to it, but its health still counts.
    pub fn as_a_check(&self) -> Self {
        let mut check = self.clone();
        (check.task, check.state) = (Task::Check, StepState::Checking);
        check.goal.proof = Proof::Age;
        check
    }

    pub fn has_old_pods(&self) -> bool {
        !self.goal.old_pods.is_empty()
    }

    pub fn is_old_pod(&self, id: &str) -> bool {
        self.goal.old_pods.contains(id)
    }

    /// For a check: how a run's first pass would find it.
    pub fn checkup(&self, history: &WorkloadHistory, now: Timestamp) -> Checkup {
        match self
            .assess(&sighting(history, now), &Clock::starting(now))
            .next
        {
            (StepState::Checking, _) => Checkup::IsOpen,
            (StepState::Passed, _) => Checkup::Passes,
            (_, Some(status)) if status.ending.is_some_and(Ending::is_a_failure) => Checkup::Fails,
            _ => Checkup::IsNeedless,
        }
    }

    /// For a check: when all its new pods will have settled. None if one is not ready, or if it has none.
    pub fn well_at(&self, history: &WorkloadHistory, now: Timestamp) -> Option<Timestamp> {
        let health = self.health(&sighting(history, now));
        if health.is_settled() && !health.settled.is_empty() {
            return Some(now);
        }
        health.settles_at()
    }
}

fn sighting<'a>(history: &WorkloadHistory<'a>, now: Timestamp) -> Sighting<'a> {
    Sighting {
        history: history.clone(),
        consistency: Consistency::Consistent,
        options: RunOptions::unattended(),
        now,
    }
}
