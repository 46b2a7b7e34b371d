//! What a job has to tell while it runs.

use super::workload_result::WorkloadResult;
use crate::workload::ApiKind;

/// Receives a job's progress.
pub type OnProgress<'a> = dyn FnMut(Progress) + 'a;

/// `index` is the workload's index in the run.
pub enum Progress {
    /// Something to know, which leaves the exit code alone.
    Remark(String),
    /// One more object of a long list has been read.
    Listed(ApiKind),
    Waiting {
        index: usize,
        text: String,
        /// It is worth a line in a log. Other states pass too quickly, and suit only a live display.
        is_milestone: bool,
    },
    /// The workload is done, unless its pods fail before the last look.
    Passed {
        index: usize,
        text: String,
    },
    /// Nothing more is awaited of the workload. Its result, if it has one to show, comes next.
    Ended {
        index: usize,
    },
    Result(Box<WorkloadResult>),
}
