//! The end of `--timeout`, which bounds every request and pause of a job.

use std::time::Duration;

use anyhow::{Result, bail};
use backon::{ConstantBuilder, Retryable};
use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use crate::cluster::{Cluster, Error};
use crate::history::restart::Clock;

const RETRY_AFTER: Duration = Duration::from_secs(1);
const GRACE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deadline {
    At(Instant),
    /// `--timeout 0`: one look, however long that takes.
    LookOnce,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        if timeout.is_zero() {
            return Self::LookOnce;
        }
        Self::At(Instant::now() + timeout)
    }

    pub fn of(clock: &Clock, now: Timestamp) -> Self {
        if clock.looks_once() {
            return Self::LookOnce;
        }
        let left = clock.deadline.duration_since(now).try_into();
        Self::At(Instant::now() + left.unwrap_or(Duration::ZERO))
    }

    /// None once it has passed.
    pub fn time_left(self) -> Option<Duration> {
        match self {
            Self::At(instant) => instant.checked_duration_since(Instant::now()),
            Self::LookOnce => None,
        }
    }

    pub fn has_passed(self) -> bool {
        self != Self::LookOnce && self.time_left().is_none()
    }

    /// For a request that is sent near the deadline or after it, such as the read behind the last results.
    pub fn with_grace(self) -> Self {
        match self {
            Self::At(instant) => Self::At(instant.max(Instant::now() + GRACE)),
            Self::LookOnce => self,
        }
    }

    /// The result of the work, unless the time is up first.
    pub async fn within<T>(self, work: impl Future<Output = T>) -> Option<T> {
        match self {
            Self::At(instant) => timeout_at(instant, work).await.ok(),
            Self::LookOnce => Some(work.await),
        }
    }

    /// For the reads that come before any result: when the time is up, the command has failed.
    pub async fn bound<T>(
        self,
        cluster: &Cluster,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if let Some(result) = self.within(work).await {
            return result;
        }
        match cluster.trouble() {
            Some(trouble) => bail!("the time is up, and {trouble}"),
            None => bail!("the time was up before the cluster had answered"),
        }
    }

    /// Repeats a call while it fails in a way that may pass, and time is left.
    pub async fn persist<T, Call: Future<Output = Result<T, Error>>>(
        self,
        call: impl FnMut() -> Call,
    ) -> Result<T, Error> {
        let again = ConstantBuilder::new().with_delay(RETRY_AFTER);
        let may_pass = |error: &Error| error.is_transient() && self.time_left().is_some();
        call.retry(again.without_max_times()).when(may_pass).await
    }
}
