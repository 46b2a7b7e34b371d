//! `rollout-guard check`

use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow};
use clap::Args;
use jiff::Timestamp;

use super::found::Found;
use super::input::{self, FileNames};
use super::output::{Entry, FileOutput, Printer};
use super::settings::Settings;
use crate::admission::Review;
use crate::policy::{Mode, Policy, Stage};
use crate::workload::text::count;

/// Judge saved AdmissionReviews offline, as `enforce` would
#[derive(Args)]
pub struct Check {
    /// JSON, JSON lines or YAML, with one review or many. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    output: FileOutput,
}

#[derive(Default)]
struct Tally {
    reviews: usize,
    denied: usize,
    unread: Vec<Error>,
}

impl Check {
    pub fn run(self) -> Result<Found> {
        self.output.print_with(|printer| self.judge_files(printer))
    }

    /// One bad file or review does not cost the findings in the others, but it makes the exit code 2.
    fn judge_files(&self, printer: &mut dyn Printer) -> Result<Found> {
        let policy = self.settings.policy()?;
        let mut tally = Tally::default();
        for path in &self.files {
            judge_file(path, &policy, printer, &mut tally);
        }
        Found::AllWell.despite_in(tally.unread, printer)?;
        printer.summary(&format!(
            "{} judged, {} denied.",
            count(tally.reviews, "review"),
            tally.denied
        ))?;
        Ok(Found::problem_if(tally.denied > 0))
    }
}

/// Prints each finding as soon as its review has been read.
fn judge_file(path: &Path, policy: &Policy, printer: &mut dyn Printer, tally: &mut Tally) {
    let (file, mut number) = (input::name(path), 0);
    let errors = input::for_each_document(path, |document| {
        let review = Review::read(document.json.as_bytes())?;
        let verdict = review.judge(policy, Stage::Validate, Mode::Enforce, Timestamp::now());
        number += 1;
        if verdict.decision.denial.is_some() {
            tally.denied += 1;
        }
        if let Some(cause) = verdict.unreadable {
            let (line, cause) = (
                document.origin.line,
                input::without_value(&cause.to_string()),
            );
            let error = anyhow!("cannot read review {number}, on line {line}: {cause}");
            tally.unread.push(error.context(FileNames::of(&[path])));
        }
        for finding in &verdict.decision.findings {
            let mut entry = Entry::of_finding(finding).found_at(Some(document.origin.clone()));
            entry.subject += &format!(" in {file}");
            printer.result(&entry)?;
        }
        Ok(())
    });
    if number == 0 && errors.is_empty() {
        let error = anyhow!("it holds no AdmissionReview");
        tally.unread.push(error.context(FileNames::of(&[path])));
    }
    tally.unread.extend(errors);
    tally.reviews += number;
}
