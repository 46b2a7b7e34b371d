//! `rollout-guard diff`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::output::{Entry, FileOutput};
use super::settings::Settings;
use crate::engine::diff::Diff;

/// Judge the change between two versions of objects, as `enforce` would
///
/// A manifest is judged against a stored object as a client-side apply would leave that object.
/// It also runs as `KUBECTL_EXTERNAL_DIFF="rollout-guard diff" kubectl diff -f manifests/`.
#[derive(Args)]
pub struct DiffArgs {
    /// A file or a folder. `-` is standard input
    old: PathBuf,
    /// The same, with the objects as they are after the change
    new: PathBuf,
    /// The field manager that makes the change, for its fix and its exemptions
    #[arg(long, value_name = "NAME")]
    field_manager: Option<String>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    output: FileOutput,
}

impl DiffArgs {
    pub fn run(self) -> ExitCode {
        self.output.format.run(|_| {
            let diff = Diff {
                old: &self.old,
                new: &self.new,
                field_manager: self.field_manager.as_deref(),
                policy: &self.settings.policy()?,
            };
            Ok(diff
                .run()?
                .map(|it| Entry::of_finding(&it.result).found_at(it.origin)))
        })
    }
}
