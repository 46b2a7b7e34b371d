//! What an output format is. Each format's file defines one, and `flags.rs` lists them.

use std::process::ExitCode;

use anyhow::Result;

use super::entry::Entry;
use super::gap::Gap;
use super::printer::Printer;
use super::streams::remark;
use crate::engine::Report;

/// What a command prints, which decides the formats that it offers. Each step adds to the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Records,
    /// Records that pass or fail.
    Results,
    /// Results that can point at a line of a file.
    FileResults,
}

pub struct Format {
    /// The value of `-o`.
    pub name: &'static str,
    pub help: Option<&'static str>,
    /// The least that a command must print to offer this format.
    pub needs: Content,
    pub printer: fn() -> Box<dyn Printer>,
}

impl Format {
    /// Runs a command with a printer of this format, prints its report however it ends, and gives the exit code.
    pub fn run(&self, command: impl FnOnce(&mut dyn Printer) -> Result<Report<Entry>>) -> ExitCode {
        self.run_to_report(command).exit_code().into()
    }

    /// The same, for a caller that has more to do with the report.
    pub fn run_to_report(
        &self,
        command: impl FnOnce(&mut dyn Printer) -> Result<Report<Entry>>,
    ) -> Report<Entry> {
        let mut printer = (self.printer)();
        let mut report = command(&mut *printer).unwrap_or_else(Report::of_failure);
        if let Err(error) = print_report(&report, &mut *printer) {
            remark(&format!("rollout-guard: {error:#}"));
            report = Report::of_failure(error);
        }
        report
    }
}

fn print_report(report: &Report<Entry>, printer: &mut dyn Printer) -> Result<()> {
    for entry in &report.results {
        printer.result(entry)?;
    }
    for text in &report.remarks {
        remark(&format!("rollout-guard: {text}"));
    }
    for line in &report.summary {
        printer.summary(line)?;
    }
    for gap in &report.gaps {
        remark(&format!("rollout-guard: {gap:#}"));
        printer.gap(&Gap::of(gap))?;
    }
    if let gaps @ 2.. = report.gaps.len() {
        remark(&format!(
            "rollout-guard: the result is incomplete: {gaps} objects or files could not be read or checked"
        ));
    }
    printer.finish()
}
