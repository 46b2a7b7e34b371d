//! What is next for a Rotation that has no run? It is worked out afresh each time, from the pods and from the attempts
//! that its status remembers.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::gate::{Gate, Hold};
use super::readers::Readers;
use super::resource::{MOST_ENTRIES, Phase, RotationStatus};
use super::workload_entry::{Attempt, MOST_NAMES, WorkloadEntry};
use crate::history::restart::{
    Checkup, Clock, Means, Method, PlannedStep, RestartPlan, RunState, Task, WorkloadState,
};
use crate::history::stale::needs_eviction;
use crate::history::{Ending, RolloutStatus, WorkloadHistory};
use crate::workload::opt_in::RestarterMode;
use crate::workload::{WorkloadRef, kinds};

/// A run is stored whole, so it takes this many workloads to restart or follow, and as many to check.
const MOST_IN_A_RUN: usize = 20;

pub struct Review {
    /// The Rotation's, with its workloads as they are now.
    pub status: RotationStatus,
    pub next: Next,
}

pub enum Next {
    /// With the time at which the failed workload will be well, if only time has to pass for that.
    StayHalted(Option<Timestamp>),
    Wait {
        why: String,
        until: Option<Timestamp>,
    },
    Run(RunState),
    /// The restarter has done what it may.
    Conclude,
}

/// A workload whose new pods a run would look at.
struct Check {
    state: WorkloadState,
    checkup: Checkup,
    last_creation: Option<Timestamp>,
}

/// What the workloads that have been looked at call for.
struct Reviewer<'a> {
    readers: &'a Readers<'a>,
    gate: &'a Gate<'a>,
    entries: Vec<WorkloadEntry>,
    /// Those to restart or to follow, in the plan's order.
    steps: Vec<WorkloadState>,
    checks: Vec<Check>,
    needs_a_check: bool,
    holds: Vec<Hold>,
    /// Further attempts could not be remembered.
    is_full: bool,
    failed_is_well_at: Option<Timestamp>,
}

impl Review {
    pub fn of(readers: &Readers, gate: &Gate) -> Self {
        let (now, stored) = (readers.view.now, &gate.rotation.status);
        let remembered = stored.workloads.iter().filter(|it| it.must_be_remembered());
        let mut reviewer = Reviewer {
            readers,
            gate,
            entries: Vec::new(),
            steps: Vec::new(),
            checks: Vec::new(),
            needs_a_check: false,
            holds: Vec::new(),
            is_full: remembered.count() > MOST_ENTRIES - MOST_IN_A_RUN,
            failed_is_well_at: None,
        };
        let (plan, steps) = readers.plan(|history| reviewer.means_of(history));
        for (step, history) in steps {
            reviewer.add_opted_in(&step, history);
        }
        reviewer.add_the_others();

        let mut status = stored.clone();
        status.stale_pods = readers.count_stale_pods();
        status.set_workloads(std::mem::take(&mut reviewer.entries));
        let next = reviewer.next(plan);
        match next {
            Next::StayHalted(_) => status.show_halt(now),
            _ => status.halted_by = None,
        }
        Self { status, next }
    }
}

impl<'a> Reviewer<'a> {
    fn stored(&self) -> &'a RotationStatus {
        &self.gate.rotation.status
    }

    fn has_failed(&self, workload: &WorkloadRef) -> bool {
        self.stored().halted_by.as_ref() == Some(workload)
    }

    /// Whether a marker would leave its stale pods as they are.
    fn needs_eviction(&self, history: &WorkloadHistory) -> bool {
        let (readers, view) = (self.readers, self.readers.view);
        let entry = self.stored().entry_of(&history.workload.reference);
        let mut stale = history.active_pods().filter(|pod| readers.is_stale(pod));
        entry.and_then(|it| it.attempt) >= Some(Attempt::MarkerUndone)
            || stale.any(|pod| needs_eviction(pod, &view.index, view.now))
    }

    fn means_of(&self, history: &WorkloadHistory) -> Means {
        let view = self.readers.view;
        let allows = view.opt_in(history.workload).allows;
        let evicts = allows.eviction && view.settings.may_evict && self.needs_eviction(history);
        Means {
            method: if evicts {
                Method::Eviction
            } else {
                Method::Marker
            },
            allows_downtime: allows.downtime,
        }
    }

    fn add_opted_in(&mut self, step: &PlannedStep, history: &WorkloadHistory<'a>) {
        let (workload, now) = (&history.workload.reference, self.readers.view.now);
        let check = step.state.as_a_check();
        let mut checkup = check.checkup(history, now);
        let mut entry = self.stored().entry_of(workload).cloned();
        if self.has_failed(workload) {
            self.failed_is_well_at = check.well_at(history, now);
            if self.failed_is_well_at != Some(now) {
                self.entries.extend(entry);
                return;
            }
            // Only a run's fresh reads can lift the halt.
            (checkup, self.needs_a_check) = (Checkup::Fails, true);
            entry.iter_mut().for_each(|it| it.result = None);
        }
        // A reader that breaks long after the end has probably another cause.
        let has_concluded = matches!(self.stored().phase, Phase::Partial | Phase::Done);
        self.needs_a_check |= checkup == Checkup::Fails && !has_concluded;

        if step.state.has_old_pods() {
            let mut entry = entry.unwrap_or_else(|| WorkloadEntry::new(workload));
            let is_in_the_run = self.add_stale(step, history, &mut entry);
            self.entries.push(entry);
            if is_in_the_run {
                return;
            }
        } else if let Some(mut entry) = entry {
            if checkup >= Checkup::Passes {
                entry.note_fresh();
            }
            self.needs_a_check |= entry.result != Some(Ending::Done);
            self.entries.push(entry);
        } else {
            self.needs_a_check |= checkup == Checkup::IsOpen && !has_concluded;
        }
        if checkup != Checkup::IsNeedless {
            self.checks.push(Check {
                state: check,
                checkup,
                last_creation: history.last_creation(),
            });
        }
    }

    /// Says whether the next run takes the workload.
    fn add_stale(
        &mut self,
        step: &PlannedStep,
        history: &WorkloadHistory<'a>,
        entry: &mut WorkloadEntry,
    ) -> bool {
        if entry.keys.is_empty() {
            let keys = self.readers.changed_keys(&history.pods);
            entry.keys = keys.into_iter().take(MOST_NAMES).collect();
        }
        let is_to_follow = matches!(step.state.task, Task::Follow)
            && (entry.attempt.is_none() || entry.result.is_none());
        if !is_to_follow
            && let Some(status) = self
                .readers
                .why_left(&step.state, history, entry, self.is_full)
        {
            entry.show(&status);
            return false;
        }
        let mut planned = step.rehearsal(self.steps.len() + self.holds.len() + 1, false);
        planned.ending = None;
        let hold = self.gate.hold_on(history.workload);
        // To follow a rollout needs nobody's leave.
        let hold = hold.filter(|_| !is_to_follow);
        if let Some(hold @ (Hold::Halt(_) | Hold::Unproven(_) | Hold::Window(_))) = &hold {
            planned.add_sentence(&hold.to_string());
        }
        entry.show(&planned);
        match hold {
            Some(hold) => self.holds.push(hold),
            None => {
                self.steps.push(step.state.clone());
                return self.steps.len() <= MOST_IN_A_RUN;
            }
        }
        false
    }

    /// The readers that have not opted in, and the workloads that read the source no more.
    fn add_the_others(&mut self) {
        let readers = self.readers;
        for (owner, pods) in &readers.others {
            if let Some(status) = readers.why_left_alone(owner, pods) {
                let stored = self.stored().entry_of(owner).cloned();
                let mut entry = stored.unwrap_or_else(|| WorkloadEntry::new(owner));
                entry.show(&status);
                self.entries.push(entry);
            }
        }
        let listed = foldhash::HashSet::from_iter(self.entries.iter().map(|it| &it.workload));
        let mut former = self.stored().workloads.clone();
        former.retain(|it| !listed.contains(&it.workload));
        for entry in &mut former {
            match readers.view.workload(&entry.workload) {
                _ if self.has_failed(&entry.workload) && !self.has_opted_out(&entry.workload) => {}
                None if kinds::of_reference(&entry.workload).is_some()
                    && entry.result != Some(Ending::Done) =>
                {
                    let message = "It has been deleted.".to_owned();
                    entry.show(&RolloutStatus::ended_as(Ending::Deleted, message));
                }
                _ => entry.note_fresh(),
            }
        }
        self.entries.extend(former);
    }

    /// A workload that is gone, or reads the source no more, has too. An annotation that cannot be read does not count.
    fn has_opted_out(&self, failed: &WorkloadRef) -> bool {
        let (readers, view) = (self.readers, self.readers.view);
        let Some(workload) = view.workload(failed) else {
            return true;
        };
        let reads_it = view.would_read(workload, &readers.record.source);
        let has_a_mistake = view.opt_in(workload).mistake.is_some();
        let is_still_in = readers.has_opted_in(workload) && reads_it;
        !is_still_in && !has_a_mistake
    }

    fn next(mut self, plan: RestartPlan) -> Next {
        let (view, rotation) = (self.readers.view, self.gate.rotation);
        let is_disabled = view.mode() == RestarterMode::Disabled;
        if let Some(failed) = &rotation.status.halted_by
            && !self.has_opted_out(failed)
            && (self.failed_is_well_at != Some(view.now) || is_disabled)
        {
            return Next::StayHalted(self.failed_is_well_at.filter(|it| *it > view.now));
        }
        let wait = |why: String, until| Next::Wait { why, until };
        // Two Rotations would wait for each other for ever, if a pod with both values never became ready.
        let is_in_doubt = self.holds.iter().any(|it| matches!(it, Hold::Unproven(_)))
            && self.checks.iter().any(|it| it.checkup == Checkup::IsOpen);
        let has_work = self.needs_a_check || is_in_doubt || !self.steps.is_empty();
        if is_disabled && (has_work || !self.holds.is_empty()) {
            return wait(Hold::Disabled.to_string(), None);
        }
        let quiet = rotation.quiet_from(view.settings.quiet_period);
        if view.now < quiet {
            let why = format!("It waits for the quiet period, which ends at {quiet:.0}.");
            // The monitor's look comes at that time, and brings the next review.
            return wait(why, quiet.checked_add(SignedDuration::from_secs(2)).ok());
        }
        if has_work {
            self.checks
                .sort_by_key(|it| (it.checkup, Reverse(it.last_creation)));
            let checks = self.checks.into_iter().map(|it| it.state);
            let mut run = plan.start(Clock::starting(view.now));
            run.workloads.extend(checks.take(MOST_IN_A_RUN));
            run.workloads
                .extend(self.steps.into_iter().take(MOST_IN_A_RUN));
            return Next::Run(run);
        }
        match self.holds.iter().min() {
            Some(hold) => wait(
                hold.to_string(),
                self.holds.iter().filter_map(|it| it.ends(view.now)).min(),
            ),
            None => Next::Conclude,
        }
    }
}
