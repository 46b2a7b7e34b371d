//! `rollout-guard restart`

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Error, Result, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::connection::ClusterFlags;
use super::durations::Durations;
use super::interruption::on_signal;
use super::output::{Entry, LiveOutput, Printer, ResultOutput, remark};
use super::proof::{Proof, ProofFlags};
use super::selection::Selection;
use super::settings::ConfigFile;
use crate::engine::follow::FollowOptions;
use crate::engine::restart::{Exclusion, Restart, RestartScope};
use crate::engine::{Report, Since};
use crate::history::restart::{Means, Method, RunOptions};
use crate::workload::markers::RESTART_MANAGER;
use crate::workload::sources::{Source, SourceKind};

const PARALLEL_WITH_NO_SOURCE: NonZeroUsize = NonZeroUsize::new(4).unwrap();

/// Restart workloads, or the readers of a Secret or ConfigMap, and prove that every pod was replaced
///
/// `secret/NAME` or `configmap/NAME` stands for every workload that `stale` lists for it. Names, -l or -f beside it,
/// or beside --stale, narrow that down.
#[derive(Args)]
pub struct RestartArgs {
    #[command(flatten)]
    selection: Selection,
    /// Restart whatever `stale` with no source would list, whichever source it reads
    #[arg(long, group = "which", conflicts_with = "since")]
    stale: bool,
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
    /// How many workloads to restart at once. With a source and a higher number, a wrong value can harm several
    /// [default: 1 with a source or --stale, otherwise 4]
    #[arg(long, value_name = "N")]
    parallel: Option<NonZeroUsize>,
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
    durations: Durations,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    output: ResultOutput,
    #[command(flatten)]
    connection: ClusterFlags,
}

impl RestartArgs {
    pub fn run(mut self) -> ExitCode {
        let source_words = self.selection.take_words(names_a_source);
        let (format, reads_standard_input) =
            (self.output.format, self.selection.reads_standard_input());
        self.proof
            .run_command(format, reads_standard_input, |printer, proof| {
                let sources: Result<_, _> = source_words.iter().map(|it| it.parse()).collect();
                let report = self.restart(sources.map_err(Error::msg)?, printer, proof)?;
                // The other formats are for programs, and whoever reads the log needs these lines too.
                if !format.is_text() {
                    report.summary.iter().for_each(|line| remark(line));
                }
                Ok(report)
            })
    }

    fn restart(
        &self,
        sources: Vec<Source>,
        printer: &mut dyn Printer,
        proof: &mut Proof,
    ) -> Result<Report<Entry>> {
        ensure!(
            !self.stale || sources.is_empty(),
            "give a source or --stale, not both"
        );
        let markers = self.config.policy()?.markers;
        let mut selected = self.selection.parse(&self.connection, &markers)?;
        selected.ensure_safe_to_restart(self.connection.namespace.as_deref())?;
        let mut follow = FollowOptions::new(self.durations.timeout());
        follow.field_manager.clone_from(&self.field_manager);
        if !self.dry_run {
            follow.ensure_time_to_prove()?;
        }
        self.connection.with(async |session| {
            let (cluster, names_workloads) = (&session.cluster, !selected.is_empty());
            let look_up = async {
                proof.note_cluster(cluster).await;
                let since = Since::in_cluster(self.since, cluster).await?;
                Ok((selected.resolve(&session).await?, since))
            };
            let ((targets, left_out), since) = follow.deadline.bound(cluster, look_up).await?;
            for gap in left_out.remarks() {
                remark(&format!("rollout-guard: {gap}"));
            }
            follow.interruption = on_signal()?;
            let restart = Restart {
                session: &session,
                markers: &markers,
                options: self.options(self.stale || !sources.is_empty()),
                scope: RestartScope {
                    sources,
                    is_a_sweep: self.stale,
                    named: names_workloads.then_some(targets),
                    exclusions: self.exclude.clone(),
                    since,
                    since_is_a_duration: matches!(self.since, Some(Since::Ago(_))),
                    old_value: proof.old_value.as_ref(),
                },
                follow,
            };
            let mut output = LiveOutput::new(printer);
            let (receipt, on_progress) = (proof.receipt.as_mut(), &mut |it| output.show(it));
            let report = restart
                .run_and_prove(self.dry_run, &left_out.unchecked, receipt, on_progress)
                .await?;
            output.finish()?;
            Ok(report)
        })
    }

    fn options(&self, has_a_source: bool) -> RunOptions {
        RunOptions {
            means: Means {
                method: if self.evict {
                    Method::Eviction
                } else {
                    Method::Marker
                },
                allows_downtime: self.allow_downtime,
            },
            parallel: match self.parallel {
                Some(parallel) => parallel,
                None if has_a_source => NonZeroUsize::MIN,
                None => PARALLEL_WITH_NO_SOURCE,
            },
            keeps_going: self.keep_going,
            ..RunOptions::all_at_once(self.durations.settle)
        }
    }
}

fn names_a_source(word: &str) -> bool {
    let (kind, _name) = word.split_once('/').unwrap_or_default();
    SourceKind::from_word(kind).is_some()
}
