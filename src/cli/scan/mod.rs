//! `rollout-guard scan`

mod from_cluster;
mod from_files;
mod inventory;
mod report;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use jiff::Timestamp;

use self::inventory::Inventory;
use super::connection::Connection;
use super::found::Found;
use super::input::{self, FileNames};
use super::output::{Entry, FileOutput, Printer, Tone};
use super::settings::ConfigFile;
use crate::history::Index;
use crate::history::checks::{self, CheckResult, Severity};
use crate::policy::Policy;
use crate::workload::Summary;
use crate::workload::Target;
use crate::workload::text::count;

/// Find reverted restarts and other damage, with no webhook installed
#[derive(Args)]
pub struct Scan {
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
    connection: Connection,
}

/// What a scan has found.
struct Outcome {
    results: Vec<CheckResult>,
    workloads: usize,
    inventory: Inventory,
}

impl Scan {
    pub fn run(self) -> Result<Found> {
        self.output.print_with(|printer| {
            let policy = self.config.policy()?;
            if self.files.is_empty() {
                self.scan_cluster(&policy, printer)
            } else {
                self.scan_files(&policy, printer)
            }
        })
    }

    fn scan_cluster(&self, policy: &Policy, printer: &mut dyn Printer) -> Result<Found> {
        ensure!(
            self.selector
                .as_ref()
                .is_none_or(|labels| !labels.trim().is_empty()),
            "the selector is empty"
        );
        self.connection.with(async |session| {
            if self.report {
                report::ensure_installed(&session.cluster).await?;
            }
            let inventory = from_cluster::list(&session, &policy.markers).await?;
            let picked = match &self.selector {
                Some(labels) => {
                    Some(from_cluster::ids_with_labels(&session, &inventory, labels).await?)
                }
                None => self.named_ids(&inventory, &session.place())?,
            };
            let outcome = Outcome::of(inventory, picked.as_ref(), policy, session.cluster.now());
            let mut published = Ok(());
            if self.report {
                let is_complete = picked.is_none() && outcome.inventory.gaps.is_empty();
                let (cluster, scope) = (&session.cluster, session.scope());
                published = report::publish(cluster, scope, &outcome.results, is_complete).await;
            }
            // The results are printed even if their report could not be written.
            let found = outcome.print(printer);
            published.and(found)
        })
    }

    fn scan_files(&self, policy: &Policy, printer: &mut dyn Printer) -> Result<Found> {
        let files = input::names(&self.files);
        let mut inventory = from_files::read(
            &self.files,
            self.connection.given_namespace(),
            &policy.markers,
        );
        let has_revisions = inventory
            .summaries()
            .any(|summary| matches!(summary, Summary::Revision(_)));
        let has_workloads = inventory.workloads().next().is_some();
        if !has_workloads && !has_revisions && inventory.others.is_empty() {
            inventory.print_remarks();
            Found::AllWell.despite_in(inventory.gaps, printer)?;
            let nothing = anyhow!("no workload or ReplicaSet to scan");
            return Err(nothing.context(FileNames::of(&self.files)));
        }
        if !has_revisions
            && inventory
                .workloads()
                .any(|workload| workload.reference.uid.is_empty())
        {
            let remark = "these are manifests: a reverted restart shows only in a dump that has ReplicaSets or ControllerRevisions, and Pods";
            inventory.remarks.push(remark.to_owned());
        }

        let picked = self.named_ids(&inventory, &files)?;
        let index = Index::of(inventory.summaries());
        let is_picked = |id: &String| picked.as_ref().is_none_or(|picked| picked.contains(id));
        let workloads = inventory
            .workloads()
            .filter(|workload| is_picked(&workload.id));
        let gaps = from_files::gaps_in(workloads.map(|workload| index.history_of(workload)));
        let files = FileNames::of(&self.files);
        let gaps = gaps.into_iter().map(|gap| gap.context(files.clone()));
        inventory.gaps.extend(gaps);
        Outcome::of(inventory, picked.as_ref(), policy, Timestamp::now()).print(printer)
    }

    /// The ids of the workloads that the arguments name, if they name any. `place` is where they were looked for.
    fn named_ids(&self, inventory: &Inventory, place: &str) -> Result<Option<HashSet<String>>> {
        if self.workloads.is_empty() {
            return Ok(None);
        }
        let mut ids = HashSet::new();
        for Target { kind, name, .. } in &self.workloads {
            let found: Vec<_> = inventory
                .workloads()
                .filter(|it| it.kind == *kind && it.reference.name == *name)
                .collect();
            ensure!(!found.is_empty(), "no {kind} {name} was found in {place}");
            ids.extend(found.into_iter().map(|workload| workload.id.clone()));
        }
        Ok(Some(ids))
    }
}

impl Outcome {
    fn of(
        mut inventory: Inventory,
        picked: Option<&HashSet<String>>,
        policy: &Policy,
        now: Timestamp,
    ) -> Self {
        let scan = checks::Scan {
            now,
            allows_opt_outs: policy.allow_opt_out,
            recorded_losses: inventory.recorded_losses(),
            diagnostics: std::mem::take(&mut inventory.diagnostics),
        };
        let others = if picked.is_some() {
            &[]
        } else {
            inventory.others.as_slice()
        };
        let index = Index::of(inventory.summaries());
        let results = checks::run_all(inventory.subjects(picked), others, &index, &scan);
        let workloads = inventory
            .subjects(picked)
            .filter(|subject| matches!(subject, Summary::Workload(_)))
            .count();
        Self {
            results,
            workloads,
            inventory,
        }
    }

    fn print(self, printer: &mut dyn Printer) -> Result<Found> {
        for result in &self.results {
            let tone = match result.severity {
                Severity::Problem => Tone::Bad,
                Severity::Info => Tone::Neutral,
            };
            let entry = Entry::new(result, tone, result.severity.into(), &result.workload);
            let origin = self.inventory.origins.get(&result.id).cloned();
            printer.result(
                &entry
                    .by_rule(result.check)
                    .found_at(origin)
                    .line(result.check)
                    .line(&result.message),
            )?;
        }
        self.inventory.print_remarks();
        let problems = self
            .results
            .iter()
            .filter(|result| result.severity == Severity::Problem)
            .count();
        let found = Found::problem_if(problems > 0).despite_in(self.inventory.gaps, printer)?;
        printer.summary(&format!(
            "{} scanned, {}.",
            count(self.workloads, "workload"),
            count(problems, "problem")
        ))?;
        Ok(found)
    }
}
