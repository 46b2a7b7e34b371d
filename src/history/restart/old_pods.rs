//! Which pods a restart is to replace.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::options::{Choice, Method};
use super::prerequisites::reads_of_replacements;
use super::trial::{Key, Trial};
use crate::history::stale::{Evidence, Verdict};
use crate::history::workload_history::WorkloadHistory;
use crate::workload::Pod;
use crate::workload::kinds::UnreadyPods;
use crate::workload::sources::{Source, SourceRead};

#[derive(Clone, Copy)]
pub enum OldPods<'a> {
    All,
    Before(Timestamp),
    /// Those that `stale` lists.
    Stale(&'a Evidence),
}

/// For each picking source, by namespace: a key that has changed since then is new. None if nothing tells.
pub(super) type Changes<'a> = BTreeMap<(&'a str, &'a Source), Option<Timestamp>>;

impl OldPods<'_> {
    pub fn choice(self) -> Choice {
        match self {
            Self::All => Choice::ByName,
            Self::Before(_) => Choice::ByAge,
            Self::Stale(_) => Choice::BySource,
        }
    }

    /// The workload's pods that have to go, terminating ones too.
    pub fn of<'h>(self, history: &WorkloadHistory<'h>, method: Method) -> Vec<&'h Pod> {
        let changed_at = self.changed_at(history);
        // A pod that crashed on an earlier value would try the new one only after a back-off of up to five minutes.
        let replaces_crashed_pods =
            method == Method::Marker && history.workload.plan.unready_pods == UnreadyPods::GoFirst;
        let is_old = |pod: &&Pod| match self {
            Self::All => true,
            // `stale` goes by the containers' start, and an undone restart by the pod's age. This satisfies both.
            Self::Before(since) => {
                let mut times = [pod.created, pod.started].into_iter().flatten();
                times.any(|time| time < since)
            }
            Self::Stale(evidence) => {
                evidence.verdict(pod) == Verdict::Stale
                    || (replaces_crashed_pods && is_down_since_before(pod, changed_at))
            }
        };
        history.pods.iter().copied().filter(is_old).collect()
    }

    /// When the value that the new pods are to get was written.
    pub(super) fn changed_at(self, history: &WorkloadHistory) -> Option<Timestamp> {
        match self {
            Self::All => None,
            Self::Before(since) => Some(since),
            Self::Stale(evidence) => {
                let pods = history.pods.iter();
                pods.filter_map(|pod| evidence.latest_for(pod)).max()
            }
        }
    }
}

fn is_down_since_before(pod: &Pod, time: Option<Timestamp>) -> bool {
    let mut containers = pod.ended_containers.iter();
    containers.any(|it| it.is_down && it.last_start().is_some_and(|start| Some(start) < time))
}

/// A named source counts with its last change. Any source counts with the changes that have made a pod stale.
pub(super) fn changes<'a>(evidence: &Evidence, histories: &[WorkloadHistory<'a>]) -> Changes<'a> {
    let mut changes = Changes::new();
    for pod in histories.iter().flat_map(|it| it.pods.iter().copied()) {
        let namespace = pod.namespace();
        let mut note = |source, time: Option<Timestamp>| {
            let earliest = changes.entry((namespace, source)).or_insert(time);
            *earliest = time.min(*earliest);
        };
        for read in &pod.reads {
            if evidence.sources.contains(&read.source) {
                let last = evidence.last_change(namespace, &read.source).changed;
                note(&read.source, evidence.since.or(last));
            }
        }
        for cause in evidence.causes(pod) {
            if let (Some(read), Verdict::Stale) = (cause.read, cause.verdict) {
                note(&read.source, evidence.changed_at(namespace, read));
            }
        }
    }
    changes
}

/// A reader with no stale pod holds nothing in it, unless it reads a key that is new.
pub(super) fn trial_of(
    history: &WorkloadHistory,
    old_pods: &[&Pod],
    evidence: &Evidence,
    changes: &Changes,
) -> Trial {
    let namespace = history.workload.reference.namespace.as_str();
    let change_of = |read: &SourceRead| changes.get(&(namespace, &read.source)).copied();
    let mut reads = reads_of_replacements(history, old_pods);
    if old_pods.is_empty() {
        reads = history.pods.iter().flat_map(|pod| &pod.reads).collect();
        reads.retain(|read| match evidence.changed_at(namespace, read) {
            Some(time) => Some(time) >= change_of(read).flatten(),
            None => true,
        });
    }
    let mut trial = Trial {
        since: OldPods::Stale(evidence).changed_at(history),
        ..Trial::default()
    };
    for read in reads.into_iter().filter(|read| change_of(read).is_some()) {
        trial
            .held
            .extend(Key::all_of(&read.source, read.keys_held()));
    }
    for cause in old_pods.iter().flat_map(|pod| evidence.causes(pod)) {
        if let Some(read) = cause.read.filter(|read| change_of(read).is_some()) {
            trial.changed.extend(Key::all_of(&read.source, &cause.keys));
        }
    }
    // Its pods have crashed on an earlier value, so nothing tells which key is new to it.
    if trial.changed.is_empty() {
        trial.changed.clone_from(&trial.held);
    }
    trial
}
