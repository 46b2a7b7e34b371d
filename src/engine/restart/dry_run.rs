//! A plan as results.

use super::driver::refusal;
use crate::engine::workload_result::WorkloadResult;
use crate::history::Ending;
use crate::history::restart::{RestartAction, Schedule, Step};

/// In the plan's order. A reader that would only be checked has no result, as in a run that goes well.
pub fn results(steps: &[Step], schedule: Schedule) -> Vec<WorkloadResult> {
    let trials = schedule.trials(steps);
    let (mut results, mut number) = (Vec::new(), 0);
    for step in steps {
        let pods = match &step.action {
            RestartAction::Check => continue,
            RestartAction::Refuse { .. } => {
                results.push(refusal(step));
                continue;
            }
            RestartAction::Evict(queue) => {
                queue.names_left().into_iter().map(str::to_owned).collect()
            }
            RestartAction::WriteMarker | RestartAction::Follow => Vec::new(),
        };
        number += 1;
        let role = if trials.contains(&step.place) {
            ", the trial"
        } else {
            ""
        };
        let message = format!("Step {number}{role}. {}", step.description);
        let mut result = WorkloadResult {
            pods,
            ..WorkloadResult::new(&step.workload, Ending::DryRun, message)
        };
        for hazard in &step.accepted_hazards {
            result.add_sentence(&hazard.to_string());
        }
        results.push(result);
    }
    results
}
