//! `rollout-guard wait`

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::connection::ClusterFlags;
use super::durations::{Timeout, duration};
use super::interruption::unless_interrupted;
use super::output::{Entry, LiveOutput, Printer, ResultOutput, remark};
use super::selection::Selection;
use super::settings::ConfigFile;
use crate::cluster::Session;
use crate::engine::follow::{FollowOptions, wait_for};
use crate::engine::restart::{Restart, RestartOptions, RestartScope};
use crate::engine::selection::Selected;
use crate::engine::{Report, Tell};
use crate::history::restart::{Method, Schedule};
use crate::workload::Target;
use crate::workload::markers::{Markers, RESTART_MANAGER};

/// Succeed only when a rollout has really replaced every pod
#[derive(Args)]
pub struct WaitArgs {
    #[command(flatten)]
    selection: Selection,
    /// Restart first, and check that every pod is replaced
    #[arg(long)]
    restart: bool,
    /// Also fail on a violation during the wait, and on a workload that cannot be checked
    #[arg(long)]
    strict: bool,
    /// How long new pods have to stay ready, with no container ending. It is outside --timeout
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = duration)]
    settle: Duration,
    #[command(flatten)]
    timeout: Timeout,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    output: ResultOutput,
    #[command(flatten)]
    connection: ClusterFlags,
}

impl WaitArgs {
    pub fn run(self) -> ExitCode {
        self.output.format.run(|printer| {
            let markers = self.config.policy()?.markers;
            let mut selected = self.selection.parse(&self.connection, &markers)?;
            if self.restart {
                selected.ensure_safe_to_restart(self.connection.namespace.as_deref())?;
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
    ) -> Result<Report<Entry>> {
        let cluster = &session.cluster;
        let options = FollowOptions {
            deadline: self.timeout.start(),
            settle: self.settle,
            is_strict: self.strict,
        };
        let (targets, left_out) = options
            .deadline
            .bound(cluster, selected.resolve(session))
            .await?;
        for text in left_out.remarks() {
            remark(&text);
        }
        let mut output = LiveOutput::new(printer);
        let tell = &mut |progress| output.tell(progress);
        if self.restart {
            restart_all(session, markers, targets, options, tell).await?;
        } else {
            wait_for(cluster, markers, &targets, options, tell).await?;
        }
        let strict_gaps = left_out.strict_gaps(output.in_doubt);
        let mut report = output.finish()?;
        report.gaps = left_out.unreadable;
        if self.strict {
            report.gaps.extend(strict_gaps);
        }
        Ok(report)
    }
}

/// All at once, under the field manager of `kubectl rollout restart`.
async fn restart_all(
    session: &Session,
    markers: &Markers,
    targets: Vec<Target>,
    follow: FollowOptions,
    tell: &mut Tell<'_>,
) -> Result<()> {
    let scope = RestartScope {
        named: Some(targets),
        ..RestartScope::default()
    };
    let options = RestartOptions {
        method: Method::Marker,
        allows_downtime: false,
        field_manager: RESTART_MANAGER.to_owned(),
        schedule: Schedule {
            parallel: NonZeroUsize::MAX,
            keeps_going: true,
        },
        is_dry_run: false,
        follow,
    };
    let mut restart = Restart::plan(session, markers, &scope, options, tell).await?;
    let outcome = unless_interrupted(restart.run(tell)).await;
    restart.finish(outcome, tell).await?;
    Ok(())
}
