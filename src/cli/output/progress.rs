//! Progress on standard error: live on a terminal, plain lines elsewhere.

use std::collections::HashMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::streams::remark;
use crate::workload::ApiKind;
use crate::workload::text::printable;

const TICK: Duration = Duration::from_millis(120);
/// With no terminal, a scan says where it is after each this many objects.
const PLAIN_EVERY: u64 = 10_000;

fn spinner(bar: ProgressBar, template: &str) -> ProgressBar {
    let bar =
        bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"));
    bar.enable_steady_tick(TICK);
    bar.with_finish(ProgressFinish::AndClear)
}

/// Counts the objects that a scan has read.
pub struct Counter(ProgressBar);

impl Counter {
    pub fn start() -> Self {
        Self(spinner(
            ProgressBar::new_spinner(),
            "{spinner} {human_pos} objects read{msg}",
        ))
    }

    pub fn count(&self, kind: ApiKind) {
        self.0.inc(1);
        if !self.0.is_hidden() {
            self.0.set_message(format!(", now {kind}s"));
        } else if self.0.position().is_multiple_of(PLAIN_EVERY) {
            remark(&format!("{} objects read, now {kind}s", self.0.position()));
        }
    }
}

/// One line for each rollout that is waited for.
#[derive(Default)]
pub struct Board {
    screen: MultiProgress,
    lines: HashMap<usize, ProgressBar>,
}

impl Board {
    pub fn show(&mut self, index: usize, text: &str, is_milestone: bool) {
        if self.screen.is_hidden() {
            if is_milestone {
                remark(&format!("waiting: {text}"));
            }
            return;
        }
        let add = || {
            spinner(
                self.screen.add(ProgressBar::new_spinner()),
                "{spinner} {elapsed:>3} {wide_msg}",
            )
        };
        self.lines
            .entry(index)
            .or_insert_with(add)
            .set_message(printable(text).into_owned());
    }

    pub fn remove(&mut self, index: usize) {
        self.lines.remove(&index);
    }

    pub fn remark(&self, text: &str) {
        self.above(|| remark(text));
    }

    /// Lets `print` write above the lines.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        self.screen.suspend(print)
    }
}
