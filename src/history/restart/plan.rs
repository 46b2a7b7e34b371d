//! A restart's first state: what it means to do about each workload, and in which order.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::clock::Clock;
use super::decision::{Decider, Decision, proof_for};
use super::eviction;
use super::hazard::Hazard;
use super::old_pods::{self, Changes, OldPods};
use super::options::{Means, Method, RunOptions};
use super::prerequisites::PodPrerequisites;
use super::schedule::needs_a_trial;
use super::state::{RunState, StepState, Task, WorkloadState};
use crate::history::goal::{Goal, Proof};
use crate::history::health::HealthLog;
use crate::history::pod_names::names_of;
use crate::history::rollout_status::{Ending, RolloutStatus};
use crate::history::workload_history::WorkloadHistory;
use crate::workload::text::count;
use crate::workload::{Pod, WorkloadRef};

pub struct RestartPlan {
    /// In the order in which they begin.
    pub steps: Vec<PlannedStep>,
    /// Each Deployment that only holds the template of a selected Rollout, with that Rollout.
    pub template_holders: Vec<(WorkloadRef, WorkloadRef)>,
    options: RunOptions,
    versions: BTreeMap<String, String>,
}

pub struct PlannedStep {
    pub state: WorkloadState,
    pub(super) hazards: Vec<Hazard>,
    /// What would be done, for a dry run.
    description: String,
    order: Order,
}

/// Picked workloads are sorted by this.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    /// Some of its pods have the new value, or may have, since they were starting during the write.
    HasNewerPods,
    /// It is about to start a pod, as in a rollout or after an interrupted eviction, and so gets the new value anyway.
    StartsAPod,
    /// An earlier value has harmed it, so another bad value harms nothing more.
    AlreadyHarmed,
    KeepsItsOldPods,
    KeepsSomePods,
    GoesDown,
    /// A marker replaces none of its pods, and so tries nothing out.
    OnDelete,
}

struct Planner<'a> {
    old_pods: OldPods<'a>,
    changes: Changes<'a>,
    options: RunOptions,
    prerequisites: &'a PodPrerequisites,
    now: Timestamp,
}

impl RestartPlan {
    pub fn make(
        histories: &[WorkloadHistory],
        old_pods: OldPods,
        options: RunOptions,
        prerequisites: &PodPrerequisites,
        now: Timestamp,
    ) -> Self {
        let same_for_all = |_: &WorkloadHistory| options.means;
        Self::make_with(
            same_for_all,
            histories,
            old_pods,
            options,
            prerequisites,
            now,
        )
    }

    /// The same, where workloads differ in what they allow.
    pub fn make_with(
        means_of: impl Fn(&WorkloadHistory) -> Means,
        histories: &[WorkloadHistory],
        old_pods: OldPods,
        mut options: RunOptions,
        prerequisites: &PodPrerequisites,
        now: Timestamp,
    ) -> Self {
        options.chosen_by = old_pods.chosen_by();
        let (mut changes, mut versions) = (Changes::new(), BTreeMap::new());
        if let OldPods::Stale(evidence) = old_pods {
            changes = old_pods::changes(evidence, histories);
            for (namespace, source) in changes.keys() {
                let version = evidence.last_change(namespace, source).resource_version;
                versions.extend(version.map(|it| (source.in_namespace(namespace), it)));
            }
        }
        let planner = Planner {
            old_pods,
            changes,
            options,
            prerequisites,
            now,
        };
        let (mut steps, mut template_holders) = (Vec::new(), Vec::new());
        for history in histories {
            match rollout_made_from(history, histories) {
                Some(rollout) => {
                    template_holders.push((history.workload.reference.clone(), rollout.clone()));
                }
                None => steps.push(planner.plan(history, means_of(history))),
            }
        }
        if options.is_picked() {
            steps.sort_by_key(|step| step.order);
        }
        Self {
            steps,
            template_holders,
            options,
            versions,
        }
    }

    /// A workload that was named for a marker, and is paused.
    pub fn paused_workload(&self) -> Option<&WorkloadRef> {
        if self.options.is_picked() || self.options.means.method != Method::Marker {
            return None;
        }
        let is_paused = |step: &&PlannedStep| step.hazards.contains(&Hazard::Paused);
        Some(&self.steps.iter().find(is_paused)?.state.workload)
    }

    pub fn start(self, clock: Clock) -> RunState {
        RunState {
            options: self.options,
            clock,
            workloads: self.steps.into_iter().map(|step| step.state).collect(),
            versions: self.versions,
        }
    }

    /// Each workload as it would end a dry run.
    pub fn rehearse(&self) -> Vec<WorkloadState> {
        let (mut results, mut earlier, mut number) = (Vec::new(), Vec::new(), 0);
        for step in &self.steps {
            let mut state = step.state.clone();
            state.status = match &state.task {
                Task::Wait | Task::Check => RolloutStatus::ended_as(Ending::Done, String::new()),
                Task::Refuse(refusal) => refusal.clone(),
                Task::Follow | Task::WriteMarker | Task::Evict(_) => {
                    number += 1;
                    let is_a_trial = !self.options.keeps_going && needs_a_trial(&state, &earlier);
                    step.rehearsal(number, is_a_trial)
                }
            };
            if !matches!(state.task, Task::Refuse(_)) {
                earlier.push(&step.state);
            }
            state.state = StepState::Ended;
            results.push(state);
        }
        results
    }
}

impl PlannedStep {
    pub fn rehearsal(&self, number: usize, is_a_trial: bool) -> RolloutStatus {
        let role = if is_a_trial { ", the trial" } else { "" };
        let message = format!("Step {number}{role}. {}", self.description);
        let mut status = RolloutStatus::ended_as(Ending::DryRun, message);
        for hazard in &self.hazards {
            status.add_sentence(&hazard.to_string());
        }
        if let Task::Evict(queue) = &self.state.task {
            status.pods = queue.names_left();
        }
        status
    }
}

/// A marker on such a Deployment would start a release of the Rollout, and cancel its restart.
fn rollout_made_from<'a>(
    history: &WorkloadHistory,
    all: &[WorkloadHistory<'a>],
) -> Option<&'a WorkloadRef> {
    if history.workload.plan.desired > 0 || !history.pods.is_empty() {
        return None;
    }
    let is_its_rollout = |other: &&WorkloadHistory| {
        let holder = other.template_holder;
        holder.is_some_and(|holder| holder.id == history.workload.id)
    };
    Some(&all.iter().find(is_its_rollout)?.workload.reference)
}

impl Planner<'_> {
    fn plan(&self, history: &WorkloadHistory, means: Means) -> PlannedStep {
        let (options, now) = (&self.options.with(means), self.now);
        let old_pods = self.old_pods.of(history, options.means.method);
        let mut state = WorkloadState {
            workload: history.workload.reference.clone(),
            means,
            goal: Goal {
                old_pods: old_pods.iter().map(|pod| pod.id.clone()).collect(),
                proof: Proof::Age,
            },
            health_log: HealthLog::new(self.old_pods.changed_at(history)),
            ..WorkloadState::default()
        };
        state.status.pods = names_of(&old_pods);

        let mut old_copies = Vec::new();
        if let OldPods::Stale(evidence) = self.old_pods {
            state.trial = old_pods::trial_of(history, &old_pods, evidence, &self.changes);
            old_copies = Hazard::of_survey(history, &old_pods, evidence);
        }
        let decider = Decider {
            history,
            options,
            trial: &state.trial,
            prerequisites: self.prerequisites,
            now,
        };
        let Decision { mut task, hazards } = decider.decide(&old_pods, old_copies);
        if options.is_picked() && old_pods.is_empty() {
            task = Task::Check;
        }
        state.state = match task {
            Task::Follow => {
                state.goal.proof = proof_for(history);
                StepState::Rolling
            }
            _ => StepState::Checking,
        };
        state.task = task;
        PlannedStep {
            description: describe(&state.task, history, &old_pods, now),
            order: order_of(&state, history, now),
            state,
            hazards,
        }
    }
}

fn order_of(state: &WorkloadState, history: &WorkloadHistory, now: Timestamp) -> Order {
    const RECENTLY: SignedDuration = SignedDuration::from_mins(5);
    let plan = &history.workload.plan;
    let lacks_a_pod = (history.active_pods().count() as i64) < plan.desired;
    let is_down = |pod: &Pod| pod.ended_containers.iter().any(|it| it.is_down);
    let is_stuck =
        history.workload.counts.has_old_pods() && history.active_pods().any(|pod| !pod.is_ready());
    let pods_down = match state.task {
        Task::Evict(_) => 1,
        _ => plan.pods_down_at_once,
    };
    let is_rolling = !history.is_settled() && !plan.is_held() && !plan.is_on_delete;
    let has_started_since = |pod: &Pod| pod.started.is_some() && pod.started >= state.trial.since;
    if history.active_pods().any(has_started_since) || !state.goal.new_pods(history).is_empty() {
        Order::HasNewerPods
    } else if is_rolling
        || (lacks_a_pod && history.has_a_terminating_pod())
        || history.pod_pending_since() > Some(now - RECENTLY)
    {
        Order::StartsAPod
    } else if plan.is_on_delete && matches!(state.task, Task::WriteMarker) {
        Order::OnDelete
    } else if is_stuck || history.active_pods().any(is_down) {
        Order::AlreadyHarmed
    } else if pods_down == 0 {
        Order::KeepsItsOldPods
    } else if pods_down < plan.desired {
        Order::KeepsSomePods
    } else {
        Order::GoesDown
    }
}

fn describe(task: &Task, history: &WorkloadHistory, old_pods: &[&Pod], now: Timestamp) -> String {
    match task {
        Task::WriteMarker => {
            let pods = count(history.workload.plan.desired, "pod");
            format!("It would be restarted. It has {pods}.")
        }
        Task::Evict(queue) => {
            let pods = queue.names_left().join(", ");
            match eviction::shortfall(history, now) {
                None => format!("Would evict, in this order: {pods}."),
                Some(why) => format!("{why} Once it is whole, would evict, in this order: {pods}."),
            }
        }
        _ if old_pods.is_empty() => "It has no pod to replace.".to_owned(),
        _ => format!(
            "It would only be followed, since a restart of its {} has begun already.",
            count(old_pods.len(), "old pod")
        ),
    }
}
