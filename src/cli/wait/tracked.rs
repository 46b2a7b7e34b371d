//! What a wait remembers of one workload.

use std::collections::HashSet;

use jiff::Timestamp;

use super::events::GuardEvents;
use super::outcome::{News, Outcome};
use super::restart::Restarted;
use crate::history::{Ending, ObservedRestart, RolloutStatus, Snapshot, WorkloadHistory};
use crate::workload::Target;
use crate::workload::Workload;

/// How far our own restart of a workload has come.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum RestartState {
    NotAskedFor,
    Queued,
    Sent,
    /// The patch made this generation of the workload with this id.
    Stored {
        id: String,
        generation: i64,
    },
}

pub(super) struct TrackedWorkload {
    pub place: usize,
    pub target: Target,
    /// As it was last seen.
    pub workload: Workload,
    pub restart: RestartState,
    pub has_ended: bool,
    /// The ids of the pods that it was last seen with.
    pods: HashSet<String>,
    observed: Vec<ObservedRestart>,
    /// The last status that was told.
    progress: Option<RolloutStatus>,
}

impl TrackedWorkload {
    pub fn new(place: usize, history: &WorkloadHistory) -> Self {
        Self {
            place,
            target: Target::from(history.workload),
            workload: history.workload.clone(),
            restart: RestartState::NotAskedFor,
            has_ended: false,
            pods: pod_ids(history),
            observed: ObservedRestart::under_way_in(history),
            progress: None,
        }
    }

    /// Whether its rollout is being waited for. A workload that waits for its turn to restart has none yet.
    pub fn is_rolling_out(&self) -> bool {
        !self.has_ended && self.restart != RestartState::Queued
    }

    /// Takes note of the workload as it is now, and of the restarts that its revisions may never show.
    pub fn see(&mut self, history: &WorkloadHistory, events: &GuardEvents) {
        self.workload = history.workload.clone();
        self.pods = pod_ids(history);
        let findings = events.about(&history.workload.reference);
        let under_way = ObservedRestart::under_way_in(history);
        for restart in under_way
            .into_iter()
            .chain(findings.undone_restarts(history))
        {
            let covers_it = |known: &ObservedRestart| {
                known.marker == restart.marker && known.pods.is_superset(&restart.pods)
            };
            if !self.observed.iter().any(covers_it) {
                self.observed.push(restart);
            }
        }
    }

    pub fn note_restart(&mut self, Restarted { marker, generation }: Restarted) {
        let ours = ObservedRestart {
            marker,
            pods: self.pods.clone(),
            is_ours: true,
        };
        self.observed.insert(0, ours);
        let id = self.workload.id.clone();
        self.restart = RestartState::Stored { id, generation };
    }

    /// Whether this is the workload from before our restart, which a watch may still show.
    pub fn is_outdated(&self, seen: &Workload) -> bool {
        match &self.restart {
            RestartState::Stored { id, generation } => {
                seen.id == *id && seen.generation < *generation
            }
            _ => false,
        }
    }

    pub fn status(&self, history: &WorkloadHistory, snapshot: Snapshot) -> RolloutStatus {
        RolloutStatus::of(history, snapshot, &self.observed, Timestamp::now())
    }

    /// Keeps the status of a rollout that goes on, and tells it unless it is the same as the last.
    pub fn tell_progress(&mut self, status: RolloutStatus, tell: &mut impl FnMut(News)) {
        if self.progress.as_ref().map(|told| &told.message) != Some(&status.message) {
            tell(News::Progress {
                place: self.place,
                text: format!("{}: {}", self.workload.reference, status.message),
            });
        }
        self.progress = Some(status);
    }

    /// Keeps the status of a rollout that is over, in case the time is up before its Events have come.
    pub fn hold(&mut self, mut status: RolloutStatus) {
        if status.ending == Some(Ending::Done) {
            status.ending = None;
            status.message += " The guard's Events were not all in yet.";
        }
        self.progress = Some(status);
    }

    pub fn end_at_timeout(&mut self, events: &GuardEvents, tell: &mut impl FnMut(News)) {
        let without_status = match self.restart {
            RestartState::Queued => "It was not restarted.",
            RestartState::Sent => "Its restart was sent, and got no answer.",
            _ => "Its rollout could not be read in time.",
        };
        let without_status = RolloutStatus::in_progress(without_status.to_owned());
        let mut status = self.progress.take().unwrap_or(without_status);
        if status.ending.is_none() {
            status.message.insert_str(0, "The time is up. ");
        }
        self.end(&status, events, tell);
    }

    /// A status with no ending is a timeout.
    pub fn end(
        &mut self,
        status: &RolloutStatus,
        events: &GuardEvents,
        tell: &mut impl FnMut(News),
    ) {
        let mut outcome = Box::new(Outcome {
            workload: self.workload.reference.clone(),
            result: status.ending.unwrap_or(Ending::Timeout),
            message: status.message.clone(),
            pods: status.pods.clone(),
            offender: None,
            hint: None,
            reverted_since: status.reverted.as_ref().and_then(|it| it.since),
        });
        events.complete(&mut outcome, status, tell);
        self.has_ended = true;
        let place = self.place;
        tell(News::Ended { place, outcome });
    }
}

fn pod_ids(history: &WorkloadHistory) -> HashSet<String> {
    history.pods.iter().map(|pod| pod.id.clone()).collect()
}
