//! `rollout-guard scan`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::Args;

use super::connection::ClusterFlags;
use super::output::{Entry, FileOutput, LiveOutput, Tone};
use super::settings::ConfigFile;
use crate::engine::Located;
use crate::engine::scan::Scanner;
use crate::history::checks::{CheckResult, Severity};
use crate::workload::Target;

/// Find reverted restarts and other damage, with no webhook installed
#[derive(Args)]
pub struct ScanArgs {
    /// Only these workloads, such as deployment/web [default: all]
    #[arg(value_name = "KIND/NAME", conflicts_with = "all_namespaces")]
    workloads: Vec<Target>,
    /// Only the cluster's workloads with these labels
    #[arg(short = 'l', long, value_name = "LABELS", conflicts_with_all = ["workloads", "files"])]
    selector: Option<String>,
    /// Read manifests or a dump, or a folder of them, in place of the cluster:
    /// `kubectl get rs,controllerrevisions,deploy,ds,sts,pods -A -o yaml`. `-` is standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also write the results to a PolicyReport in each namespace that has any
    #[arg(long, conflicts_with = "files")]
    report: bool,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    output: FileOutput,
    #[command(flatten)]
    connection: ClusterFlags,
}

impl ScanArgs {
    pub fn run(self) -> ExitCode {
        self.output.format.run(|printer| {
            let scanner = Scanner {
                policy: &self.config.policy()?,
                targets: &self.workloads,
            };
            if !self.files.is_empty() {
                let report = scanner.scan_files(&self.files, self.connection.given_namespace())?;
                return Ok(report.map(entry));
            }
            let labels = self.selector.as_deref();
            ensure!(
                labels.is_none_or(|it| !it.trim().is_empty()),
                "the selector is empty"
            );
            self.connection.with(async |session| {
                let mut output = LiveOutput::new(printer);
                let on_progress = &mut |progress| output.show(progress);
                let report = scanner
                    .scan_cluster(&session, labels, self.report, on_progress)
                    .await?;
                Ok(report.map(entry))
            })
        })
    }
}

fn entry(Located { result, origin }: Located<CheckResult>) -> Entry {
    let tone = match result.severity {
        Severity::Problem => Tone::Bad,
        Severity::Info => Tone::Neutral,
    };
    Entry::new(&result, tone, result.severity.into(), &result.workload)
        .by_rule(result.check)
        .found_at(origin)
        .line(result.check)
        .line(&result.message)
}
