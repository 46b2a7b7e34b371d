//! Which pods a restart is to replace, and how.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::history::stale::Evidence;
use crate::history::workload_history::WorkloadHistory;
use crate::workload::Pod;
use crate::workload::kinds::UnreadyPods;
use crate::workload::sources::{Source, SourceRead};

pub struct RestartRequest {
    pub old_pods: OldPods,
    pub method: Method,
    pub allows_downtime: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Write the marker of the kind's own tool, and leave the rest to the controller.
    Marker,
    Eviction,
}

pub enum OldPods {
    All,
    Before(Timestamp),
    /// Those that `stale` lists for some sources.
    Stale(Box<Evidence>),
}

impl RestartRequest {
    /// The change of the sources that picked the workloads. None when the user has named the workloads.
    pub fn change(&self) -> Option<&Evidence> {
        match &self.old_pods {
            OldPods::Stale(change) => Some(change),
            OldPods::All | OldPods::Before(_) => None,
        }
    }

    pub fn is_picked(&self) -> bool {
        self.change().is_some()
    }

    /// The workload's pods that have to go, terminating ones too.
    pub fn old_pods_of<'a>(&self, history: &WorkloadHistory<'a>) -> Vec<&'a Pod> {
        let changed_at = self.changed_at(history);
        // A pod that crashed on an earlier value would try the new one only after a back-off of up to five minutes.
        let replaces_crashed_pods = self.method == Method::Marker
            && history.workload.plan.unready_pods == UnreadyPods::GoFirst;
        let is_old = |pod: &Pod| match &self.old_pods {
            OldPods::All => true,
            // `stale` goes by the containers' start, and an undone restart by the pod's age. This satisfies both.
            OldPods::Before(since) => {
                let mut times = [pod.created, pod.started].into_iter().flatten();
                times.any(|time| time < *since)
            }
            OldPods::Stale(change) => {
                !change.causes(pod).is_empty()
                    || (replaces_crashed_pods && is_down_since_before(pod, changed_at))
            }
        };
        let pods = history.pods.iter().copied();
        pods.filter(|pod| is_old(pod)).collect()
    }

    /// When the value that the new pods are to get was written.
    pub fn changed_at(&self, history: &WorkloadHistory) -> Option<Timestamp> {
        match &self.old_pods {
            OldPods::All => None,
            OldPods::Before(since) => Some(*since),
            OldPods::Stale(change) => {
                let pods = history.pods.iter();
                pods.filter_map(|pod| change.latest_for(pod)).max()
            }
        }
    }

    /// Those of the picking sources that the workload's pods read.
    pub fn sources_read_by(&self, history: &WorkloadHistory) -> BTreeSet<Source> {
        let Some(change) = self.change() else {
            return BTreeSet::new();
        };
        let reads = history.pods.iter().flat_map(|pod| change.reads(pod));
        reads.map(|read| read.source.clone()).collect()
    }
}

fn is_down_since_before(pod: &Pod, time: Option<Timestamp>) -> bool {
    let mut containers = pod.ended_containers.iter();
    containers.any(|it| it.is_down && it.last_start().is_some_and(|start| Some(start) < time))
}

/// What the replacements of these pods will read. A Rollout's restart brings each pod back as it was.
pub fn reads_of_replacements<'a>(
    history: &WorkloadHistory<'a>,
    old_pods: &[&'a Pod],
) -> Vec<&'a SourceRead> {
    if history.workload.kind.restarts_by_eviction() {
        old_pods.iter().flat_map(|pod| &pod.reads).collect()
    } else {
        history.workload.new_pod.reads.iter().collect()
    }
}
