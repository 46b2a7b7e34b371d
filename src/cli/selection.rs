//! The workloads that a command's arguments, selector and files pick.

use std::path::PathBuf;

use anyhow::{Error, Result, ensure};
use clap::{ArgGroup, Args};

use super::connection::ClusterFlags;
use crate::engine::selection::{Manifests, Selected};
use crate::workload::Target;
use crate::workload::markers::Markers;
use crate::workload::{Kind, kinds};

#[derive(Args)]
#[command(group = ArgGroup::new("which").required(true).multiple(true))]
pub struct Selection {
    /// Such as deployment/web, ds/agent or sts/db. `KIND NAME...` works too, and `KIND` with -l
    #[arg(value_name = "KIND/NAME", group = "which")]
    workloads: Vec<String>,
    /// The workloads with these labels
    #[arg(
        short = 'l',
        long,
        value_name = "LABELS",
        group = "which",
        conflicts_with = "files"
    )]
    selector: Option<String>,
    /// The workloads in a manifest, or a folder of them. `-` is standard input
    #[arg(short, long = "filename", value_name = "FILE", group = "which")]
    files: Vec<PathBuf>,
}

impl Selection {
    /// Takes out the arguments that a command reads for itself, such as `secret/db`.
    pub fn take_words(&mut self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let wanted = self.workloads.extract_if(.., |word| is_wanted(word));
        wanted.collect()
    }

    pub fn reads_standard_input(&self) -> bool {
        self.files.iter().any(|path| path == "-")
    }

    pub fn parse(&self, connection: &ClusterFlags, markers: &Markers) -> Result<Selected> {
        let (kinds, targets) = self.parse_words().map_err(Error::msg)?;
        ensure!(
            targets.is_empty() || !connection.all_namespaces,
            "a workload that is named needs -n, not -A"
        );
        if let Some(labels) = &self.selector {
            ensure!(targets.is_empty(), "give names or a selector, not both");
            // An unset shell variable must not restart every workload.
            ensure!(!labels.trim().is_empty(), "the selector is empty");
            let labels = labels.clone();
            return Ok(Selected::Labelled { kinds, labels });
        }
        if self.files.is_empty() {
            return Ok(Selected::Named(targets));
        }
        let manifests = Manifests::read(&self.files, markers)?;
        Ok(Selected::InFiles { targets, manifests })
    }

    /// The kinds that the arguments name by themselves, and the workloads that they name.
    fn parse_words(&self) -> Result<(Vec<&'static Kind>, Vec<Target>), String> {
        let Some((first, names)) = self.workloads.split_first() else {
            return Ok((Vec::new(), Vec::new()));
        };
        let is_first_a_kind =
            !first.contains('/') && (self.selector.is_some() || !names.is_empty());
        if !is_first_a_kind {
            let targets = self.workloads.iter().map(|word| word.parse());
            return Ok((Vec::new(), targets.collect::<Result<_, _>>()?));
        }
        let (mut kinds, mut targets) = (Vec::new(), Vec::new());
        for word in first.split(',') {
            let kind = kinds::from_word(word)?;
            kinds.push(kind);
            targets.extend(names.iter().map(|name| Target {
                kind,
                name: name.clone(),
                namespace: None,
            }));
        }
        Ok((kinds, targets))
    }
}
