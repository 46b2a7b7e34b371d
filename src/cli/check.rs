//! `rollout-guard check`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::output::{Entry, FileOutput};
use super::settings::Settings;
use crate::engine::check::judge_files;

/// Judge saved AdmissionReviews offline, as `enforce` would
#[derive(Args)]
pub struct CheckArgs {
    /// JSON, JSON lines or YAML, with one review or many. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    output: FileOutput,
}

impl CheckArgs {
    pub fn run(self) -> ExitCode {
        self.output.format.run(|printer| {
            let policy = self.settings.policy()?;
            Ok(judge_files(&self.files, &policy, &mut |finding, origin| {
                let mut entry = Entry::of_finding(finding).found_at(Some(origin.clone()));
                entry.subject += &format!(" in {}", origin.file);
                printer.result(&entry)
            }))
        })
    }
}
