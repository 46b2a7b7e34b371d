//! What one look at a workload shows: the state that it belongs in, and how its new pods fare.

use jiff::Timestamp;

use super::clock::Clock;
use super::options::{Method, RunOptions};
use super::state::{NewPods, StepState, Task, WorkloadState};
use crate::history::extra_pods::ExtraPods;
use crate::history::goal::Proof;
use crate::history::health::Health;
use crate::history::observed_restart::ObservedRestart;
use crate::history::recorded_loss::RecordedLoss;
use crate::history::rollout_status::{Consistency, Ending, RolloutStatus};
use crate::history::workload_history::WorkloadHistory;
use crate::workload::Pod;

/// One workload as one pass sees it.
pub struct Sighting<'a> {
    pub history: WorkloadHistory<'a>,
    pub consistency: Consistency,
    pub options: RunOptions,
    pub now: Timestamp,
}

/// The state to enter. With no status, the last one stays.
pub type Move = (StepState, Option<RolloutStatus>);

pub struct Assessment {
    pub next: Move,
    pub new_pods: NewPods,
    pub is_proven: bool,
}

impl WorkloadState {
    /// Takes note of the pods, and of restarts that the revisions may never show.
    pub(super) fn see(&mut self, seen: &Sighting, losses: &[RecordedLoss]) {
        let history = &seen.history;
        self.health_log.see(&self.pods_to_judge(seen), seen.now);
        let recorded = losses.iter().rev();
        let recorded = recorded.filter_map(|loss| ObservedRestart::recorded(loss, history));
        for restart in ObservedRestart::under_way_in(history)
            .into_iter()
            .chain(recorded)
        {
            let covers_it = |known: &ObservedRestart| {
                known.marker == restart.marker && known.pods.is_superset(&restart.pods)
            };
            if !self.observed.iter().any(covers_it) {
                self.observed.push(restart);
            }
        }
    }

    /// Says whether its restart has just begun, or has replaced another pod.
    pub(super) fn note_progress(&mut self, seen: &Sighting) -> bool {
        let left = self.goal.old_pods_in(&seen.history).len();
        let is_progress = self.has_begun() && self.old_pods_left.is_none_or(|it| left < it);
        if is_progress {
            self.old_pods_left = Some(left);
        }
        is_progress
    }

    /// An eviction does not wait for the extra pods that wait for it.
    fn pods_to_judge<'a>(&self, seen: &Sighting<'a>) -> Vec<&'a Pod> {
        let mut pods = self.goal.new_pods(&seen.history);
        if matches!(self.task, Task::Evict(_))
            && self.goal.proof == Proof::Age
            && let Some(extra) = ExtraPods::waiting_in(&seen.history, seen.now)
        {
            pods.retain(|pod| !extra.contains(pod));
        }
        pods
    }

    pub(super) fn health<'a>(&self, seen: &Sighting<'a>) -> Health<'a> {
        let pods = self.pods_to_judge(seen);
        self.health_log.health(&pods, seen.options.settle, seen.now)
    }

    pub(super) fn assess(&self, seen: &Sighting, clock: &Clock) -> Assessment {
        let (history, now, health) = (&seen.history, seen.now, self.health(seen));
        let proves_it = |pod: &&Pod| {
            self.trial
                .is_proven_by(pod, history.workload.min_ready, now)
        };
        let is_proven = self.trial.is_proven
            || (seen.options.is_picked() && health.settled.iter().any(proves_it));

        let is_idle = !health.may_be_failing() && self.state != StepState::Writing;
        let cannot_start_a_pod =
            is_idle && !history.has_a_terminating_pod() && history.pod_pending_since().is_some();
        let extra = ExtraPods::waiting_in(history, now);
        let patience = clock.patience(extra.is_some_and(|it| it.is_certain()));
        let has_waited = history.is_observed() && history.last_creation() <= Some(now - patience);
        let mut new_pods = NewPods {
            has_setback: health.has_setback,
            are_unproven: !self.trial.held.is_empty() && !is_proven && health.may_be_failing(),
            value_is_not_to_blame: cannot_start_a_pod || (is_idle && is_proven),
            are_stuck: cannot_start_a_pod && has_waited && self.state != StepState::Evicting,
            settle_at: None,
            next_settles_at: health.next_settles_at(),
            time_to_settle: health.settle,
        };
        let next = self.next_move(seen, &health, &new_pods);
        if let (StepState::Checking | StepState::Settling | StepState::Evicting, _) = next {
            new_pods.settle_at = health.settles_at();
        }
        Assessment {
            next,
            new_pods,
            is_proven,
        }
    }

    fn next_move(&self, seen: &Sighting, health: &Health, new_pods: &NewPods) -> Move {
        let is_only_checked = matches!(self.task, Task::Check | Task::Refuse(_));
        // The pods of a named workload may be failing, which is a good reason to restart it.
        if !self.has_begun() && self.trial.held.is_empty() {
            return self.after_its_check(StepState::Ended);
        }
        if let Some(crash) = &health.crash {
            let status = RolloutStatus {
                pods: vec![crash.pod.name().to_owned()],
                hint: Some(crash.logs_command()),
                ..RolloutStatus::ended_as(Ending::Unhealthy, crash.describe())
            };
            return (StepState::Ended, Some(status));
        }
        // Its new pod may wait for ever, and the refusal tells how to evict the old one.
        if matches!(self.task, Task::Refuse(_))
            && seen.options.means.method == Method::Eviction
            && ExtraPods::waiting_in(&seen.history, seen.now).is_some()
        {
            return self.after_its_check(StepState::Ended);
        }
        let awaits_a_pod = seen.history.pod_pending_since().is_some() && !new_pods.are_stuck;
        match self.state {
            StepState::Writing | StepState::Evicting => (self.state, None),
            StepState::Passed if !health.has_setback => (self.state, None),
            StepState::Queued if self.trial.is_proven && !health.has_setback => (self.state, None),
            _ if self.has_begun() && !is_only_checked => self.follow(seen, health),
            _ if health.may_be_failing() => {
                let status = unsettled("Some of its pods have the new value.", health);
                (StepState::Checking, Some(status))
            }
            _ if matches!(self.task, Task::Check) && awaits_a_pod => {
                let message = "One of its pods has yet to start with the new value.".to_owned();
                (
                    StepState::Checking,
                    Some(RolloutStatus::in_progress(message)),
                )
            }
            _ if health.settled.is_empty() => self.after_its_check(StepState::Ended),
            _ => self.after_its_check(StepState::Passed),
        }
    }

    /// `state` is for a workload to which nothing is written.
    fn after_its_check(&self, state: StepState) -> Move {
        match &self.task {
            Task::Refuse(refusal) => (state, Some(refusal.clone())),
            Task::Check => (
                state,
                Some(RolloutStatus::ended_as(Ending::Done, String::new())),
            ),
            _ => (StepState::Queued, None),
        }
    }

    /// Whether a workload that has passed would pass now.
    pub(super) fn is_still_done(&self, seen: &Sighting) -> bool {
        let health = self.health(seen);
        // Among many workloads one is always scaling. So after a first failure, only crashes count.
        if self.has_failed_a_last_look || matches!(self.task, Task::Check | Task::Refuse(_)) {
            return !health.has_setback;
        }
        self.follow(seen, &health).0 == StepState::Passed
    }

    pub(super) fn follow(&self, seen: &Sighting, health: &Health) -> Move {
        let (history, now) = (&seen.history, seen.now);
        let status = RolloutStatus::of(history, seen.consistency, &self.observed, &self.goal, now);
        // Any other result lets the next workload begin, so it waits until the new pods are judged.
        let has_open_pods =
            health.has_setback || (seen.options.is_picked() && health.may_be_failing());
        let state = match status.ending {
            None => return (StepState::Rolling, Some(status)),
            Some(Ending::Done) if health.is_settled() => return (StepState::Passed, Some(status)),
            Some(Ending::Done) if health.settles_at().is_some() => StepState::Settling,
            Some(Ending::Done) => StepState::Rolling,
            Some(ending) if has_open_pods && !ending.is_a_failure() => StepState::Rolling,
            Some(_) => return (StepState::Ended, Some(status)),
        };
        (state, Some(unsettled(&status.message, health)))
    }
}

fn unsettled(progress: &str, health: &Health) -> RolloutStatus {
    RolloutStatus {
        pods: health.pods_in_the_way(),
        ..RolloutStatus::in_progress(format!("{progress} {}", health.explain()))
    }
}
