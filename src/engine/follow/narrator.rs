//! Tells how each workload of a run is getting on. Only a milestone is worth a line in a log.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::engine::progress::{OnProgress, Progress};
use crate::history::Ending;
use crate::history::restart::{Answer, RunState, StepState, WorkloadState};

/// A status that has lasted this long is a milestone.
const LASTING: Duration = Duration::from_secs(4);

#[derive(Default)]
pub(super) struct Narrator {
    /// By the workload's index.
    told: HashMap<usize, Told>,
}

struct Told {
    state: StepState,
    message: String,
    since: Instant,
    was_a_milestone: bool,
}

impl Narrator {
    pub fn tell_changes(&mut self, run: &RunState, on_progress: &mut OnProgress) {
        let is_open =
            |it: &WorkloadState| !matches!(it.state, StepState::Passed | StepState::Ended);
        if !run.workloads.iter().any(is_open) {
            // The results come next.
            return;
        }
        for (index, workload) in run.workloads.iter().enumerate() {
            let (told, message) = (self.told.get(&index), &workload.status.message);
            let is_new_state = told.is_none_or(|it| it.state != workload.state);
            let is_milestone = match (workload.state, told) {
                (StepState::Passed, _)
                    if is_new_state && workload.status.ending == Some(Ending::Done) =>
                {
                    let text = workload.workload.to_string();
                    on_progress(Progress::Passed { index, text });
                    self.keep(index, workload, "", true);
                    continue;
                }
                (StepState::Queued | StepState::Passed | StepState::Ended, _) => continue,
                _ if message.is_empty() => continue,
                (_, None) => true,
                (StepState::Settling, _) if is_new_state => true,
                (_, Some(told)) if told.message != *message => false,
                (_, Some(told)) if !told.was_a_milestone && told.since.elapsed() >= LASTING => true,
                _ => continue,
            };
            self.tell(index, workload, message, is_milestone, on_progress);
        }
    }

    pub fn tell_answer(
        &mut self,
        index: usize,
        workload: &WorkloadState,
        answer: &Answer,
        on_progress: &mut OnProgress,
    ) {
        let (message, told) = (workload.describe(answer), self.told.get(&index));
        if told.is_none_or(|it| !it.was_a_milestone || it.message != message) {
            self.tell(index, workload, &message, true, on_progress);
        }
    }

    fn tell(
        &mut self,
        index: usize,
        workload: &WorkloadState,
        message: &str,
        is_milestone: bool,
        on_progress: &mut OnProgress,
    ) {
        on_progress(Progress::Waiting {
            index,
            text: format!("{}: {message}", workload.workload),
            is_milestone,
        });
        self.keep(index, workload, message, is_milestone);
    }

    fn keep(
        &mut self,
        index: usize,
        workload: &WorkloadState,
        message: &str,
        was_a_milestone: bool,
    ) {
        let told = Told {
            state: workload.state,
            message: message.to_owned(),
            since: Instant::now(),
            was_a_milestone,
        };
        self.told.insert(index, told);
    }
}
