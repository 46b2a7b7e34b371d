//! What a follower remembers of one workload, and what it has told of it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::events::GuardEvents;
use crate::engine::progress::{Progress, Tell};
use crate::engine::workload_result::WorkloadResult;
use crate::history::{
    Assessment, Ending, HealthLog, RolloutStatus, Tracker, TrackerStage, WorkloadHistory,
};
use crate::workload::markers::MarkerValue;
use crate::workload::{Target, Workload};

/// A state that has lasted this long is a milestone.
const LASTING: Duration = Duration::from_secs(4);
/// A workload settles at most three times in a run: at its check, after its first eviction, and at its end.
const SETTLINGS: u32 = 3;

pub struct Followed {
    pub place: usize,
    pub target: Target,
    /// As it was last seen.
    pub workload: Workload,
    pub tracker: Tracker,
    pub has_setback: bool,
    /// When its new pods will have settled, while it waits for nothing else.
    pub settles_at: Option<Timestamp>,
    /// Its result while it is `Passed`.
    pub(super) passed_with: Option<WorkloadResult>,
    pub(super) has_failed_a_last_look: bool,
    /// How much more of its settling is outside the timeout. Pods that come and go must not stop the clock for ever.
    time_to_settle: Duration,
    /// The id of the workload that we have patched, and the generation that this made.
    patched: Option<(String, i64)>,
    status: Option<ToldStatus>,
}

struct ToldStatus {
    status: RolloutStatus,
    since: Instant,
    was_a_milestone: bool,
}

impl Followed {
    pub(super) fn new(place: usize, history: &WorkloadHistory) -> Self {
        Self {
            place,
            target: Target::from(history.workload),
            workload: history.workload.clone(),
            tracker: Tracker::new(history),
            has_setback: false,
            settles_at: None,
            passed_with: None,
            has_failed_a_last_look: false,
            time_to_settle: Duration::ZERO,
            patched: None,
            status: None,
        }
    }

    pub fn stage(&self) -> TrackerStage {
        self.tracker.stage
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.stage(), TrackerStage::Ended(_))
    }

    /// From now on its new pods have to settle, and their crashes count.
    pub fn watch_health(&mut self, settle: Duration, changed_at: Option<Timestamp>) {
        let signed = SignedDuration::try_from(settle).unwrap_or(SignedDuration::MAX);
        self.tracker.health_log = Some(HealthLog::new(signed, changed_at));
        self.time_to_settle = settle * SETTLINGS;
    }

    pub fn note_restart(&mut self, marker: MarkerValue, generation: i64) {
        self.tracker.note_restart(marker);
        self.patched = Some((self.workload.id.clone(), generation));
    }

    /// Whether this is the workload from before our restart, which a watch may still show.
    pub(super) fn is_outdated(&self, seen: &Workload) -> bool {
        let patched = self.patched.as_ref();
        patched.is_some_and(|(id, generation)| seen.id == *id && seen.generation < *generation)
    }

    pub(super) fn see(&mut self, history: &WorkloadHistory, events: &GuardEvents, now: Timestamp) {
        self.workload = history.workload.clone();
        let findings = events.about(&history.workload.reference);
        self.tracker
            .see(history, findings.undone_restarts(history), now);
    }

    pub(super) fn is_settling(&self) -> bool {
        self.settles_at.is_some() && !self.time_to_settle.is_zero()
    }

    pub(super) fn note_time_settling(&mut self, time: Duration) {
        self.time_to_settle = self.time_to_settle.saturating_sub(time);
    }

    /// Takes on an assessment that gives no result.
    pub(super) fn go_on(&mut self, assessment: Assessment, tell: &mut Tell) {
        let is_new_stage = assessment.stage != self.stage();
        self.tracker.stage = assessment.stage;
        self.has_setback = assessment.has_setback;
        match assessment.stage {
            TrackerStage::Checking | TrackerStage::Settling => {
                self.settles_at = assessment.settles_at
            }
            // Only the evictor knows whether it waits for that.
            TrackerStage::Evicting => {}
            _ => self.settles_at = None,
        }
        match assessment.status {
            Some(status) if is_new_stage && assessment.stage == TrackerStage::Settling => {
                self.tell_milestone(status, tell);
            }
            Some(status) => self.tell_status(status, tell),
            None => {}
        }
    }

    /// Tells a status unless it is the same as the last. The first is a milestone, and so is one that lasts.
    pub fn tell_status(&mut self, status: RolloutStatus, tell: &mut Tell) {
        match &self.status {
            None => self.tell(status, true, tell),
            Some(told) if told.status.message != status.message => self.tell(status, false, tell),
            Some(told) if !told.was_a_milestone && told.since.elapsed() >= LASTING => {
                self.tell(status, true, tell);
            }
            Some(_) => {}
        }
    }

    pub fn tell_milestone(&mut self, status: RolloutStatus, tell: &mut Tell) {
        let told = self.status.as_ref();
        if told.is_none_or(|it| !it.was_a_milestone || it.status.message != status.message) {
            self.tell(status, true, tell);
        }
    }

    fn tell(&mut self, status: RolloutStatus, is_milestone: bool, tell: &mut Tell) {
        tell(Progress::Waiting {
            place: self.place,
            text: format!("{}: {}", self.workload.reference, status.message),
            is_milestone,
        });
        self.keep(status, is_milestone);
    }

    fn keep(&mut self, status: RolloutStatus, was_a_milestone: bool) {
        self.status = Some(ToldStatus {
            status,
            since: Instant::now(),
            was_a_milestone,
        });
    }

    /// Keeps the status of a rollout that is over, in case the time is up before its Events have come.
    pub(super) fn hold(&mut self, mut status: RolloutStatus) {
        if status.ending == Some(Ending::Done) {
            status.ending = None;
            status.message += " The guard's Events were not all in yet.";
        }
        self.keep(status, false);
    }

    pub(super) fn result_at_timeout(
        &mut self,
        events: &GuardEvents,
        tell: &mut Tell,
    ) -> WorkloadResult {
        if self.stage() == TrackerStage::Queued {
            let message = "The time was up before its turn.".to_owned();
            return WorkloadResult::new(&self.workload.reference, Ending::Skipped, message);
        }
        let mut status = match self.status.take() {
            Some(told) => told.status,
            None => RolloutStatus::in_progress("Its rollout could not be read in time.".to_owned()),
        };
        if status.ending.is_none() {
            status.message.insert_str(0, "The time is up. ");
        }
        self.result_of(&status, events, tell)
    }

    /// A status with no ending is a timeout.
    pub(super) fn result_of(
        &self,
        status: &RolloutStatus,
        events: &GuardEvents,
        tell: &mut Tell,
    ) -> WorkloadResult {
        let ending = status.ending.unwrap_or(Ending::Timeout);
        let mut result = WorkloadResult {
            pods: status.pods.clone(),
            hint: status.hint.clone(),
            is_in_doubt: status.is_in_doubt,
            reverted_since: status.reverted.as_ref().and_then(|it| it.since),
            ..WorkloadResult::new(&self.workload.reference, ending, status.message.clone())
        };
        events.complete(&mut result, status, tell);
        result
    }
}
