//! Judges the change between two versions of objects, as `enforce` would.

mod side;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;

use self::side::{Side, Version};
use super::report::{Located, Report};
use crate::apply;
use crate::input::{self, FileNames, ManifestReader};
use crate::policy::{Decision, Finding, Mode, Policy, Stage, Write};
use crate::workload::Object;
use crate::workload::text::count;

pub struct Diff<'a> {
    /// Each is a file, a folder or `-`.
    pub old: &'a Path,
    pub new: &'a Path,
    pub field_manager: Option<&'a str>,
    pub policy: &'a Policy,
}

type DiffReport = Report<Located<Finding>>;

impl Diff<'_> {
    pub fn run(&self) -> Result<DiffReport> {
        ensure!(
            self.old != "-" || self.new != "-",
            "only one side can be standard input"
        );
        let mut reader = ManifestReader::default();
        let old_side = Side::read(self.old, &mut reader);
        let new_side = Side::read(self.new, &mut reader);
        let mut report = Report {
            remarks: reader.remarks(),
            gaps: reader.errors,
            ..Report::default()
        };
        // The same file can be on both sides.
        let mut messages = BTreeSet::new();
        report
            .gaps
            .retain(|error| messages.insert(format!("{error:#}")));
        if report.gaps.is_empty()
            && let Err(error) = self.ensure_objects(&old_side, &new_side)
        {
            report.gaps.push(error);
            return Ok(report);
        }

        let (mut compared, mut denied) = (0, 0);
        for (old, new) in pair(&old_side, &new_side, &mut report) {
            let decision = match self.judge(old, new) {
                Ok(decision) => decision,
                Err(error) => {
                    let cause = input::without_value(&format!("{error:#}"));
                    let error = anyhow!("cannot read {new}: {cause}");
                    report.gaps.push(error.context(new.origin.clone()));
                    continue;
                }
            };
            compared += 1;
            denied += usize::from(decision.denial.is_some());
            for result in decision.findings {
                let origin = Some(new.origin.clone());
                report.results.push(Located { result, origin });
            }
        }
        report.has_a_problem = denied > 0;
        if compared > 0 || report.gaps.is_empty() {
            let compared = count(compared, "object");
            report
                .summary
                .push(format!("{compared} compared, {denied} with a violation."));
        }
        Ok(report)
    }

    fn ensure_objects(&self, old_side: &Side, new_side: &Side) -> Result<()> {
        let (old_path, new_path) = (input::name(self.old), input::name(self.new));
        ensure!(
            !old_side.is_empty() || !new_side.is_empty(),
            "neither {old_path} nor {new_path} holds a Kubernetes object"
        );
        // A render that failed leaves an empty file, which must not pass the gate.
        if new_side.is_empty() && !self.new.is_dir() {
            let error = anyhow!("it holds no Kubernetes object");
            return Err(error.context(FileNames::of(&[self.new])));
        }
        Ok(())
    }

    fn judge(&self, old: &Version, new: &Version) -> Result<Decision> {
        let (old_json, new_json) = apply::as_stored(&old.json, &new.json)?;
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
            manager: self.field_manager,
            dry_run: true,
        };
        Ok(self
            .policy
            .judge(&write, Stage::Validate, Mode::Enforce, Timestamp::now())?)
    }
}

/// Each new object with its old version. The workloads that have no partner get a remark.
fn pair<'a>(
    old_side: &'a Side,
    new_side: &'a Side,
    report: &mut DiffReport,
) -> Vec<(&'a Version, &'a Version)> {
    let mut pairs = Vec::new();
    for new in new_side.versions() {
        match old_side.partner_of(new, new_side) {
            Ok(Some(old)) => pairs.push((old, new)),
            Ok(None) if new.is_workload => report
                .remarks
                .push(format!("{new} has no old version, so it was not compared")),
            Ok(None) => {}
            Err(error) if new.is_workload => report.gaps.push(error.context(new.origin.clone())),
            Err(_) => {}
        }
    }
    let paired: BTreeSet<_> = pairs.iter().map(|(old, _)| old.identity()).collect();
    for old in old_side.versions() {
        if old.is_workload && !paired.contains(&old.identity()) {
            report
                .remarks
                .push(format!("{old} has no new version, so it was not compared"));
        }
    }
    pairs
}
