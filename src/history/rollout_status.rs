//! Where one rollout stands, from one view of its workload, revisions and pods.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::extra_pods::ExtraPods;
use super::goal::{Goal, Proof};
use super::leftovers;
use super::lost_restart::{lost_restarts, reverted_restart};
use super::observed_restart::ObservedRestart;
use super::pod_names::{in_words, names_of};
use super::pods_in_the_way::PodsInTheWay;
use super::workload_history::WorkloadHistory;
use crate::workload::kinds::Failure;
use crate::workload::markers::MarkerValue;
use crate::workload::text::count;
use crate::workload::{Pod, marker_time};

/// The `result` of a workload in `wait` and `restart`. Of the problems, the most urgent comes first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Ending {
    Done,
    DryRun,
    Unhealthy,
    ProgressDeadline,
    Aborted,
    Timeout,
    RestartReverted,
    Violation,
    Paused,
    Partitioned,
    OnDelete,
    Orphaned,
    Deleted,
    Refused,
    Skipped,
}

impl Ending {
    pub fn is_a_problem(self) -> bool {
        !matches!(self, Self::Done | Self::DryRun)
    }

    /// Whether the rollout has failed, and was not merely undone, held back or left alone.
    pub fn is_a_failure(self) -> bool {
        matches!(
            self,
            Self::Unhealthy | Self::ProgressDeadline | Self::Aborted | Self::Timeout
        )
    }
}

/// Whether a workload, its revisions and its pods, which are read one after another, belong together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Consistency {
    #[default]
    Consistent,
    /// The workload changed while the others were read, so nothing can be concluded from them.
    Stale,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RolloutStatus {
    /// None while the rollout goes on.
    pub ending: Option<Ending>,
    pub message: String,
    /// The names of the pods that are in the way.
    pub pods: Vec<String>,
    /// The command that tells more.
    pub hint: Option<String>,
    /// It is not stored, since a marker may be the hash of a Secret.
    #[serde(skip)]
    pub reverted: Option<RevertedMarker>,
    /// It is done unless it has lost a restart, which cannot be told.
    pub is_in_doubt: bool,
}

/// The marker of a reverted restart.
#[derive(Clone)]
pub struct RevertedMarker {
    pub marker: MarkerValue,
    /// When that restart began.
    pub since: Option<Timestamp>,
}

impl RolloutStatus {
    pub fn in_progress(message: String) -> Self {
        Self {
            message,
            ..Self::default()
        }
    }

    pub fn ended_as(ending: Ending, message: String) -> Self {
        Self {
            ending: Some(ending),
            ..Self::in_progress(message)
        }
    }

    pub fn add_sentence(&mut self, sentence: &str) {
        self.message = format!("{} {sentence}", self.message).trim().to_owned();
    }

    pub fn of(
        history: &WorkloadHistory,
        consistency: Consistency,
        observed: &[ObservedRestart],
        goal: &Goal,
        now: Timestamp,
    ) -> Self {
        let workload = history.workload;
        if let Some(name) = history.missing_template_holder() {
            return Self::in_progress(format!(
                "The Deployment {name}, which holds its template, is not there."
            ));
        }
        if consistency == Consistency::Stale || !history.is_observed() {
            let generation = match history.template_holder {
                Some(holder) if workload.is_observed => {
                    format!("{} of {}", holder.generation, holder.reference)
                }
                _ => workload.generation.to_string(),
            };
            return Self::in_progress(format!(
                "The controller has not seen generation {generation} yet."
            ));
        }
        if let Some(reverted) = Self::reverted(history, observed, now) {
            return reverted;
        }
        if let Some(restart_at) = history.dropped_restart(now) {
            let (story, fix) = leftovers::dropped_restart(history, restart_at);
            let pods: Vec<_> = history.active_pods().collect();
            return Self::ended(Ending::RestartReverted, story, &pods, fix);
        }

        let pods = PodsInTheWay::of(history, goal, now);
        let counts = workload.counts;
        let old_pods = count(pods.old_count() + history.orphans.len(), "old pod");
        let (progress, ending) = match goal.proof {
            Proof::RestartAt { had_failed } if goal.goes_by_age(history) => {
                let (ready, wanted) = (ready_pods(history), count(wanted_pods(history), "pod"));
                let progress = format!("{ready} of {wanted} ready, {old_pods} left.");
                (progress, ending_by_age(history, &pods, had_failed))
            }
            Proof::Age => {
                let (ready, wanted) = (ready_pods(history), workload.plan.desired);
                let progress = format!(
                    "{ready} of {} ready, {old_pods} left.",
                    count(wanted, "pod")
                );
                let is_done = ready >= wanted && pods.old_count() == 0;
                let why = "Its rollout is still not over.".to_owned();
                (progress, is_done.then_some((Ending::Done, why)))
            }
            _ => {
                let replicas = count(workload.plan.desired, "replica");
                let progress = format!(
                    "{} of {replicas} updated, {} available, {old_pods} left.",
                    counts.updated, counts.available
                );
                (progress, ending_of(history, &pods, now))
            }
        };
        let (ending, why) = match ending {
            Some((Ending::Done, _)) if !history.orphans.is_empty() => {
                return Self::orphaned(&progress, &history.orphans);
            }
            Some((ending, why)) => (Some(ending), why),
            None => (None, pods.explain(history, now)),
        };
        let pods = if ending == Some(Ending::Done) {
            Vec::new()
        } else {
            pods.names()
        };
        let message = format!("{progress} {why}").trim_end().to_owned();
        Self {
            ending,
            pods,
            hint: match goal.proof {
                Proof::Age => way_to_finish(history, now),
                _ => None,
            },
            is_in_doubt: ending == Some(Ending::Done)
                && !goal.goes_by_age(history)
                && history.pruned_predecessor().is_some(),
            ..Self::in_progress(message)
        }
    }

    fn ended(ending: Ending, message: String, pods: &[&Pod], fix: String) -> Self {
        Self {
            ending: Some(ending),
            pods: names_of(pods),
            hint: Some(fix),
            ..Self::in_progress(message)
        }
    }

    fn orphaned(progress: &str, orphans: &[&Pod]) -> Self {
        let message = format!(
            "{progress} {} Still running: {}.",
            leftovers::ORPHANED,
            in_words(orphans)
        );
        Self::ended(
            Ending::Orphaned,
            message,
            orphans,
            leftovers::fix_for_orphan(orphans[0]),
        )
    }

    fn reverted(
        history: &WorkloadHistory,
        observed: &[ObservedRestart],
        now: Timestamp,
    ) -> Option<Self> {
        let failure = |story: String, survivors: &[&Pod], marker: &MarkerValue, since| Self {
            ending: Some(Ending::RestartReverted),
            message: format!(
                "{story} {} older than that restart: {}.",
                history.share_of_pods(survivors.len()),
                in_words(survivors)
            ),
            pods: names_of(survivors),
            hint: None,
            reverted: Some(RevertedMarker {
                marker: marker.clone(),
                since,
            }),
            is_in_doubt: false,
        };
        if let Some(restart) = reverted_restart(history, &lost_restarts(history, now)) {
            return Some(failure(
                restart.describe(history),
                &restart.survivors(history),
                restart.marker,
                restart.began,
            ));
        }
        for restart in observed {
            let survivors = restart.survivors(history, now);
            if !survivors.is_empty() {
                return Some(failure(
                    restart.describe(),
                    &survivors,
                    &restart.marker,
                    marker_time(&restart.marker.value),
                ));
            }
        }
        None
    }
}

fn way_to_finish(history: &WorkloadHistory, now: Timestamp) -> Option<String> {
    let (_, fix) = ExtraPods::waiting_in(history, now)?.diagnose(history)?;
    Some(fix)
}

fn ready_pods(history: &WorkloadHistory) -> i64 {
    history.active_pods().filter(|pod| pod.is_ready()).count() as i64
}

/// In the middle of a release, a Rollout's ReplicaSets together may want more pods than it has replicas.
fn wanted_pods(history: &WorkloadHistory) -> i64 {
    let of_revisions: i64 = history.revisions.iter().map(|it| it.wanted_pods).sum();
    of_revisions.max(history.workload.plan.desired)
}

/// How a Rollout's restart has ended and why, if it has. Its release stands still meanwhile.
fn ending_by_age(
    history: &WorkloadHistory,
    pods: &PodsInTheWay,
    had_failed: bool,
) -> Option<(Ending, String)> {
    let (plan, counts) = (&history.workload.plan, history.workload.counts);
    match &plan.failure {
        // The controller refuses the spec, and so evicts nothing.
        Some(failure @ Failure::Degraded { .. }) => {
            return Some((Ending::Aborted, failure.to_string()));
        }
        Some(failure @ Failure::Aborted { .. }) if !had_failed => {
            return Some((Ending::Aborted, failure.to_string()));
        }
        Some(failure @ Failure::ProgressDeadline) if !had_failed => {
            return Some((Ending::ProgressDeadline, failure.to_string()));
        }
        _ => {}
    }
    let is_whole = ready_pods(history) >= wanted_pods(history) && counts.available >= plan.desired;
    if !is_whole || pods.old_count() > 0 {
        return None;
    }
    let release = match &plan.failure {
        Some(_) => "Its release has failed, as it had before.",
        None => "It is still paused.",
    };
    Some((Ending::Done, release.to_owned()))
}

/// How the rollout has ended and why, if it has.
fn ending_of(
    history: &WorkloadHistory,
    pods: &PodsInTheWay,
    now: Timestamp,
) -> Option<(Ending, String)> {
    let workload = history.workload;
    let (plan, counts) = (&workload.plan, workload.counts);
    let is_whole = counts.available >= plan.desired && ready_pods(history) >= plan.desired;
    let is_updated = history.is_settled() && counts.updated == plan.desired && !plan.is_unpromoted;
    if is_updated && is_whole && pods.old_count() == 0 {
        let caveat = history.pruned_predecessor().map(|number| {
            format!("It went back from revision {number}, which has been pruned, so whether that was a restart cannot be told.")
        });
        return Some((Ending::Done, caveat.unwrap_or_default()));
    }

    if let Some(failure @ (Failure::Aborted { .. } | Failure::Degraded { .. })) = &plan.failure {
        return Some((
            Ending::Aborted,
            format!("{failure} {}", pods.explain_old())
                .trim_end()
                .to_owned(),
        ));
    }
    let has_never_started = history.revisions.is_empty() && plan.desired > 0;
    let has_a_change_pending = !history.is_settled() || plan.is_unpromoted || has_never_started;
    if plan.is_paused && has_a_change_pending && workload.resumes_by_itself_at(now).is_none() {
        let held = if pods.outdated.is_empty() {
            String::new()
        } else {
            format!(", so these stay: {}", in_words(&pods.outdated))
        };
        return Some((
            Ending::Paused,
            format!(
                "It is paused{held}. To go on, run: {}",
                workload.command(plan.unpausing())
            ),
        ));
    }
    if plan.is_on_delete && !pods.outdated.is_empty() && !history.is_settled() {
        let why = "Its update strategy is OnDelete, so these stay until someone deletes them";
        return Some((
            Ending::OnDelete,
            format!("{why}: {}.", in_words(&pods.outdated)),
        ));
    }
    let only_outdated_pods_are_left =
        !pods.outdated.is_empty() && pods.outdated.len() == pods.old_count();
    if workload.has_reached_partition() && is_whole && only_outdated_pods_are_left {
        let why = format!("Its partition of {} holds these back", plan.partition);
        return Some((
            Ending::Partitioned,
            format!("{why}: {}.", in_words(&pods.outdated)),
        ));
    }
    if let Some(failure @ Failure::ProgressDeadline) = &plan.failure {
        return Some((
            Ending::ProgressDeadline,
            format!("{failure} {}", pods.explain_unready(history))
                .trim_end()
                .to_owned(),
        ));
    }
    None
}
