//! Ctrl-C, and the SIGTERM with which a pipeline cancels a job.

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};

/// The result of the work, unless a signal ends it first. The caller then says what is done and what is left.
pub async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        biased;
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("interrupted"),
        result = work => result,
    }
}
