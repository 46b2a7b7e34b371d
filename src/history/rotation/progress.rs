//! How a run shows in its Rotation's status.

use jiff::Timestamp;

use super::resource::{Phase, RotationStatus};
use super::workload_entry::{Attempt, WorkloadEntry};
use crate::history::restart::{Method, RunState, StepState, Task, WorkloadState, failure_in};
use crate::history::{Ending, RolloutStatus};
use crate::workload::WorkloadRef;
use crate::workload::text::some_names;

impl Attempt {
    /// The one that a workload's task comes to.
    pub(super) fn of(state: &WorkloadState) -> Self {
        match (&state.task, state.means.method) {
            (Task::Follow, _) if state.marker.is_none() => Self::Followed,
            (_, Method::Marker) => Self::Marker,
            (_, Method::Eviction) => Self::Eviction,
        }
    }
}

impl RotationStatus {
    /// For a run that goes on.
    pub fn show_run(&mut self, run: &RunState, now: Timestamp) {
        let failed = failure_in(run).map(|(state, _)| &state.workload);
        for state in &run.workloads {
            self.show_workload(state, failed == Some(&state.workload));
        }
        let names = |is_wanted: fn(&WorkloadState) -> bool| {
            let wanted = run.workloads.iter().filter(|it| is_wanted(it));
            some_names(wanted.map(|it| it.workload.kubectl_name()))
        };
        let rolling = names(|it| it.has_begun() && it.is_under_way());
        let checking = names(|it| it.state == StepState::Checking);
        let message = match (rolling.is_empty(), checking.is_empty()) {
            (false, _) => format!("Replacing the pods of {rolling}."),
            (_, false) => format!("Checking the pods of {checking}."),
            _ => "Making sure that the source has not changed again.".to_owned(),
        };
        self.halted_by = None;
        self.enter(Phase::Running, &message, now);
    }

    /// For a run that is over, has failed or is given up. A review takes up whatever it leaves.
    pub fn end_run(&mut self, run: &RunState, now: Timestamp) {
        self.show_run(run, now);
        self.run = None;
        for state in run.workloads.iter().filter(|it| it.marker.is_some()) {
            let entry = self.entry_mut(&state.workload);
            entry.attempt = entry.attempt.max(Some(Attempt::Marker));
        }
        self.halted_by = failure_in(run).map(|(failed, _)| failed.workload.clone());
        self.show_halt(now);
    }

    /// As in `restart`, the workloads that have not begun get a result too.
    pub(super) fn show_halt(&mut self, now: Timestamp) {
        let Some(failed) = self.halted_by.clone() else {
            return;
        };
        let message = format!("It is left as it is, since {failed} has failed.");
        let skipped = RolloutStatus::ended_as(Ending::Skipped, message);
        for entry in &mut self.workloads {
            if entry.result.is_none() && entry.attempt.is_none() {
                entry.show(&skipped);
            }
        }
        let why = self.entry_of(&failed).map_or("", |it| &it.message);
        let message = format!("{} has failed. {why}", failed.kubectl_name());
        self.enter(Phase::Halted, &message, now);
    }

    fn show_workload(&mut self, state: &WorkloadState, has_failed: bool) {
        let ending = match state.state {
            StepState::Passed | StepState::Ended => state.status.ending,
            _ => None,
        };
        if matches!(state.task, Task::Check) && !ending.is_some_and(Ending::is_a_failure) {
            if ending.is_some() && !state.has_old_pods() {
                self.entry_mut(&state.workload).note_fresh();
            }
            return;
        }
        // The plan's words stand until it has words of its own.
        if ending == Some(Ending::Skipped) || (ending.is_none() && !state.has_begun()) {
            return;
        }
        let entry = self.entry_mut(&state.workload);
        entry.show(&RolloutStatus {
            ending,
            ..state.status.clone()
        });
        // A workload whose own pods failed before its turn gets that turn once it is well.
        let is_used_up = match state.task {
            Task::Check => false,
            Task::Evict(_) => ending.is_some() && (state.was_restarted() || !has_failed),
            _ => state.was_restarted() || (ending.is_some() && !has_failed),
        };
        if is_used_up {
            entry.attempt = entry.attempt.max(Some(Attempt::of(state)));
        }
        if ending == Some(Ending::RestartReverted) && entry.attempt == Some(Attempt::Marker) {
            entry.attempt = Some(Attempt::MarkerUndone);
        }
    }

    fn entry_mut(&mut self, workload: &WorkloadRef) -> &mut WorkloadEntry {
        let all = &mut self.workloads;
        let position = all.iter().position(|it| it.workload == *workload);
        let position = position.unwrap_or_else(|| {
            all.push(WorkloadEntry::new(workload));
            all.len() - 1
        });
        &mut all[position]
    }
}
