//! Which pod of a workload is evicted next, and when. These questions are asked anew before each eviction.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use super::hazard::Hazard;
use super::request::{Method, RestartRequest};
use super::surroundings::Surroundings;
use crate::history::health::Health;
use crate::history::pod_names::in_words;
use crate::history::workload_history::WorkloadHistory;
use crate::workload::Pod;
use crate::workload::kinds::PodIdentity;
use crate::workload::text::{count, some_names};

/// The pods are chosen once, so a replacement is never among them.
#[derive(Clone)]
pub struct EvictionQueue {
    workload_id: String,
    /// The next one first.
    left: Vec<Pod>,
    evicted: Vec<Pod>,
    /// The next pod's eviction was sent, and may have taken effect with no answer.
    pub is_unanswered: bool,
}

pub enum NextEviction {
    Pod(Box<Pod>),
    /// With what it waits for.
    Wait(String),
    /// No further pod may go, however long one waits. The words follow the workload's name.
    GiveUp(String),
    Finished,
}

impl EvictionQueue {
    /// A StatefulSet's pods go from the highest ordinal down, as in its own updates. Others go oldest first.
    pub fn new(history: &WorkloadHistory, pods: &[&Pod]) -> Self {
        let own = pods.iter().filter(|pod| history.would_recreate(pod));
        let mut left: Vec<Pod> = own.map(|pod| (*pod).clone()).collect();
        if history.workload.kind.pod_identity == PodIdentity::Ordinal {
            left.sort_by_key(|pod| Reverse(pod.ordinal()));
        } else {
            left.sort_by_key(|pod| pod.created);
        }
        Self {
            workload_id: history.workload.id.clone(),
            left,
            evicted: Vec::new(),
            is_unanswered: false,
        }
    }

    pub fn names_left(&self) -> Vec<&str> {
        self.left.iter().map(Pod::name).collect()
    }

    pub fn note_next_evicted(&mut self) {
        self.evicted.push(self.left.remove(0));
    }

    /// Strikes off the pods that have gone, whoever removed them.
    pub fn update(&mut self, history: &WorkloadHistory) {
        let staying: HashSet<_> = history.active_pods().map(|pod| &pod.id).collect();
        let stays = |pod: &Pod| staying.contains(&pod.id);
        if self.is_unanswered && self.left.first().is_some_and(|pod| !stays(pod)) {
            self.note_next_evicted();
            self.is_unanswered = false;
        }
        self.left.retain(stays);
    }

    /// `health` is that of the workload's new pods.
    pub fn next(
        &self,
        history: &WorkloadHistory,
        health: &Health,
        request: &RestartRequest,
    ) -> NextEviction {
        if history.workload.id != self.workload_id {
            return NextEviction::GiveUp("was deleted and created again".to_owned());
        }
        let left = Vec::from_iter(&self.left);
        let hazards = Hazard::all_of(history, &left, Method::Eviction, &Surroundings::default());
        if let Some(hazard) = hazards.iter().find(|hazard| hazard.refuses(request))
            && !left.is_empty()
        {
            let way_out = hazard.way_out(history).unwrap_or_default();
            return NextEviction::GiveUp(
                format!("has changed. {hazard} {way_out}")
                    .trim_end()
                    .to_owned(),
            );
        }
        if let Some(why) = shortfall(history) {
            return NextEviction::Wait(why);
        }
        // A DaemonSet that no longer wants a node looks whole with one pod fewer.
        if history.workload.kind.pod_identity == PodIdentity::Node
            && let Some(Pod { node, .. }) = self.evicted.last()
            && !history.nodes().contains(node)
        {
            return NextEviction::GiveUp(format!(
                "has put no pod back on the node {node}: look at that node's taints and labels"
            ));
        }
        let Some(pod) = self.left.first() else {
            return NextEviction::Finished;
        };
        let is_value_on_trial = self.evicted.len() <= 1 || health.has_setback;
        if is_value_on_trial && !health.is_settled() {
            return NextEviction::Wait(health.explain());
        }
        NextEviction::Pod(Box::new(pod.clone()))
    }
}

/// What keeps the workload from being whole: at rest, with exactly the pods that it wants, and all of them available.
pub fn shortfall(history: &WorkloadHistory) -> Option<String> {
    let (workload, plan) = (history.workload, &history.workload.plan);
    if !history.is_observed() {
        return Some(format!(
            "The controller has not seen generation {} yet.",
            workload.generation
        ));
    }
    let (terminating, active): (Vec<&Pod>, Vec<&Pod>) =
        history.pods.iter().partition(|pod| pod.is_terminating);
    if !terminating.is_empty() {
        return Some(format!("Still terminating: {}.", in_words(&terminating)));
    }
    let unready: Vec<_> = history
        .active_pods()
        .filter(|pod| !pod.is_ready())
        .collect();
    if !unready.is_empty() {
        return Some(format!("Not ready: {}.", in_words(&unready)));
    }
    // A pod too many would not come back: the workload is scaling down, or a taint bars the node to its DaemonSet.
    let own = active
        .iter()
        .filter(|pod| history.would_recreate(pod))
        .count();
    if own as i64 != plan.desired {
        return Some(format!(
            "It has {} and wants {}.",
            count(own, "pod"),
            plan.desired
        ));
    }
    // A ready pod is available only after `minReadySeconds`.
    if workload.counts.available < plan.desired {
        return Some(format!(
            "{} of {} available.",
            workload.counts.available,
            count(plan.desired, "pod")
        ));
    }
    // The controller is about to take a pod down itself, and an old ReplicaSet would recreate the old template.
    if plan.is_unpromoted || (workload.counts.has_old_pods() && !plan.is_on_delete) {
        return Some("A rollout is under way.".to_owned());
    }
    None
}

/// `Evicted db-2. Left to evict: db-1, db-0.`
impl fmt::Display for EvictionQueue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.evicted.is_empty() {
            write!(f, "Evicted no pod.")?;
        } else {
            write!(
                f,
                "Evicted {}.",
                some_names(self.evicted.iter().map(Pod::name))
            )?;
        }
        if let Some(next) = self.left.first() {
            write!(f, " Left to evict: {}.", some_names(self.names_left()))?;
            if self.is_unanswered {
                write!(f, " The eviction of {} has had no answer.", next.name())?;
            }
        }
        Ok(())
    }
}
