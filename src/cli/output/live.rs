//! Prints a job's progress and results as they come.

use anyhow::Result;

use super::entry::{Entry, Tone};
use super::printer::Printer;
use super::progress::{Board, Counter};
use crate::engine::{Progress, Report, WorkloadResult};
use crate::history::Ending;

pub struct LiveOutput<'a> {
    printer: &'a mut dyn Printer,
    board: Board,
    /// It counts until the job has something else to tell.
    counter: Option<Counter>,
    has_a_problem: bool,
    /// How many workloads are done unless they have lost a restart, which cannot be told.
    pub in_doubt: usize,
    /// A failure to print is kept for the end, so that it interrupts no restart.
    printed: Result<()>,
}

impl<'a> LiveOutput<'a> {
    pub fn new(printer: &'a mut dyn Printer) -> Self {
        Self {
            printer,
            board: Board::default(),
            counter: None,
            has_a_problem: false,
            in_doubt: 0,
            printed: Ok(()),
        }
    }

    pub fn show(&mut self, progress: Progress) {
        if !matches!(progress, Progress::Listed(_)) {
            self.counter = None;
        }
        match progress {
            Progress::Listed(kind) => self.counter.get_or_insert_with(Counter::start).count(kind),
            Progress::Remark(text) => self.board.remark(&text),
            Progress::Waiting {
                index,
                text,
                is_milestone,
            } => self.board.show(index, &text, is_milestone),
            Progress::Passed { index, text } => {
                self.board.remove(index);
                self.board.remark(&format!("passed: {text}"));
            }
            Progress::Ended { index } => self.board.remove(index),
            Progress::Result(result) => {
                self.has_a_problem |= result.result.is_a_problem();
                self.in_doubt += usize::from(result.is_in_doubt);
                if self.printed.is_ok() {
                    self.printed = self.board.above(|| self.printer.result(&entry(&result)));
                }
            }
        }
    }

    /// What the results that were printed come to.
    pub fn finish(self) -> Result<Report<Entry>> {
        self.printed?;
        Ok(Report {
            has_a_problem: self.has_a_problem,
            ..Report::default()
        })
    }
}

fn entry(result: &WorkloadResult) -> Entry {
    let tone = match result.result {
        Ending::Done => Tone::Good,
        Ending::DryRun => Tone::Neutral,
        _ => Tone::Bad,
    };
    Entry::new(result, tone, result.result.into(), &result.workload)
        .line(&result.message)
        .fix(result.hint.as_deref())
}
