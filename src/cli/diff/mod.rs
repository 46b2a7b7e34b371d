//! `rollout-guard diff`

mod apply;
mod defaults;
mod side;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Error, Result, anyhow, ensure};
use clap::Args;
use jiff::Timestamp;
use serde_json::Value;

use self::apply::PatchType;
use self::side::{Side, Version, is_custom_group};
use super::found::Found;
use super::input::{self, FileNames, ManifestReader};
use super::output::{Entry, FileOutput, Printer, remark};
use super::settings::Settings;
use crate::policy::{Decision, Mode, Policy, Stage, Write};
use crate::workload::Object;
use crate::workload::text::count;

/// Judge the change between two versions of objects, as `enforce` would
///
/// A manifest is judged against a stored object as a client-side apply would leave that object.
/// It also runs as `KUBECTL_EXTERNAL_DIFF="rollout-guard diff" kubectl diff -f manifests/`.
#[derive(Args)]
pub struct Diff {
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

impl Diff {
    pub fn run(self) -> Result<Found> {
        self.output.print_with(|printer| self.compare(printer))
    }

    fn compare(&self, printer: &mut dyn Printer) -> Result<Found> {
        ensure!(
            self.old != *"-" || self.new != *"-",
            "only one side can be standard input"
        );
        let policy = self.settings.policy()?;
        let mut reader = ManifestReader::default();
        let old_side = Side::read(&self.old, &mut reader);
        let new_side = Side::read(&self.new, &mut reader);
        for text in reader.remarks() {
            remark(&format!("rollout-guard: {text}"));
        }
        // The same file can be on both sides.
        let (mut unread, mut seen) = (reader.errors, BTreeSet::new());
        unread.retain(|error| seen.insert(format!("{error:#}")));
        if unread.is_empty() {
            self.ensure_objects(&old_side, &new_side)?;
        }

        let (mut compared, mut denied) = (0, 0);
        for (old, new) in pair(&old_side, &new_side, &mut unread) {
            let decision = match self.judge(&policy, old, new) {
                Ok(decision) => decision,
                Err(error) => {
                    let cause = input::without_value(&format!("{error:#}"));
                    let error = anyhow!("cannot read {new}: {cause}");
                    unread.push(error.context(new.origin.clone()));
                    continue;
                }
            };
            for finding in &decision.findings {
                printer.result(&Entry::of_finding(finding).found_at(Some(new.origin.clone())))?;
            }
            compared += 1;
            if decision.denial.is_some() {
                denied += 1;
            }
        }
        if compared > 0 || unread.is_empty() {
            printer.summary(&format!(
                "{} compared, {denied} with a violation.",
                count(compared, "object")
            ))?;
        }
        Found::problem_if(denied > 0).despite_in(unread, printer)
    }

    fn ensure_objects(&self, old_side: &Side, new_side: &Side) -> Result<()> {
        let (old_path, new_path) = (input::name(&self.old), input::name(&self.new));
        ensure!(
            !old_side.is_empty() || !new_side.is_empty(),
            "neither {old_path} nor {new_path} holds a Kubernetes object"
        );
        // A render that failed leaves an empty file, which must not pass the gate.
        if new_side.is_empty() && !self.new.is_dir() {
            let error = anyhow!("it holds no Kubernetes object");
            return Err(error.context(FileNames::of(&[&self.new])));
        }
        Ok(())
    }

    fn judge(&self, policy: &Policy, old: &Version, new: &Version) -> Result<Decision> {
        let (old_json, new_json) = as_stored(old, new)?;
        let new_object = Object::parse(&new_json)?;
        let write = Write {
            caller: None,
            group: &new.name.group,
            version: new_object.version(),
            kind: &new.name.kind,
            namespace: if new.namespace.is_empty() {
                &old.namespace
            } else {
                &new.namespace
            },
            name: &new.name.name,
            old: &Object::parse(&old_json)?,
            new: &new_object,
            manager: self.field_manager.as_deref(),
            dry_run: true,
        };
        Ok(policy.judge(&write, Stage::Validate, Mode::Enforce, Timestamp::now())?)
    }
}

/// Each new object with its old version. The workloads that have no partner are named on standard error.
fn pair<'a>(
    old_side: &'a Side,
    new_side: &'a Side,
    unread: &mut Vec<Error>,
) -> Vec<(&'a Version, &'a Version)> {
    let mut pairs = Vec::new();
    for new in new_side.versions() {
        match old_side.partner_of(new, new_side) {
            Ok(Some(old)) => pairs.push((old, new)),
            Ok(None) if new.is_workload => remark(&format!(
                "rollout-guard: {new} has no old version, so it was not compared"
            )),
            Ok(None) => {}
            Err(error) if new.is_workload => unread.push(error.context(new.origin.clone())),
            Err(_) => {}
        }
    }
    let paired: BTreeSet<_> = pairs.iter().map(|(old, _)| old.identity()).collect();
    for old in old_side.versions() {
        if old.is_workload && !paired.contains(&old.identity()) {
            remark(&format!(
                "rollout-guard: {old} has no new version, so it was not compared"
            ));
        }
    }
    pairs
}

/// The two versions, with no difference that the API server would take away.
fn as_stored(old: &Version, new: &Version) -> Result<(String, String)> {
    if old.is_stored && new.is_stored {
        return Ok((old.json.clone(), new.json.clone()));
    }
    let mut old_object: Value = serde_json::from_str(&old.json)?;
    let mut new_object: Value = serde_json::from_str(&new.json)?;
    if old.is_stored {
        let patch_type = if is_custom_group(&old.name.group) {
            PatchType::JsonMerge
        } else {
            PatchType::Strategic
        };
        new_object = patch_type.apply(&old_object, &new_object);
    }
    if !new.is_stored {
        defaults::align(&mut new_object, &old_object);
    }
    if !old.is_stored {
        defaults::align(&mut old_object, &new_object);
    }
    Ok((old_object.to_string(), new_object.to_string()))
}
