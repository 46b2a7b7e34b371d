//! A run's timeout, by the API server's clock.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const DEFAULT_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timeout {
    /// Five minutes, which start again with each workload's turn.
    ForEachWorkload,
    /// With zero, the run looks once.
    ForTheRun(SignedDuration),
}

impl Timeout {
    pub fn length(self) -> SignedDuration {
        match self {
            Self::ForEachWorkload => DEFAULT_TIMEOUT,
            Self::ForTheRun(length) => length,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Clock {
    /// No pod that the run has made is older than this.
    pub began: Timestamp,
    pub deadline: Timestamp,
    timeout: Timeout,
    pub last_pass: Timestamp,
}

impl Clock {
    /// `used` is the part of the timeout that has gone into reading and planning.
    pub fn new(began: Timestamp, timeout: Timeout, used: SignedDuration, now: Timestamp) -> Self {
        Self {
            began,
            deadline: now + timeout.length() - used,
            timeout,
            last_pass: now,
        }
    }

    /// For a run that is unattended.
    pub fn starting(now: Timestamp) -> Self {
        Self::new(now, Timeout::ForEachWorkload, SignedDuration::ZERO, now)
    }

    /// It returns the time since the last pass.
    pub(super) fn advance(&mut self, now: Timestamp) -> SignedDuration {
        let earlier = std::mem::replace(&mut self.last_pass, now);
        now.duration_since(earlier).max(SignedDuration::ZERO)
    }

    /// For a stored run that is taken up again. The time in which nobody followed it does not count.
    pub fn skip_to(&mut self, now: Timestamp) {
        let absence = self.advance(now);
        self.deadline += absence;
    }

    pub(super) fn note_a_turn(&mut self, now: Timestamp) {
        if self.timeout == Timeout::ForEachWorkload {
            self.deadline = now + DEFAULT_TIMEOUT;
        }
    }

    pub(super) fn note_progress(&mut self, time: Timestamp) {
        self.deadline = self.deadline.max(time + DEFAULT_TIMEOUT);
    }

    pub fn looks_once(&self) -> bool {
        self.timeout.length().is_zero()
    }

    pub(super) fn is_up(&self, now: Timestamp) -> bool {
        now >= self.deadline || self.looks_once()
    }

    /// Whether a workload that has not begun may still get its turn.
    pub(super) fn allows_a_turn(&self, now: Timestamp) -> bool {
        match self.timeout {
            Timeout::ForEachWorkload => now < self.deadline + DEFAULT_TIMEOUT,
            Timeout::ForTheRun(_) => now < self.deadline,
        }
    }

    /// How long a pod that does not start holds the other workloads back. A new node or a slow pull may still bring it.
    pub(super) fn patience(&self, waits_for_an_old_pod: bool) -> SignedDuration {
        match self.timeout {
            // Otherwise it would use up the others' time.
            Timeout::ForTheRun(length) if waits_for_an_old_pod => DEFAULT_TIMEOUT.min(length / 3),
            _ => DEFAULT_TIMEOUT,
        }
    }
}
