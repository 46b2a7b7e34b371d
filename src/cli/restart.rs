//! `rollout-guard restart`

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use jiff::Timestamp;

use super::connection::ClusterFlags;
use super::durations::{Timeout, duration};
use super::interruption::unless_interrupted;
use super::output::{Entry, LiveOutput, Printer, RestartSummary, ResultOutput, remark};
use super::proof::ProofFlags;
use super::selection::Selection;
use super::settings::ConfigFile;
use crate::cluster::Session;
use crate::engine::follow::FollowOptions;
use crate::engine::restart::{Exclusion, Restart, RestartOptions, RestartScope, StillStale};
use crate::engine::selection::{LeftOut, Selected};
use crate::engine::{Progress, Receipt, Report, Since};
use crate::history::Ending;
use crate::history::restart::{Method, Schedule};
use crate::workload::markers::{Markers, RESTART_MANAGER};
use crate::workload::sources::{Source, SourceKind};

/// Restart workloads, or the readers of a Secret or ConfigMap, and prove that every pod was replaced
///
/// `secret/NAME` or `configmap/NAME` stands for every workload that `stale` lists for it. Names, -l or -f beside it
/// narrow that down.
#[derive(Args)]
pub struct RestartArgs {
    #[command(flatten)]
    selection: Selection,
    /// Leave this workload out
    #[arg(long, value_name = "KIND/NAME", value_delimiter = ',')]
    exclude: Vec<Exclusion>,
    /// Only where a pod started before this time, such as 2026-03-02T09:00:00Z or 2h
    #[arg(long, value_name = "TIME", overrides_with = "since")]
    since: Option<Since>,
    /// Evict the pods one at a time, and write nothing that an operator could undo
    #[arg(long)]
    evict: bool,
    /// Go on even where a workload would have no ready pod for a while
    #[arg(long)]
    allow_downtime: bool,
    /// Print the plan, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How many workloads to restart at once
    #[arg(long, value_name = "N", default_value = "4")]
    parallel: NonZeroUsize,
    /// How long new pods have to stay ready, with no container ending. It is outside --timeout
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    settle: Duration,
    /// Restart the other workloads even if the new pods of one fail
    #[arg(long)]
    keep_going: bool,
    /// The field manager that writes the restart marker
    #[arg(
        long,
        value_name = "NAME",
        default_value = RESTART_MANAGER,
        value_parser = NonEmptyStringValueParser::new(),
        conflicts_with = "evict"
    )]
    field_manager: String,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    timeout: Timeout,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    output: ResultOutput,
    #[command(flatten)]
    connection: ClusterFlags,
}

/// What a run is about, once its arguments have been looked up.
struct RestartRun<'a> {
    session: &'a Session,
    markers: &'a Markers,
    scope: &'a RestartScope<'a>,
    left_out: &'a LeftOut,
}

impl RestartArgs {
    pub fn run(mut self) -> ExitCode {
        let source_words = self.selection.take_words(names_a_source);
        let (format, reads_standard_input) =
            (self.output.format, self.selection.reads_standard_input());
        self.proof
            .run_command(format, reads_standard_input, |printer, proof| {
                let markers = self.config.policy()?.markers;
                let sources: Result<Vec<Source>, _> =
                    source_words.iter().map(|it| it.parse()).collect();
                let sources = sources.map_err(Error::msg)?;
                let mut selected = self.selection.parse(&self.connection, &markers)?;
                selected.ensure_safe_to_restart(self.connection.namespace.as_deref())?;
                let options = self.options();
                options.ensure_time_to_prove()?;
                self.connection.with(async |session| {
                    let look_up = async {
                        proof.note_cluster(&session.cluster).await;
                        self.scope(&session, sources, selected).await
                    };
                    let (scope, left_out) = options
                        .follow
                        .deadline
                        .bound(&session.cluster, look_up)
                        .await?;
                    let scope = RestartScope {
                        old_value: proof.old_value.as_ref(),
                        ..scope
                    };
                    let run = RestartRun {
                        session: &session,
                        markers: &markers,
                        scope: &scope,
                        left_out: &left_out,
                    };
                    self.restart(run, options, printer, proof.receipt.as_mut())
                        .await
                })
            })
    }

    fn options(&self) -> RestartOptions {
        RestartOptions {
            method: if self.evict {
                Method::Eviction
            } else {
                Method::Marker
            },
            allows_downtime: self.allow_downtime,
            field_manager: self.field_manager.clone(),
            schedule: Schedule {
                parallel: self.parallel,
                keeps_going: self.keep_going,
            },
            is_dry_run: self.dry_run,
            follow: FollowOptions {
                deadline: self.timeout.start(),
                settle: self.settle,
                is_strict: false,
            },
        }
    }

    async fn scope(
        &self,
        session: &Session,
        sources: Vec<Source>,
        selected: Selected,
    ) -> Result<(RestartScope<'static>, LeftOut)> {
        let names_workloads = !selected.is_empty();
        let (targets, left_out) = selected.resolve(session).await?;
        for gap in left_out.remarks() {
            remark(&format!("rollout-guard: {gap}"));
        }
        let scope = RestartScope {
            sources,
            named: names_workloads.then_some(targets),
            exclusions: self.exclude.clone(),
            since: Since::in_cluster(self.since, &session.cluster).await?,
            old_value: None,
        };
        Ok((scope, left_out))
    }

    async fn restart(
        &self,
        run: RestartRun<'_>,
        options: RestartOptions,
        printer: &mut dyn Printer,
        mut receipt: Option<&mut Receipt>,
    ) -> Result<Report<Entry>> {
        let RestartRun {
            session,
            markers,
            scope,
            left_out,
        } = run;
        let mut output = LiveOutput::new(printer);
        let tell = &mut |progress| output.tell(progress);
        let planning = Restart::plan(session, markers, scope, options, tell);
        let mut restart = unless_interrupted(planning).await?;

        if let Some(receipt) = &mut receipt {
            receipt.checked = std::mem::take(&mut restart.checked);
            receipt.excluded.clone_from(&restart.excluded);
        }

        let began = restart.began();
        let how_to_go_on = self.how_to_go_on(scope, began);
        let tell = &mut |progress| output.tell(with_hint(progress, &how_to_go_on));
        let outcome = unless_interrupted(restart.run(tell)).await;
        let outcome = restart.finish(outcome, tell).await;
        let outcome = outcome.map_err(|error| anyhow!("{error:#} {how_to_go_on}"))?;

        let (mut still_stale, mut gaps) = (None, Vec::new());
        if !scope.sources.is_empty() {
            match unless_interrupted(StillStale::find(session, scope, tell)).await {
                // Its pods are still stale, as they should be. But it has the gaps that a real run would have.
                Ok(found) if self.dry_run => gaps = found.gaps,
                Ok(found) => still_stale = Some(found),
                Err(error) => gaps.push(error),
            }
        }
        match (receipt, &mut still_stale) {
            (Some(receipt), Some(found)) => receipt.checked = std::mem::take(&mut found.checked),
            (Some(receipt), None) if scope.sources.is_empty() => {
                match unless_interrupted(scope.check_named(session, began, tell)).await {
                    Ok(checked) => receipt.checked = checked,
                    Err(error) => gaps.push(error.context("cannot list the pods for the receipt")),
                }
            }
            _ => {}
        }
        let mut report = output.finish()?;
        report.has_a_problem |= !left_out.unchecked.is_empty()
            || still_stale
                .as_ref()
                .is_some_and(|it| !it.covered.is_empty());
        let summary = RestartSummary {
            outcome: &outcome,
            unchecked: &left_out.unchecked,
            still_stale: still_stale.as_ref(),
            is_dry_run: self.dry_run,
            how_to_go_on: &how_to_go_on,
        };
        report.summary = summary.lines();
        // The other formats are for programs, and whoever reads the log needs these lines too.
        if !self.output.format.is_text() {
            report.summary.iter().for_each(|line| remark(line));
        }
        report.gaps = gaps;
        if let Some(found) = still_stale {
            report.gaps.extend(found.gaps);
            report.remarks = found.remarks;
        }
        Ok(report)
    }

    /// How to continue without replacing a pod twice. A duration would count from a later time by then.
    fn how_to_go_on(&self, scope: &RestartScope, began: Timestamp) -> String {
        let since = match self.since {
            None if scope.sources.is_empty() => Some(began),
            Some(Since::Ago(_)) => scope.since,
            None | Some(Since::Time(_)) => None,
        };
        match since {
            Some(since) => format!("To go on, run the same command with --since {since}"),
            None => "To go on, run the same command again".to_owned(),
        }
    }
}

fn names_a_source(word: &str) -> bool {
    let (kind, _name) = word.split_once('/').unwrap_or_default();
    SourceKind::from_word(kind).is_some()
}

/// Only the command knows its own flags, and so how to go on after a timeout.
fn with_hint(mut progress: Progress, how_to_go_on: &str) -> Progress {
    if let Progress::Result(result) = &mut progress
        && result.result == Ending::Timeout
    {
        result.hint.get_or_insert_with(|| how_to_go_on.to_owned());
    }
    progress
}
