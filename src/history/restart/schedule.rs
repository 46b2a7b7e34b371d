//! Which workloads may begin now. A bad value must harm one workload at most.

use super::state::{RunState, StepState, Task, WorkloadState};
use crate::history::rollout_status::Ending;

/// The workload whose result forbids any further start, with that result.
pub fn failure_in(run: &RunState) -> Option<(&WorkloadState, Ending)> {
    if run.options.keeps_going {
        return None;
    }
    run.workloads.iter().find_map(|workload| {
        let ending = workload.ending()?;
        let stops_the_rest = match ending {
            Ending::Unhealthy | Ending::Aborted => true,
            Ending::Timeout | Ending::ProgressDeadline => !workload.new_pods.value_is_not_to_blame,
            Ending::Refused => workload.new_pods.are_unproven,
            _ => false,
        };
        stops_the_rest.then_some((workload, ending))
    })
}

/// Their indexes, in the plan's order.
pub fn may_begin(run: &RunState) -> Vec<usize> {
    let (all, options) = (&run.workloads, &run.options);
    let mut queued = (0..all.len()).filter(|index| all[*index].state == StepState::Queued);
    let rolling = all.iter().filter(|it| takes_a_slot(it)).count();
    let free_slots = options.parallel.get().saturating_sub(rolling);
    if options.keeps_going {
        return queued.take(free_slots).collect();
    }
    if failure_in(run).is_some() || all.iter().any(|it| blocks_next_start(it, run)) {
        return Vec::new();
    }
    if options.proves_each_workload() {
        return queued.next().into_iter().collect();
    }

    let proven = Vec::from_iter(
        all.iter()
            .filter(|it| it.trial.is_proven && !it.is_under_way()),
    );
    let is_on_trial = |it: &WorkloadState| it.is_moving() && needs_a_trial(it, &proven);
    let mut has_a_trial_begun = all.iter().any(is_on_trial);
    let mut next = Vec::new();
    for index in queued {
        if !needs_a_trial(&all[index], &proven) {
            next.push(index);
        } else if !has_a_trial_begun {
            has_a_trial_begun = true;
            next.push(index);
        }
    }
    next.truncate(free_slots);
    next
}

/// Whether it gets a changed key that none of the others holds. Namesakes in two namespaces may hold different values.
pub fn needs_a_trial(workload: &WorkloadState, others: &[&WorkloadState]) -> bool {
    workload.trial.changed.iter().any(|key| {
        !others.iter().any(|other| {
            other.workload.namespace == workload.workload.namespace && other.trial.holds(key)
        })
    })
}

fn takes_a_slot(workload: &WorkloadState) -> bool {
    workload.is_moving() && !matches!(workload.state, StepState::Checking | StepState::Settling)
}

fn blocks_next_start(workload: &WorkloadState, run: &RunState) -> bool {
    if !workload.is_moving() {
        return false;
    }
    // Somebody else has begun its rollout, so no trial came before it.
    let had_a_head_start = run.options.is_picked() && matches!(workload.task, Task::Follow);
    let has_to_be_proven = had_a_head_start || run.options.proves_each_workload();
    workload.state == StepState::Checking
        || workload.new_pods.has_setback
        || (has_to_be_proven && !workload.trial.is_proven)
}
