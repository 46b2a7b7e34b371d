//! Which pods a restart is to replace.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::options::{ChosenBy, Method};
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

/// For each picking source, by namespace: the keys that have made some pod stale.
pub(super) type Changes<'a> = BTreeMap<(&'a str, &'a Source), BTreeSet<Key>>;

impl OldPods<'_> {
    pub fn chosen_by(self) -> ChosenBy {
        match self {
            Self::All => ChosenBy::Name,
            Self::Before(_) => ChosenBy::Age,
            Self::Stale(_) => ChosenBy::Source,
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

/// A source picks workloads if it was named, or has made some pod stale.
pub(super) fn changes<'a>(evidence: &Evidence, histories: &[WorkloadHistory<'a>]) -> Changes<'a> {
    let mut changes = Changes::new();
    for pod in histories.iter().flat_map(|it| it.pods.iter().copied()) {
        for read in pod
            .reads
            .iter()
            .filter(|it| evidence.sources.contains(&it.source))
        {
            changes.entry((pod.namespace(), &read.source)).or_default();
        }
        for (source, keys) in stale_keys(pod, evidence) {
            changes
                .entry((pod.namespace(), source))
                .or_default()
                .extend(keys);
        }
    }
    changes
}

fn stale_keys<'a>(pod: &'a Pod, evidence: &Evidence) -> Vec<(&'a Source, Vec<Key>)> {
    let mut all = Vec::new();
    for cause in evidence.causes(pod) {
        if let (Some(read), Verdict::Stale) = (cause.read, cause.verdict) {
            all.push((&read.source, Key::all_of(&read.source, &cause.keys)));
        }
    }
    all
}

/// For a reader with no stale pod it is empty, unless that reader has a new value.
pub(super) fn trial_of(
    history: &WorkloadHistory,
    old_pods: &[&Pod],
    evidence: &Evidence,
    changes: &Changes,
) -> Trial {
    let namespace = history.workload.reference.namespace.as_str();
    let mut trial = Trial {
        since: OldPods::Stale(evidence).changed_at(history),
        ..Trial::default()
    };
    let mut reads = match old_pods {
        [] => history.pods.iter().flat_map(|pod| &pod.reads).collect(),
        _ => reads_of_replacements(history, old_pods),
    };
    reads.extend(history.reads_of_like_pods());
    for read in reads {
        let Some(changed) = changes.get(&(namespace, &read.source)) else {
            continue;
        };
        let keys = Key::all_of(&read.source, read.keys_held());
        let is_new_to_others = keys
            .iter()
            .any(|key| changed.iter().any(|it| it.overlaps(key)));
        if !old_pods.is_empty()
            || is_new_to_others
            || has_the_last_change(read, namespace, evidence)
        {
            trial.held.extend(keys);
        }
    }
    let stale = old_pods.iter().flat_map(|pod| stale_keys(pod, evidence));
    trial.changed.extend(stale.flat_map(|(_, keys)| keys));
    // Its pods have crashed on an earlier value, so nothing tells which key is new to it.
    if trial.changed.is_empty() {
        trial.changed.clone_from(&trial.held);
    }
    trial
}

/// In doubt it has.
fn has_the_last_change(read: &SourceRead, namespace: &str, evidence: &Evidence) -> bool {
    let last = evidence
        .since
        .or(evidence.last_change(namespace, &read.source).changed);
    evidence
        .changed_at(namespace, read)
        .is_none_or(|time| Some(time) >= last)
}
