//! What bounds a run, and what it writes under.

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};

use crate::cluster::Cluster;
use crate::engine::deadline::Deadline;
use crate::engine::interruption::Interruption;
use crate::history::restart::{Clock, Timeout};
use crate::workload::markers::RESTART_MANAGER;

pub struct FollowOptions {
    timeout: Timeout,
    /// Where the timeout ends, counted from the command's start.
    pub deadline: Deadline,
    /// With this set, a violation fails its workload, and unreadable Events fail the whole job.
    pub is_strict: bool,
    pub field_manager: String,
    pub interruption: Interruption,
}

impl FollowOptions {
    /// The timeout starts now.
    pub fn new(timeout: Timeout) -> Self {
        Self {
            timeout,
            deadline: Deadline::after(timeout.length().unsigned_abs()),
            is_strict: false,
            field_manager: RESTART_MANAGER.to_owned(),
            interruption: Interruption::default(),
        }
    }

    pub fn ensure_time_to_prove(&self) -> Result<()> {
        ensure!(
            self.deadline != Deadline::LookOnce,
            "a restart takes time to prove: give a --timeout other than 0"
        );
        Ok(())
    }

    fn time_used(&self) -> SignedDuration {
        let left = self.deadline.time_left().unwrap_or_default();
        self.timeout.length() - left.try_into().unwrap_or(SignedDuration::ZERO)
    }

    /// When the command began, by the API server's clock.
    pub(super) fn began(&self, cluster: &Cluster) -> Timestamp {
        cluster.now() - self.time_used()
    }

    pub fn start_the_clock(&self, began: Timestamp, now: Timestamp) -> Clock {
        Clock::new(began, self.timeout, self.time_used(), now)
    }
}
