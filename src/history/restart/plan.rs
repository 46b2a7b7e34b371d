//! What a restart does about each workload, decided before its first write.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::eviction::{self, EvictionQueue};
use super::hazard::Hazard;
use super::request::{Method, OldPods, RestartRequest};
use super::surroundings::Surroundings;
use crate::history::goal::{Goal, Proof};
use crate::history::pod_names::names_of;
use crate::history::workload_history::WorkloadHistory;
use crate::workload::kinds::PodIdentity;
use crate::workload::sources::Source;
use crate::workload::text::count;
use crate::workload::{Pod, WorkloadRef};

pub struct RestartPlan {
    /// In the order in which they begin.
    pub steps: Vec<Step>,
    /// Each Deployment that only holds the template of a selected Rollout, with that Rollout.
    pub template_holders: Vec<(WorkloadRef, WorkloadRef)>,
}

pub struct Step {
    /// The workload's index among the histories that the plan was made from.
    pub place: usize,
    pub workload: WorkloadRef,
    pub action: RestartAction,
    /// The hazards that do not refuse it.
    pub accepted_hazards: Vec<Hazard>,
    pub goal: Goal,
    /// The names of the pods that have to go.
    pub old_pods: Vec<String>,
    /// What would be done, for a dry run.
    pub description: String,
    pub changed_at: Option<Timestamp>,
    /// The picking sources that its new pods will try out.
    pub sources: BTreeSet<Source>,
    /// A source has picked it, and some of its pods are not stale.
    pub has_new_value: bool,
    /// The nodes on which it has to have a pod afterwards too.
    pub nodes: BTreeSet<String>,
    pub holds_back_a_template: bool,
}

pub enum RestartAction {
    WriteMarker,
    Evict(EvictionQueue),
    /// Its old pods are on their way out already, or it has none.
    Follow,
    /// It reads a picking source and has no stale pod, so only its health is of interest.
    Check,
    Refuse {
        hazards: Vec<Hazard>,
        way_out: Option<String>,
    },
}

/// With a source, the steps are sorted by this. The first that replaces pods is the trial.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    /// It shows what the new value does at no cost.
    HasNewValue,
    /// An earlier value has harmed it, so another bad value harms nothing more.
    AlreadyHarmed,
    KeepsItsOldPods,
    KeepsSomePods,
    GoesDown,
    /// `OnDelete` will swallow its restart, which tries nothing out.
    Swallows,
}

impl RestartPlan {
    pub fn make(
        histories: &[WorkloadHistory],
        request: &RestartRequest,
        surroundings: &Surroundings,
        now: Timestamp,
    ) -> Self {
        let (mut steps, mut template_holders) = (Vec::new(), Vec::new());
        for (place, history) in histories.iter().enumerate() {
            match rollout_made_from(history, histories) {
                Some(rollout) => {
                    template_holders.push((history.workload.reference.clone(), rollout.clone()));
                }
                None => steps.push(Step::plan(place, history, request, surroundings, now)),
            }
        }
        if request.is_picked() {
            steps.sort_by_key(|step| step.order(&histories[step.place]));
        }
        Self {
            steps,
            template_holders,
        }
    }

    /// The first workload that is refused because it is paused.
    pub fn paused_workload(&self) -> Option<&WorkloadRef> {
        let is_paused = |step: &&Step| match &step.action {
            RestartAction::Refuse { hazards, .. } => hazards.contains(&Hazard::Paused),
            _ => false,
        };
        Some(&self.steps.iter().find(is_paused)?.workload)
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

impl Step {
    fn plan(
        place: usize,
        history: &WorkloadHistory,
        request: &RestartRequest,
        surroundings: &Surroundings,
        now: Timestamp,
    ) -> Self {
        let workload = history.workload;
        let old_pods = request.old_pods_of(history);
        let mut running = old_pods.clone();
        running.retain(|pod| !pod.is_terminating);

        let mut action = action_for(history, &old_pods, &running, request, now);
        let mut hazards = match action {
            RestartAction::WriteMarker | RestartAction::Evict(_) => {
                Hazard::all_of(history, &running, request.method, surroundings)
            }
            RestartAction::Follow => Hazard::of_following(history, &old_pods, surroundings),
            RestartAction::Check | RestartAction::Refuse { .. } => Vec::new(),
        };
        hazards.extend(Hazard::of_survey(history, &old_pods, request));
        hazards.sort();
        hazards.dedup();
        let (hazards, mut accepted_hazards): (Vec<_>, Vec<_>) =
            hazards.into_iter().partition(|it| it.refuses(request));
        if let Some(gravest) = hazards.first() {
            let way_out = gravest.way_out(history);
            action = RestartAction::Refuse { hazards, way_out };
            accepted_hazards.clear();
        }

        let goal = Goal {
            old_pods: old_pods.iter().map(|pod| pod.id.clone()).collect(),
            proof: match action {
                RestartAction::Check | RestartAction::Refuse { .. } => Proof::Health,
                _ if workload.kind.restarts_by_eviction() => Proof::RestartAt {
                    had_failed: workload.plan.failure.is_some(),
                },
                _ => Proof::Template,
            },
        };
        let mut step = Self {
            place,
            workload: workload.reference.clone(),
            description: action.describe(history, &old_pods),
            action,
            accepted_hazards,
            has_new_value: request.is_picked() && !goal.new_pods(history).is_empty(),
            goal,
            old_pods: names_of(&old_pods),
            changed_at: request.changed_at(history),
            sources: BTreeSet::new(),
            nodes: BTreeSet::new(),
            holds_back_a_template: history.holds_back_a_template_from(&running),
        };
        let tries_them_out = step.has_new_value || step.goal.proof != Proof::Health;
        if workload.plan.desired > 0 && tries_them_out {
            step.sources = request.sources_read_by(history);
        }
        if workload.kind.pod_identity == PodIdentity::Node {
            step.nodes = history.nodes();
        }
        step
    }

    fn order(&self, history: &WorkloadHistory) -> Order {
        let plan = &history.workload.plan;
        let is_down = |pod: &Pod| pod.ended_containers.iter().any(|it| it.is_down);
        let is_stuck = history.workload.counts.has_old_pods()
            && history.active_pods().any(|pod| !pod.is_ready());
        let pods_down = match self.action {
            RestartAction::Evict(_) => 1,
            _ => plan.pods_down_at_once,
        };
        if self.has_new_value || matches!(self.action, RestartAction::Follow) {
            Order::HasNewValue
        } else if plan.is_on_delete && matches!(self.action, RestartAction::WriteMarker) {
            Order::Swallows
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
}

/// `running` are those of the old pods that are not terminating.
fn action_for(
    history: &WorkloadHistory,
    old_pods: &[&Pod],
    running: &[&Pod],
    request: &RestartRequest,
    now: Timestamp,
) -> RestartAction {
    if old_pods.is_empty() && request.is_picked() {
        return RestartAction::Check;
    }
    match request.method {
        Method::Eviction if running.is_empty() => RestartAction::Follow,
        Method::Eviction => RestartAction::Evict(EvictionQueue::new(history, running)),
        Method::Marker if matches!(request.old_pods, OldPods::All) => RestartAction::WriteMarker,
        Method::Marker
            if running
                .iter()
                .all(|pod| is_being_replaced(history, pod, now)) =>
        {
            RestartAction::Follow
        }
        Method::Marker => RestartAction::WriteMarker,
    }
}

/// Whether the controller has been asked to replace the pod already, so that another marker would add nothing.
fn is_being_replaced(history: &WorkloadHistory, pod: &Pod, now: Timestamp) -> bool {
    let plan = &history.workload.plan;
    if history.is_being_evicted(pod, now) {
        return true;
    }
    let is_rollout = history.workload.kind.restarts_by_eviction();
    let may_stop_short = plan.is_held() || (plan.is_unpromoted && plan.has_release_gates);
    if plan.is_paused || (is_rollout && may_stop_short) {
        return false;
    }
    if history.is_observed() {
        return !history.is_current(pod);
    }
    // The revision of the latest template may not be there yet.
    let mut markers = history.template().markers.iter();
    markers.any(|marker| !pod.markers.contains(marker))
}

impl RestartAction {
    pub fn writes(&self) -> bool {
        matches!(self, Self::WriteMarker | Self::Evict(_))
    }

    fn describe(&self, history: &WorkloadHistory, old_pods: &[&Pod]) -> String {
        match self {
            Self::WriteMarker => {
                let pods = count(history.workload.plan.desired, "pod");
                format!("It would be restarted. It has {pods}.")
            }
            Self::Evict(queue) => {
                let pods = queue.names_left().join(", ");
                match eviction::shortfall(history) {
                    None => format!("Would evict, in this order: {pods}."),
                    Some(why) => {
                        format!("{why} Once it is whole, would evict, in this order: {pods}.")
                    }
                }
            }
            Self::Follow | Self::Check if old_pods.is_empty() => {
                "It has no pod to replace.".to_owned()
            }
            Self::Follow | Self::Check => format!(
                "It would only be followed, since a restart of its {} has begun already.",
                count(old_pods.len(), "old pod")
            ),
            Self::Refuse { hazards, .. } => {
                Vec::from_iter(hazards.iter().map(Hazard::to_string)).join(" ")
            }
        }
    }
}
