//! The workload has lost a restart: a revision still carries it, or one of the guard's Events reports it.

use jiff::Timestamp;

use super::check::{Check, Observation, Scanned};
use crate::history::leftovers;
use crate::history::lost_restart::reverted_restart;
use crate::history::observed_restart::ObservedRestart;
use crate::history::recorded_loss::RecordedLoss;
use crate::history::workload_history::WorkloadHistory;
use crate::workload::kinds::RolloutCommand;
use crate::workload::{Pod, marker_time};

pub static CHECK: Check = Check {
    on_workload: check,
    ..Check::named("restart-reverted")
};

fn check(scanned: &Scanned) -> Option<Observation> {
    let history = &scanned.history;
    if let Some(restart) = reverted_restart(history, &scanned.lost_restarts) {
        let mut story = restart.describe(history);
        let losses = scanned.recorded_losses();
        if let Some(index) = RecordedLoss::that_undid(losses, restart.marker, restart.began) {
            story += &format!(" An Event says that it was {}.", losses[index].deed);
        }
        let survivors = restart.survivors(history);
        return Some(problem(history, story, &survivors, restart.began));
    }
    recorded_by_the_guard(scanned)
        .or_else(|| dropped_by_the_controller(scanned))
        .or_else(|| harmless_so_far(scanned))
        .or_else(|| beyond_telling(history))
}

fn problem(
    history: &WorkloadHistory,
    story: String,
    survivors: &[&Pod],
    since: Option<Timestamp>,
) -> Observation {
    let workload = history.workload;
    let message = format!(
        "{story} {} older than that restart. Fix: make the workload's writer keep the marker, and restart again \
         ({}). Or replace the pods with no write that could be undone: {}",
        history.share_of_pods(survivors.len()),
        workload.command(RolloutCommand::Restart),
        workload.reference.evict_command(since)
    );
    Observation::problem(message).about(survivors).since(since)
}

fn recorded_by_the_guard(scanned: &Scanned) -> Option<Observation> {
    let Scanned { history, scan, .. } = scanned;
    scanned.recorded_losses().iter().rev().find_map(|loss| {
        let restart = ObservedRestart::recorded(loss, history)?;
        let survivors = restart.survivors(history, scan.now);
        if survivors.is_empty() {
            return None;
        }
        // The marker's own time is the client's, so it counts only if it tells the same pods apart.
        let is_credible = |time: &Timestamp| {
            *time <= loss.time && survivors.iter().all(|pod| pod.is_older_than(*time))
        };
        let since = marker_time(&loss.old_value)
            .filter(is_credible)
            .unwrap_or(loss.time);
        let story = format!(
            "{} An Event says that it was {}.",
            restart.describe(),
            loss.deed
        );
        Some(problem(history, story, &survivors, Some(since)))
    })
}

fn dropped_by_the_controller(Scanned { history, scan, .. }: &Scanned) -> Option<Observation> {
    let restart_at = history.dropped_restart(scan.now)?;
    let (story, fix) = leftovers::dropped_restart(history, restart_at);
    let pods: Vec<_> = history.active_pods().collect();
    Some(Observation::problem(format!("{story} Fix: {fix}")).about(&pods))
}

fn harmless_so_far(
    Scanned {
        history,
        lost_restarts,
        ..
    }: &Scanned,
) -> Option<Observation> {
    // Where more than the marker differs, this was an ordinary rollback.
    let restart = lost_restarts
        .iter()
        .find(|restart| restart.revisions_like(history.template()).next().is_some())?;
    let survivors = restart.survivors(history);
    let pods = match survivors.len() {
        0 if history.pods.is_empty() => "No pod was seen to compare it with.".to_owned(),
        0 => "No pod is older than that restart.".to_owned(),
        older => format!(
            "{} older than that restart, and the rollout has not settled.",
            history.share_of_pods(older)
        ),
    };
    let message = format!(
        "{} {pods} Unless a person undid it, the next restart may go the same way.",
        restart.describe(history)
    );
    Some(
        Observation::info(message)
            .about(&survivors)
            .since(restart.began),
    )
}

fn beyond_telling(history: &WorkloadHistory) -> Option<Observation> {
    let number = history.pruned_predecessor()?;
    Some(Observation::info(format!(
        "It went back from revision {number} to an earlier template, and that revision has been pruned, so whether it was \
         a restart cannot be told. With a revisionHistoryLimit of 1 or more, a reverted restart shows."
    )))
}
