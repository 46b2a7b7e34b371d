//! `rollout-guard stale`

use std::process::ExitCode;

use clap::Args;
use jiff::Timestamp;

use super::connection::ClusterFlags;
use super::output::{Entry, LiveOutput, ResultOutput, Tone};
use crate::engine::Since;
use crate::engine::survey::Survey;
use crate::history::checks::Severity;
use crate::history::stale::StaleWorkload;
use crate::workload::sources::Source;
use crate::workload::text::some_names;

/// List the pods that started before a Secret or ConfigMap that they read was last written
///
/// It keeps and prints none of a Secret's data. It exits with 1 when a pod is stale.
#[derive(Args)]
pub struct StaleArgs {
    /// Such as secret/db or configmap/app [default: every Secret and ConfigMap that a pod reads]
    #[arg(value_name = "SOURCE")]
    sources: Vec<Source>,
    /// Compare with this time instead, such as 2026-03-02T09:00:00Z or 2h. With no source, list every pod that
    /// started before it
    #[arg(long, value_name = "TIME")]
    since: Option<Since>,
    #[command(flatten)]
    output: ResultOutput,
    #[command(flatten)]
    connection: ClusterFlags,
}

impl StaleArgs {
    pub fn run(self) -> ExitCode {
        self.output.format.run(|printer| {
            let survey = self.connection.with(async |session| {
                let since = Since::in_cluster(self.since, &session.cluster).await?;
                let mut output = LiveOutput::new(printer);
                Survey::take(&session, &self.sources, since, &mut |it| output.tell(it)).await
            })?;
            Ok(survey
                .report()
                .map(|line| entry(&line, survey.change.since)))
        })
    }
}

fn entry(line: &StaleWorkload, since: Option<Timestamp>) -> Entry {
    let (tone, fix) = match line.severity {
        Severity::Problem => (Tone::Bad, line.fix(since)),
        Severity::Info => (Tone::Neutral, None),
    };
    Entry::new(line, tone, line.severity.into(), line.workload)
        .by_rule("stale-pods")
        .line(&line.message)
        .line(format!("Pods: {}", some_names(&line.pods)))
        .fix(fix.as_deref())
}
