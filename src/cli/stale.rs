//! `rollout-guard stale`

use std::process::ExitCode;

use clap::Args;
use jiff::Timestamp;

use super::connection::ClusterFlags;
use super::interruption::on_signal;
use super::output::{Entry, LiveOutput, ResultOutput, Tone};
use super::proof::ProofFlags;
use crate::engine::Since;
use crate::engine::survey::{self, Question};
use crate::history::checks::Severity;
use crate::history::stale::StaleWorkload;
use crate::workload::sources::Source;
use crate::workload::text::some_names;

/// List the pods that may hold an old value of a Secret or ConfigMap
///
/// It keeps and prints none of a Secret's data. It exits with 1 when a pod is stale.
#[derive(Args)]
pub struct StaleArgs {
    /// Such as secret/db or configmap/app [default: every Secret and ConfigMap that a pod reads]
    #[arg(value_name = "SOURCE")]
    sources: Vec<Source>,
    /// Take whatever was read before this time as old, such as 2026-03-02T09:00:00Z or 2h. With no source, list every
    /// pod that started before it
    #[arg(long, value_name = "TIME")]
    since: Option<Since>,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    output: ResultOutput,
    #[command(flatten)]
    connection: ClusterFlags,
}

impl StaleArgs {
    pub fn run(self) -> ExitCode {
        self.proof
            .run_command(self.output.format, false, |printer, proof| {
                let survey = self.connection.with(async |session| {
                    let mut output = LiveOutput::new(printer);
                    let work = async {
                        proof.note_cluster(&session.cluster).await;
                        let question = Question {
                            sources: &self.sources,
                            since: Since::in_cluster(self.since, &session.cluster).await?,
                            old_value: proof.old_value.as_ref(),
                            needs_all_owners: proof.receipt.is_some(),
                            needs_fixes: true,
                        };
                        survey::take(&session, &question, &mut |it| output.show(it)).await
                    };
                    on_signal()?.may_end(work).await
                })?;
                if let Some(receipt) = &mut proof.receipt {
                    receipt.checked = survey.checked();
                }
                let since = survey.evidence.since;
                Ok(survey.report().map(|line| entry(&line, since)))
            })
    }
}

fn entry(line: &StaleWorkload, since: Option<Timestamp>) -> Entry {
    let (tone, fix) = match line.severity {
        Severity::Problem => (Tone::Bad, line.fix(since)),
        Severity::Info => (Tone::Neutral, None),
    };
    let mut entry = Entry::new(line, tone, line.severity.into(), &line.workload)
        .by_rule("stale-pods")
        .line(&line.message);
    if !line.pods.is_empty() {
        entry = entry.line(format!("Pods: {}", some_names(&line.pods)));
    }
    entry.fix(fix.as_deref())
}
