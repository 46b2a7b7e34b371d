//! `rollout-guard wait`, and the [`Waiter`] that does its work.

mod deadline;
mod events;
mod findings;
mod outcome;
mod reader;
mod report;
mod restart;
mod scope;
mod tracked;
mod view;
mod waiter;
mod watches;

use anyhow::{Error, Result, anyhow, bail};
use clap::Args;

pub use self::deadline::{Deadline, Timeout};
pub use self::outcome::{News, Outcome};
pub use self::report::Report;
pub use self::restart::{RestartOptions, RestartProgress};
pub use self::waiter::Waiter;
use super::connection::Connection;
use super::found::Found;
use super::output::{Printer, ResultOutput};
use super::selection::{Gaps, Selected, Selection};
use super::settings::ConfigFile;
use crate::cluster::Session;
use crate::workload::markers::Markers;
use crate::workload::text::count;

/// Succeed only when a rollout has really replaced every pod
#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    selection: Selection,
    /// Restart first, and check that every pod is replaced
    #[arg(long)]
    restart: bool,
    /// Also fail on a violation during the wait, and on a workload that cannot be checked
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    timeout: Timeout,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    output: ResultOutput,
    #[command(flatten)]
    connection: Connection,
}

impl Wait {
    pub fn run(self) -> Result<Found> {
        self.output.print_with(|printer| {
            let markers = self.config.policy()?.markers;
            let mut selected = self.selection.parse(&self.connection, &markers)?;
            if self.restart {
                selected.ensure_safe_to_restart(&self.connection)?;
            }
            self.connection
                .with(async |session| self.wait(&session, &markers, selected, printer).await)
        })
    }

    async fn wait(
        &self,
        session: &Session,
        markers: &Markers,
        selected: Selected,
        printer: &mut dyn Printer,
    ) -> Result<Found> {
        let cluster = &session.cluster;
        let deadline: Deadline = self.timeout.start();
        let (targets, gaps) = deadline.bound(cluster, selected.resolve(session)).await?;
        let mut waiter = Waiter::find(cluster, markers, &targets, deadline).await?;
        if self.restart {
            waiter.restart_with(RestartOptions::as_kubectl())?;
        }
        if self.strict {
            waiter.be_strict();
        }

        let mut report = Report::new(printer);
        for remark in gaps.remarks() {
            report.tell(News::Remark(remark));
        }
        if let Err(error) = waiter.run(|news| report.tell(news)).await {
            return Err(with_restarts(error, &waiter.restart_progress()));
        }
        self.judge(report.finish()?, gaps)
    }

    /// What was left out comes last, so that it hides no result.
    fn judge(&self, found: Found, gaps: Gaps) -> Result<Found> {
        let found = found.despite(gaps.unreadable)?;
        if self.strict && found == Found::AllWell && !gaps.unchecked.is_empty() {
            let unchecked = count(gaps.unchecked.len(), "workload");
            bail!("--strict: {unchecked} could not be checked");
        }
        Ok(found)
    }
}

fn with_restarts(error: Error, progress: &RestartProgress) -> Error {
    if progress.has_written() {
        anyhow!("{error:#}. {progress}")
    } else {
        error
    }
}
