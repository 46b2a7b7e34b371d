//! `events --from` beside jq, on an audit log in which one line in a thousand has a finding.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::against;
use crate::command::{self, Cost};
use crate::harness::{Process, Ran, rollout_guard};

pub const PARTS: &[crate::Part] = &[("logs", audit_log)];

const SAMPLE: &str = include_str!("../../tests/logs/audit.log");
const ANNOTATION: &str = "audit.validate.rollout-guard.dev/finding";
/// The review's uid in the sample's first finding.
const REQUEST: &str = "b9936429-63e1-4c05-975f-f8ba94ff4a9f";
const LOG_SIZE: usize = 1 << 30;
const LINES_PER_FINDING: usize = 1000;
const RUNS: usize = 5;

/// Gives the number of findings.
fn write_log(path: &Path) -> usize {
    let (ours, others): (Vec<_>, Vec<_>) =
        SAMPLE.lines().partition(|line| line.contains(ANNOTATION));
    let filler: Vec<_> = others
        .into_iter()
        .cycle()
        .take(LINES_PER_FINDING - 1)
        .collect();
    let filler = filler.join("\n");
    let findings = LOG_SIZE.div_ceil(filler.len() + ours[0].len());
    let mut log = BufWriter::new(File::create(path).unwrap());
    for number in 0..findings {
        let finding = ours[0].replace(REQUEST, &format!("{number:036}"));
        writeln!(log, "{filler}\n{finding}").unwrap();
    }
    log.into_inner().unwrap().sync_all().unwrap();
    findings
}

fn measure(command: &mut Command) -> (Cost, Ran) {
    command::run(|| Process::start(command))
}

fn audit_log() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.log");
    let findings = write_log(&path);

    let mut runs = Vec::new();
    for _ in 0..RUNS {
        let (cost, ran) = measure(rollout_guard("events -o json --from").arg(&path));
        assert_eq!(ran.exits(1).json_lines()[0]["count"], Value::from(findings));
        runs.push(cost);
    }
    let selection = format!(r#"select(.annotations["{ANNOTATION}"])"#);
    let (jq, ran) = measure(Command::new("jq").args(["-c", &selection]).arg(&path));
    assert_eq!(ran.ok().json_lines().len(), findings);

    let Cost { seconds, peak_mib } = Cost::of(&runs);
    let speedup = jq.seconds / seconds;
    println!(
        "1 GiB in the page cache, {findings} findings in {} lines",
        findings * LINES_PER_FINDING
    );
    println!(
        "events --from: {seconds:.2} s (median of {RUNS}), peak MiB {}",
        against(50.0, peak_mib)
    );
    println!(
        "jq: {:.2} s (one run), which is {speedup:.1} times as long (target 10)",
        jq.seconds
    );
}
