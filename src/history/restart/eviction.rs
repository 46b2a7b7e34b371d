//! Which pod of a workload is evicted next, and when. These questions are asked anew before each eviction.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::history::extra_pods::ExtraPods;
use crate::history::pod_names::in_words;
use crate::history::workload_history::WorkloadHistory;
use crate::workload::Pod;
use crate::workload::kinds::PodIdentity;
use crate::workload::text::{count, some_names};

/// An old ReplicaSet replaces an evicted pod too, and that replacement may take the place before the extra pod does.
const FURTHER_TRIES: usize = 2;

/// The pods are chosen once, so a replacement is among them only while it keeps an extra pod waiting.
#[derive(Clone, Serialize, Deserialize)]
pub struct EvictionQueue {
    /// The next one first.
    left: Vec<QueuedPod>,
    evicted: Vec<QueuedPod>,
    /// The next pod's eviction was sent, and may have taken effect with no answer.
    pub(super) is_unanswered: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct QueuedPod {
    id: String,
    name: String,
    node: String,
}

impl QueuedPod {
    fn of(pod: &Pod) -> Self {
        Self {
            id: pod.id.clone(),
            name: pod.name().to_owned(),
            node: pod.node.clone(),
        }
    }

    /// None once it is terminating or gone.
    fn find_in<'a>(&self, history: &WorkloadHistory<'a>) -> Option<&'a Pod> {
        history.active_pods().find(|pod| pod.id == self.id)
    }
}

impl EvictionQueue {
    /// A StatefulSet's pods go from the highest ordinal down, as in its own updates. Others go oldest first.
    pub(super) fn new(history: &WorkloadHistory, pods: &[&Pod]) -> Self {
        let mut pods = pods.to_vec();
        pods.retain(|pod| history.would_recreate(pod));
        if history.workload.kind.pod_identity == PodIdentity::Ordinal {
            pods.sort_by_key(|pod| Reverse(pod.ordinal()));
        } else {
            pods.sort_by_key(|pod| pod.created);
        }
        Self {
            left: pods.into_iter().map(QueuedPod::of).collect(),
            evicted: Vec::new(),
            is_unanswered: false,
        }
    }

    pub fn names_left(&self) -> Vec<String> {
        self.left.iter().map(|pod| pod.name.clone()).collect()
    }

    /// Whether a pod has been evicted, or may have been.
    pub fn has_begun(&self) -> bool {
        self.has_evicted() || self.is_unanswered
    }

    pub(super) fn has_evicted(&self) -> bool {
        !self.evicted.is_empty()
    }

    pub(super) fn next_in<'a>(&self, history: &WorkloadHistory<'a>) -> Option<&'a Pod> {
        self.left.iter().find_map(|pod| pod.find_in(history))
    }

    pub(super) fn note_next_evicted(&mut self) {
        self.evicted.push(self.left.remove(0));
        self.is_unanswered = false;
    }

    /// Whether the first replacement has yet to show what the value does.
    pub(super) fn is_on_trial(&self) -> bool {
        self.evicted.len() <= 1
    }

    /// Strikes off the pods that have gone, whoever removed them.
    pub(super) fn update(&mut self, history: &WorkloadHistory, now: Timestamp) {
        let staying = HashSet::<_>::from_iter(history.active_pods().map(|pod| &pod.id));
        let stays = |pod: &QueuedPod| staying.contains(&pod.id);
        if self.is_unanswered && self.left.first().is_some_and(|pod| !stays(pod)) {
            self.note_next_evicted();
        }
        self.left.retain(stays);

        let desired = history.workload.plan.desired as usize;
        let most = match ExtraPods::waiting_in(history, now) {
            Some(extra) if extra.pods.is_empty() => 0,
            Some(extra) if extra.is_certain() => desired * (1 + FURTHER_TRIES),
            // The extra pod may simply be broken.
            Some(_) => desired + FURTHER_TRIES,
            None => 0,
        };
        if self.left.is_empty() && self.evicted.len() < most {
            let outdated = history.active_pods().filter(|pod| !history.is_current(pod));
            let oldest = outdated.min_by_key(|pod| pod.created);
            self.left.extend(oldest.map(QueuedPod::of));
        }
    }

    /// The node of the last evicted pod, if a DaemonSet no longer wants it. It then looks whole with one pod fewer.
    pub(super) fn abandoned_node(&self, history: &WorkloadHistory) -> Option<&str> {
        let node = &self.evicted.last()?.node;
        let is_bound = history.workload.kind.pod_identity == PodIdentity::Node;
        (is_bound && !node.is_empty() && !history.nodes().contains(node)).then_some(node)
    }
}

/// What keeps the workload from being whole: at rest, with exactly the pods that it wants, and all of them available.
///
/// Extra pods that wait for an old pod do not count.
pub(super) fn shortfall(history: &WorkloadHistory, now: Timestamp) -> Option<String> {
    let (workload, plan) = (history.workload, &history.workload.plan);
    if !history.is_observed() {
        return Some(format!(
            "The controller has not seen generation {} yet.",
            workload.generation
        ));
    }
    let (terminating, mut active): (Vec<&Pod>, Vec<&Pod>) =
        history.pods.iter().partition(|pod| pod.is_terminating);
    if !terminating.is_empty() {
        return Some(format!("Still terminating: {}.", in_words(&terminating)));
    }
    let extra = ExtraPods::waiting_in(history, now);
    active.retain(|pod| !extra.as_ref().is_some_and(|it| it.contains(pod)));
    let unready = Vec::from_iter(active.iter().copied().filter(|pod| !pod.is_ready()));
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
    let is_rolling = plan.is_unpromoted || (workload.counts.has_old_pods() && !plan.is_on_delete);
    if is_rolling && extra.is_none() {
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
                some_names(self.evicted.iter().map(|pod| &pod.name))
            )?;
        }
        if let Some(next) = self.left.first() {
            write!(f, " Left to evict: {}.", some_names(self.names_left()))?;
            if self.is_unanswered {
                write!(
                    f,
                    " Perhaps {} was evicted: that has had no clear answer.",
                    next.name
                )?;
            }
        }
        Ok(())
    }
}
