//! The end of `--timeout`, which bounds every request and pause of a job.

use std::time::Duration;

use anyhow::{Result, bail};
use backon::{ConstantBuilder, Retryable};
use tokio::time::{Instant, timeout_at};

use crate::cluster::{Cluster, Error};

const RETRY_AFTER: Duration = Duration::from_secs(1);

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

    /// None once it has passed.
    pub fn time_left(self) -> Option<Duration> {
        match self {
            Self::At(instant) => instant.checked_duration_since(Instant::now()),
            Self::LookOnce => None,
        }
    }

    pub fn extend(&mut self, time: Duration) {
        if let Self::At(instant) = self {
            *instant += time;
        }
    }

    /// This deadline, unless it leaves less than that time.
    pub fn at_least(self, time: Duration) -> Self {
        match self {
            Self::At(instant) => Self::At(instant.max(Instant::now() + time)),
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

    /// Repeats a call while it fails in a way that may pass. Only the deadline ends these tries.
    pub async fn persist<T, Call: Future<Output = Result<T, Error>>>(
        self,
        mut call: impl FnMut() -> Call,
        may_pass: fn(&Error) -> bool,
    ) -> Result<T, Error> {
        if self == Self::LookOnce {
            return call().await;
        }
        let again = ConstantBuilder::new().with_delay(RETRY_AFTER);
        call.retry(again.without_max_times()).when(may_pass).await
    }
}
