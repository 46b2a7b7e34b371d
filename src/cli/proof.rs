//! The flags with which `stale` and `restart` prove a rotation: the old value to look for, and the receipt to write.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::output::{Entry, Format, Printer, remark};
use crate::cluster::Cluster;
use crate::engine::{Receipt, Report};
use crate::input::read_old_value;
use crate::workload::sources::OldValue;
use crate::workload::text::{json_line, shell_word};

const OLD_VALUE: &str = "--old-value";

#[derive(Args)]
pub struct ProofFlags {
    /// Also find the Secrets, ConfigMaps and pods that still contain the value in this file. `-` is standard input
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    old_value: Option<PathBuf>,
    /// Write what was checked to this file, as JSON, also when the command fails
    #[arg(long, value_name = "FILE")]
    receipt: Option<PathBuf>,
}

/// What a command gets from those flags.
pub struct Proof {
    pub old_value: Option<OldValue>,
    pub receipt: Option<Receipt>,
}

impl Proof {
    pub async fn note_cluster(&mut self, cluster: &Cluster) {
        if let Some(receipt) = &mut self.receipt {
            receipt.note_cluster(cluster).await;
        }
    }
}

impl ProofFlags {
    /// Runs a command as [`Format::run`] does, and then writes its receipt.
    pub fn run_command(
        &self,
        format: &Format,
        reads_standard_input: bool,
        command: impl FnOnce(&mut dyn Printer, &mut Proof) -> Result<Report<Entry>>,
    ) -> ExitCode {
        let mut proof = Proof {
            old_value: None,
            receipt: self.receipt.is_some().then(|| Receipt::new(command_line())),
        };
        let mut file = None;
        let report = format.run_to_report(|printer| {
            // Before anything else, so that no restart lacks its receipt and no earlier receipt passes for this one.
            file = self
                .receipt
                .as_deref()
                .map(|path| self.create(path))
                .transpose()?;
            ensure!(
                !reads_standard_input || self.old_value.as_ref().is_none_or(|path| path != "-"),
                "-f and {OLD_VALUE} cannot both read standard input"
            );
            proof.old_value = self.old_value.as_deref().map(read_old_value).transpose()?;
            command(printer, &mut proof)
        });
        if let (Some(mut receipt), Some(mut file)) = (proof.receipt, file) {
            receipt.conclude(&report);
            if let Err(error) = writeln!(file, "{}", json_line(&receipt)) {
                remark(&format!("rollout-guard: cannot write the receipt: {error}"));
                return Report::<Entry>::of_failure(error.into()).exit_code().into();
            }
        }
        report.exit_code().into()
    }

    fn create(&self, receipt: &Path) -> Result<File> {
        ensure!(
            receipt != "-",
            "--receipt needs a file: the results go to standard output"
        );
        let old_value = self
            .old_value
            .as_ref()
            .and_then(|it| it.canonicalize().ok());
        ensure!(
            old_value.is_none() || old_value != receipt.canonicalize().ok(),
            "--receipt would overwrite the file of {OLD_VALUE}"
        );
        File::create(receipt)
            .with_context(|| format!("cannot write the receipt {}", receipt.display()))
    }
}

/// Without the word after `--old-value`, since someone may have typed the value itself there.
fn command_line() -> String {
    let mut words = vec!["rollout-guard".to_owned()];
    let mut arguments = std::env::args_os().skip(1);
    while let Some(argument) = arguments.next() {
        let argument = argument.to_string_lossy();
        if !argument.starts_with(OLD_VALUE) {
            words.push(shell_word(&argument));
            continue;
        }
        if argument == OLD_VALUE {
            arguments.next();
        }
        words.push(format!("{OLD_VALUE} FILE"));
    }
    words.join(" ")
}
