//! Ctrl-C, and the SIGTERM with which a pipeline cancels a job.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use crate::engine::Interruption;

/// From now on, such a signal ends the job's work instead of the process, so that the job can say what is left.
pub fn on_signal() -> Result<Interruption> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let interruption = Interruption::default();
    let trigger = interruption.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        trigger.interrupt();
    });
    Ok(interruption)
}
