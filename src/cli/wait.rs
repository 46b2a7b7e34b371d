//! `rollout-guard wait`

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use clap::Args;

use super::connection::Connection;
use super::durations::{Timeout, duration};
use super::found::Found;
use super::interruption::unless_interrupted;
use super::output::{LiveOutput, Printer, ResultOutput, remark};
use super::selection::{Gaps, Selected, Selection};
use super::settings::ConfigFile;
use crate::cluster::Session;
use crate::engine::follow::{FollowOptions, wait_for};
use crate::engine::restart::{Restart, RestartOptions, RestartScope};
use crate::engine::{Progress, Tell};
use crate::history::restart::{Method, Schedule};
use crate::workload::Target;
use crate::workload::markers::{Markers, RESTART_MANAGER};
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
        let options = FollowOptions {
            deadline: self.timeout.start(),
            settle: self.settle,
            is_strict: self.strict,
        };
        let (targets, gaps) = options
            .deadline
            .bound(cluster, selected.resolve(session))
            .await?;
        for gap in gaps.remarks() {
            remark(&gap);
        }
        let mut output = LiveOutput::new(printer);
        let mut in_doubt = 0;
        let tell = &mut |progress| {
            if matches!(&progress, Progress::Result(result) if result.is_in_doubt) {
                in_doubt += 1;
            }
            output.tell(progress);
        };
        if self.restart {
            restart_all(session, markers, targets, options, tell).await?;
        } else {
            wait_for(cluster, markers, &targets, options, tell).await?;
        }
        let found = Found::problem_if(output.finish()?);
        // What was left out comes last, so that it hides no result.
        found.despite_in(self.errors_for(gaps, in_doubt), printer)
    }

    /// `in_doubt` workloads are done unless they have lost a restart, which cannot be told.
    fn errors_for(&self, gaps: Gaps, in_doubt: usize) -> Vec<Error> {
        let mut errors = gaps.unreadable;
        if !self.strict {
            return errors;
        }
        let unchecked = gaps.unchecked.len() + in_doubt;
        if unchecked > 0 {
            let unchecked = count(unchecked, "workload");
            errors.push(anyhow!("--strict: {unchecked} could not be checked"));
        }
        let unsearched = gaps.unsearched.iter();
        errors.extend(unsearched.map(|gap| anyhow!("--strict: could not check {gap}")));
        errors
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
