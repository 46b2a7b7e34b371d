//! A rollout that someone holds back on purpose.

use super::rollout::Rollout;
use crate::history::checks::check::{Observation, Severity};

pub(super) fn held_on_purpose(rollout: &Rollout) -> Option<Observation> {
    let workload = rollout.history.workload;
    let (plan, arguments) = (&workload.plan, workload.reference.kubectl_arguments());
    let (cause, fix) = if plan.is_paused {
        (
            "It is paused.".to_owned(),
            format!("to go on, run: {}", workload.command(plan.unpausing())),
        )
    } else if plan.is_on_delete {
        let fix = format!(
            "to replace them one at a time, run: {}",
            workload.reference.evict_command(rollout.outdated_since())
        );
        ("Its update strategy is OnDelete.".to_owned(), fix)
    } else if workload.has_reached_partition() {
        let patch = r#"'{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}'"#;
        (
            format!("Its partition is {}.", plan.partition),
            format!("to go on, run: kubectl patch {arguments} -p {patch}"),
        )
    } else {
        return None;
    };
    if holds_up_a_restart(rollout) {
        return rollout.stalled(
            Severity::Problem,
            &format!("{cause} A restart is waiting."),
            &fix,
        );
    }
    rollout.stalled(Severity::Info, &cause, &fix)
}

/// Whether an old pod lacks a marker that the template has.
fn holds_up_a_restart(rollout: &Rollout) -> bool {
    let markers = &rollout.history.template().markers;
    rollout
        .outdated
        .iter()
        .any(|pod| markers.iter().any(|marker| !pod.markers.contains(marker)))
}
