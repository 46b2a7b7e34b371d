//! `rollout-guard wait`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::connection::ClusterFlags;
use super::durations::Durations;
use super::interruption::on_signal;
use super::output::{Entry, LiveOutput, Printer, ResultOutput, remark};
use super::selection::Selection;
use super::settings::ConfigFile;
use crate::cluster::Session;
use crate::engine::Report;
use crate::engine::follow::{FollowOptions, wait_for};
use crate::engine::restart::{Restart, RestartScope};
use crate::engine::selection::Selected;
use crate::history::restart::RunOptions;
use crate::workload::markers::Markers;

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
    #[command(flatten)]
    durations: Durations,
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
        let mut options = FollowOptions::new(self.durations.timeout());
        options.is_strict = self.strict;
        let (targets, left_out) = options
            .deadline
            .bound(cluster, selected.resolve(session))
            .await?;
        for text in left_out.remarks() {
            remark(&text);
        }
        let mut output = LiveOutput::new(printer);
        let on_progress = &mut |progress| output.show(progress);
        if self.restart {
            options.ensure_time_to_prove()?;
            options.interruption = on_signal()?;
            let restart = Restart {
                session,
                markers,
                scope: RestartScope {
                    named: Some(targets),
                    ..RestartScope::default()
                },
                options: RunOptions::all_at_once(self.durations.settle),
                follow: options,
            };
            restart.drill(on_progress).await?;
        } else {
            wait_for(
                cluster,
                markers,
                &targets,
                self.durations.settle,
                &options,
                on_progress,
            )
            .await?;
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
