//! `rollout-guard events`

mod filter;
mod follow;
mod logs;
mod summary;
mod tables;

use std::path::PathBuf;

use anyhow::{Error, Result};
use clap::Args;
use jiff::Timestamp;
use serde::Serialize;

use self::filter::{EventTarget, Filter, TargetKind};
use self::follow::Follower;
use self::summary::{GroupBy, summarise};
use super::connection::Connection;
use super::found::Found;
use super::input;
use super::output::{self, Output, Table};
use crate::cluster::Session;
use crate::engine::Since;
use crate::engine::findings::{self, FindingList, RecordedFinding};
use crate::workload::text::json_line;

/// Show the guard's findings, from the cluster's Events or from saved logs
///
/// It exits with 1 when one of them is a violation.
#[derive(Args)]
pub struct Events {
    /// Show only the findings about these workloads
    #[arg(value_name = "KIND/NAME")]
    targets: Vec<EventTarget>,
    /// Read the guard's saved output or the API server's audit log, plain or gzipped, in place of the cluster.
    /// `-` is standard input
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "follow")]
    from: Vec<PathBuf>,
    /// Show only what has happened since a time, such as 2026-03-02T09:00:00Z, or within a duration, such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<Since>,
    /// Keep showing new findings and repeats
    #[arg(short, long, visible_alias = "watch", short_alias = 'w')]
    follow: bool,
    /// One line for each offender, worst first: whom to fix before you enforce
    #[arg(long, conflicts_with = "follow")]
    summary: bool,
    /// What each line of the summary is about
    #[arg(long, value_name = "WHAT", default_value = "manager")]
    #[arg(requires = "summary", ignore_case = true)]
    by: GroupBy,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

impl Events {
    pub fn run(self) -> Result<Found> {
        if !self.from.is_empty() {
            return self.show_logs();
        }
        self.connection
            .with(async |session| self.show_events(&session).await)
    }

    fn filter<'a>(&'a self, namespace: Option<&'a str>, since: Option<Timestamp>) -> Filter<'a> {
        Filter {
            namespace,
            targets: &self.targets,
            since,
        }
    }

    /// A file that cannot be read does not cost the findings in the others.
    fn show_logs(&self) -> Result<Found> {
        let since = self.since.map(|it| it.counted_from(Timestamp::now()));
        let filter = self.filter(self.connection.given_namespace(), since.transpose()?);
        let (records, failures) = logs::read(&self.from, &filter);
        self.show(&records)?;
        if records.is_empty() && failures.is_empty() {
            let (nothing, files) = (filter.nothing_found(), input::names(&self.from));
            self.say(&format!("{nothing}, according to {files}."))?;
        }
        judge(&records).despite(failures.into_iter().map(Error::msg).collect())
    }

    async fn show_events(&self, session: &Session) -> Result<Found> {
        let since = Since::in_cluster(self.since, &session.cluster).await?;
        let filter = self.filter(session.scope(), since);
        let FindingList {
            mut records,
            unreadable,
        } = findings::list(&session.cluster, session.scope()).await?;
        if records.is_empty() {
            session.cluster.ensure_namespace(session.scope()).await?;
        }
        self.ensure_targets_exist(session, &records).await?;
        if self.follow {
            return self.keep_showing(session, &filter).await;
        }
        records.retain(|record| filter.keeps(&record.finding.workload, record.last_seen));
        self.show(&records)?;
        if records.is_empty() && unreadable.is_empty() {
            let nothing = filter.nothing_found();
            self.say(&format!(
                "{nothing}. Events expire, by default after an hour."
            ))?;
        }
        judge(&records).despite(unreadable.into_iter().map(Into::into).collect())
    }

    /// A mistyped name has no findings, which would pass for good news.
    async fn ensure_targets_exist(
        &self,
        session: &Session,
        records: &[RecordedFinding],
    ) -> Result<()> {
        let Some(namespace) = session.scope() else {
            return Ok(());
        };
        for target in &self.targets {
            let TargetKind::Known(kind) = target.kind else {
                continue;
            };
            if records
                .iter()
                .any(|record| target.names(&record.finding.workload))
            {
                continue;
            }
            // Any other error is passed over, because `events` needs no right on workloads.
            if let Err(error) = session
                .cluster
                .get_json(kind, Some(namespace), &target.name)
                .await
                && error.is_not_found()
            {
                return Err(error.into());
            }
        }
        Ok(())
    }

    async fn keep_showing(&self, session: &Session, filter: &Filter<'_>) -> Result<Found> {
        let mut follower = Follower::new(&session.cluster, session.scope());
        let mut table = tables::findings_table();
        let mut found = Found::AllWell;
        while !output::reader_left() {
            let mut records = follower.next().await?;
            records.retain(|record| filter.keeps(&record.finding.workload, record.last_seen));
            self.show_findings(&mut table, &records)?;
            found = found.max(judge(&records));
        }
        Ok(found)
    }

    fn show(&self, records: &[RecordedFinding]) -> Result<()> {
        if !self.summary {
            return self.show_findings(&mut tables::findings_table(), records);
        }
        let summaries = summarise(records, self.by);
        if self.output.is_json() {
            return print_json(&summaries);
        }
        tables::print_summaries(&summaries, self.by)
    }

    fn show_findings(&self, table: &mut Table, records: &[RecordedFinding]) -> Result<()> {
        if self.output.is_json() {
            return print_json(records);
        }
        table.print(records.iter().map(tables::finding_row))
    }

    /// A line for people, which JSON leaves out.
    fn say(&self, text: &str) -> Result<()> {
        self.output.print_with(|printer| printer.summary(text))
    }
}

fn print_json(lines: &[impl Serialize]) -> Result<()> {
    for line in lines {
        output::print(json_line(line))?;
    }
    Ok(())
}

fn judge(records: &[RecordedFinding]) -> Found {
    Found::problem_if(records.iter().any(|record| record.finding.violation))
}
