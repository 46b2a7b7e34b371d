//! `events --from`: findings out of the guard's saved output and the API server's audit log.

mod file;
mod line;
mod tally;
mod wrapper;

use std::path::{Path, PathBuf};

use self::tally::Tally;
use super::filter::{EventTarget, Filter};
use crate::cli::input;
use crate::cli::output::remark;
use crate::engine::findings::RecordedFinding;
use crate::workload::text::count;

/// The findings, oldest first, and why some files could not be read in full.
pub fn read(paths: &[PathBuf], filter: &Filter) -> (Vec<RecordedFinding>, Vec<String>) {
    let (mut findings, mut dry_runs) = (Tally::default(), 0_u64);
    let (mut failures, mut empty_files) = (Vec::new(), Vec::new());
    for path in paths {
        let name = input::name(path);
        let lines = file::for_each_finding(path, |finding| {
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
                (None, Some(skipped)) => {
                    remark(&format!("rollout-guard: {name}: skipped {skipped}"))
                }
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
            remark(&format!("rollout-guard: {message}"));
        }
    }
    if dry_runs > 0 {
        let dry_runs = count(dry_runs, "finding");
        remark(&format!("rollout-guard: left out {dry_runs} of dry runs"));
    }
    (findings.into_records(), failures)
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
