//! Sums the findings in the guard's saved output and the API server's audit log.

use std::path::{Path, PathBuf};

use anyhow::Error;

use super::filter::{EventTarget, Filter};
use super::recorded_finding::RecordedFinding;
use super::tally::FindingCounts;
use crate::engine::report::Report;
use crate::input::{self, logs};
use crate::workload::text::count;

/// Oldest first. A file that cannot be read does not cost the findings in the others.
pub fn report_on_logs(paths: &[PathBuf], filter: &Filter) -> Report<RecordedFinding> {
    let mut remarks = Vec::new();
    let (mut findings, mut dry_runs) = (FindingCounts::default(), 0_u64);
    let (mut failures, mut empty_files) = (Vec::new(), Vec::new());
    for path in paths {
        let name = input::name(path);
        let lines = logs::for_each_finding(path, |finding| {
            if !filter.keeps(&finding.workload, finding.time) {
                return;
            }
            // A dry run changes nothing, and makes no Event either.
            if finding.dry_run {
                dry_runs += 1;
            } else {
                findings.add(finding);
            }
        });
        match lines {
            Err(error) => failures.push(format!("{name}: {error}{}", misplaced_target(path))),
            Ok(lines) if lines.is_empty() => empty_files.push(name),
            Ok(lines) => match (lines.failure(), lines.skipped()) {
                (Some(failure), _) => failures.push(format!("{name}: {failure}")),
                (None, Some(skipped)) => remarks.push(format!("{name}: skipped {skipped}")),
                (None, None) => {}
            },
        }
    }
    if !empty_files.is_empty() {
        let message = format!("{}: it is empty", empty_files.join(", "));
        // A log that was just rotated is empty. So is what a failed `kubectl logs` leaves, which is no good news.
        if empty_files.len() == paths.len() {
            failures.push(message);
        } else {
            remarks.push(message);
        }
    }
    if dry_runs > 0 {
        let dry_runs = count(dry_runs, "finding");
        remarks.push(format!("left out {dry_runs} of dry runs"));
    }
    let mut report = Report {
        gaps: failures.into_iter().map(Error::msg).collect(),
        remarks,
        ..Report::of(findings.into_records(), |record| record.finding.violation)
    };
    if report.results.is_empty() {
        report.sum_up(format!(
            "{}, according to {}.",
            filter.nothing_found(),
            input::names(paths)
        ));
    }
    report
}

/// `--from` takes every word that follows it.
fn misplaced_target(path: &Path) -> &'static str {
    let is_target = path.to_string_lossy().parse::<EventTarget>().is_ok();
    if is_target && !path.exists() {
        ". If that is a workload, name it before --from"
    } else {
        ""
    }
}
