//! `rollout-guard restart`

mod by_template;
mod evict;
mod interruption;
mod live_workload;
mod notice;
mod rights;
mod run;
mod undone;
mod wanted;

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use jiff::Timestamp;

use self::interruption::unless_interrupted;
use self::run::Run;
use self::wanted::{Request, Wanted};
use super::connection::Connection;
use super::found::Found;
use super::output::{Printer, ResultOutput, remark};
use super::selection::Selection;
use super::settings::ConfigFile;
use super::stale::survey::Survey;
use super::wait::{Deadline, Timeout};
use crate::cluster::Session;
use crate::engine::Since;
use crate::workload::markers::{Markers, RESTART_MANAGER};
use crate::workload::sources::Source;
use crate::workload::text::some_names;

/// Restart workloads, or the readers of a Secret or ConfigMap, and prove that every pod was replaced
///
/// `secret/NAME` or `configmap/NAME` stands for every workload that `stale` lists for it.
#[derive(Args)]
pub struct Restart {
    #[command(flatten)]
    selection: Selection,
    /// Only where a pod started before this time, such as 2026-03-02T09:00:00Z or 2h
    #[arg(long, value_name = "TIME")]
    since: Option<Since>,
    /// Evict the pods one at a time, and write nothing that an operator could undo
    #[arg(long)]
    evict: bool,
    /// Evict even a workload's only ready pod
    #[arg(long, requires = "evict")]
    allow_downtime: bool,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How many workloads to restart at once
    #[arg(long, value_name = "N", default_value = "4")]
    parallel: NonZeroUsize,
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
    timeout: Timeout,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    output: ResultOutput,
    #[command(flatten)]
    connection: Connection,
}

impl Restart {
    pub fn run(mut self) -> Result<Found> {
        let source_words = self.selection.take_words(wanted::names_a_source);
        self.output.print_with(|printer| {
            let markers = self.config.policy()?.markers;
            let selected = self.selection.parse(&self.connection, &markers)?;
            let request = Request::parse(&source_words, selected, &self.connection)?;
            let deadline = self.timeout.start();
            ensure!(
                deadline != Deadline::LookOnce || self.dry_run,
                "a restart takes time to prove: give a --timeout other than 0"
            );
            self.connection.with(async |session| {
                self.restart(&session, &markers, request, deadline, printer)
                    .await
            })
        })
    }

    async fn restart(
        &self,
        session: &Session,
        markers: &Markers,
        request: Request,
        deadline: Deadline,
        printer: &mut dyn Printer,
    ) -> Result<Found> {
        let cluster = &session.cluster;
        let since = Since::in_cluster(self.since, cluster).await?;
        let look_up = Wanted::find(session, request, since);
        let wanted = deadline.bound(cluster, look_up).await?;
        for gap in wanted.gaps.remarks() {
            remark(&format!("rollout-guard: {gap}"));
        }
        let run = Run {
            cluster,
            markers,
            deadline,
            parallel: self.parallel,
            is_dry: self.dry_run,
        };
        let found = if self.evict {
            evict::restart(run, &wanted, self.allow_downtime, printer).await?
        } else {
            by_template::restart(run, &wanted, &self.field_manager, printer).await?
        };
        let found = found.max(Found::problem_if(!wanted.gaps.unchecked.is_empty()));
        if self.dry_run {
            printer.summary("This was a dry run: nothing was written.")?;
        } else if found == Found::AllWell && !wanted.sources.is_empty() {
            return unless_interrupted(self.confirm(session, &wanted.sources, since, printer))
                .await;
        }
        Ok(found)
    }

    /// A source may have been written again meanwhile, so only a new survey is proof.
    async fn confirm(
        &self,
        session: &Session,
        sources: &[Source],
        since: Option<Timestamp>,
        printer: &mut dyn Printer,
    ) -> Result<Found> {
        let survey = Survey::take(session, sources, since).await?;
        survey.ensure_complete()?;
        let stale: Vec<_> = survey
            .stale_pods()
            .map(|pod| &*pod.reference.name)
            .collect();
        if stale.is_empty() {
            printer.summary(&survey.summary(0))?;
            return Ok(Found::AllWell);
        }
        remark(&format!(
            "rollout-guard: some pods are stale even so, as when a source is written during the restart: {}",
            some_names(&stale)
        ));
        Ok(Found::Problem)
    }
}
