//! `rollout-guard events`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use serde::Serialize;

use super::connection::ClusterFlags;
use super::output::finding_tables::{finding_row, findings_table, print_summaries};
use super::output::{self, Entry, LiveOutput, Output, Printer};
use crate::cluster::Session;
use crate::engine::findings::summary::{GroupBy, summarise};
use crate::engine::findings::{self, EventTarget, Filter, FindingWatch, RecordedFinding};
use crate::engine::{Report, Since};
use crate::workload::text::json_line;

/// Show the guard's findings, from the cluster's Events or from saved logs
///
/// It exits with 1 when one of them is a violation.
#[derive(Args)]
pub struct EventsArgs {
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
    by: By,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ClusterFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    /// The offender: its field manager and its user
    Manager,
    Namespace,
    Workload,
}

impl EventsArgs {
    pub fn run(self) -> ExitCode {
        self.output.format.run(|printer| {
            if self.from.is_empty() {
                return self
                    .connection
                    .with(async |session| self.show_events(&session, printer).await);
            }
            let since = self.since.map(|it| it.counted_from(Timestamp::now()));
            let filter = self.filter(self.connection.given_namespace(), since.transpose()?);
            self.show(findings::report_on_logs(&self.from, &filter))
        })
    }

    fn filter<'a>(&'a self, namespace: Option<&'a str>, since: Option<Timestamp>) -> Filter<'a> {
        Filter {
            namespace,
            targets: &self.targets,
            since,
        }
    }

    async fn show_events(
        &self,
        session: &Session,
        printer: &mut dyn Printer,
    ) -> Result<Report<Entry>> {
        let since = Since::in_cluster(self.since, &session.cluster).await?;
        let filter = self.filter(session.scope(), since);
        let listed = findings::report_on_events(&session.cluster, &filter).await?;
        if !self.follow {
            return self.show(listed);
        }
        let mut watch = FindingWatch::new(&session.cluster, session.scope());
        let (mut live, mut table) = (LiveOutput::new(printer), findings_table());
        let mut report = Report::default();
        while !output::reader_left() {
            let mut records = watch.next(&mut |progress| live.show(progress)).await?;
            records.retain(|record| filter.keeps(&record.finding.workload, record.last_seen));
            report.has_a_problem |= records.iter().any(|record| record.finding.violation);
            if self.output.format.is_json() {
                print_json(&records)?;
            } else {
                table.print(records.iter().map(finding_row))?;
            }
        }
        Ok(report)
    }

    /// Prints the findings as a table or as JSON, and gives the rest of the report.
    fn show(&self, mut report: Report<RecordedFinding>) -> Result<Report<Entry>> {
        let records = std::mem::take(&mut report.results);
        let by = match self.by {
            By::Manager => GroupBy::Manager,
            By::Namespace => GroupBy::Namespace,
            By::Workload => GroupBy::Workload,
        };
        match (self.summary, self.output.format.is_json()) {
            (false, false) => findings_table().print(records.iter().map(finding_row))?,
            (false, true) => print_json(&records)?,
            (true, false) => print_summaries(&summarise(&records, by), by)?,
            (true, true) => print_json(&summarise(&records, by))?,
        }
        Ok(report.map(|record| Entry::of_finding(&record.finding)))
    }
}

fn print_json(lines: &[impl Serialize]) -> Result<()> {
    for line in lines {
        output::print(json_line(line))?;
    }
    Ok(())
}
