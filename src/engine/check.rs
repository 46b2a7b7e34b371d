//! Judges saved AdmissionReviews as `enforce` would.

use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow};
use jiff::Timestamp;

use super::report::Report;
use crate::admission::Review;
use crate::input::{self, FileNames, Origin};
use crate::policy::{Finding, Mode, Policy, Stage};
use crate::workload::text::count;

/// Gets each finding as soon as its review has been read.
type Show<'a> = dyn FnMut(&Finding, &Origin) -> Result<()> + 'a;

#[derive(Default)]
struct ReviewCounts {
    reviews: usize,
    denied: usize,
    unread: Vec<Error>,
}

/// One bad file or review does not cost the findings in the others, but it fails the job.
pub fn judge_files<T>(files: &[PathBuf], policy: &Policy, show: &mut Show) -> Report<T> {
    let mut tally = ReviewCounts::default();
    for path in files {
        judge_file(path, policy, show, &mut tally);
    }
    let mut report = Report {
        has_a_problem: tally.denied > 0,
        has_failed: !tally.unread.is_empty(),
        gaps: tally.unread,
        ..Report::default()
    };
    report.sum_up(format!(
        "{} judged, {} denied.",
        count(tally.reviews, "review"),
        tally.denied
    ));
    report
}

fn judge_file(path: &Path, policy: &Policy, show: &mut Show, tally: &mut ReviewCounts) {
    let mut number = 0;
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
            show(finding, document.origin)?;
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
