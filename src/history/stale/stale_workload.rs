//! One line of `stale`: the pods of one workload that predate one source.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use super::change::{Cause, Change};
use super::owners::Owners;
use crate::history::checks::Severity;
use crate::workload::sources::{Source, Via};
use crate::workload::text::count;
use crate::workload::{Pod, WorkloadRef};

#[derive(Debug, Serialize)]
pub struct StaleWorkload<'a> {
    pub workload: &'a WorkloadRef,
    pub source: Option<&'a Source>,
    pub since: Timestamp,
    pub via: BTreeSet<Via>,
    /// The names of the stale pods.
    pub pods: BTreeSet<&'a str>,
    /// How many pods the workload has.
    pub total: usize,
    pub severity: Severity,
    pub message: String,
    /// The workloads to restart so as to replace those pods.
    #[serde(skip)]
    pub restartable: BTreeSet<&'a WorkloadRef>,
}

/// Owners of a whole cluster have pods in several namespaces.
fn identity(workload: &WorkloadRef) -> [&str; 4] {
    [
        &workload.namespace,
        &workload.name,
        &workload.kind,
        &workload.uid,
    ]
}

impl<'a> StaleWorkload<'a> {
    /// In the order of their namespaces and names.
    pub fn find_all(change: &Change, pods: &'a [Pod], owners: &'a Owners) -> Vec<Self> {
        let mut totals: HashMap<_, usize> = HashMap::new();
        let mut lines = BTreeMap::new();
        for pod in pods {
            let workload = owners.topmost(pod);
            *totals.entry(identity(workload)).or_default() += 1;
            for cause in change.causes(pod) {
                let source = cause.read.map(|read| &read.source);
                let line = lines
                    .entry((identity(workload), source))
                    .or_insert_with(|| Self::empty(workload, source, cause.since));
                line.add(pod, cause, owners);
            }
        }
        let mut lines: Vec<_> = lines.into_values().collect();
        for line in &mut lines {
            line.total = totals[&identity(line.workload)];
            line.message = line.describe(change);
        }
        lines
    }

    fn empty(workload: &'a WorkloadRef, source: Option<&'a Source>, since: Timestamp) -> Self {
        Self {
            workload,
            source,
            since,
            via: BTreeSet::new(),
            pods: BTreeSet::new(),
            total: 0,
            severity: Severity::Info,
            message: String::new(),
            restartable: BTreeSet::new(),
        }
    }

    fn add(&mut self, pod: &'a Pod, cause: Cause, owners: &'a Owners) {
        self.pods.insert(&pod.reference.name);
        self.via.extend(cause.read.map(|read| read.via));
        self.restartable
            .extend(owners.restartable(pod).map(|(_, workload)| workload));
        if !cause.is_refreshed {
            self.severity = Severity::Problem;
        }
    }

    fn describe(&self, change: &Change) -> String {
        let pods = format!("{} of {}", self.pods.len(), count(self.total, "pod"));
        let since = self.since;
        let Some(source) = self.source else {
            return format!("{pods} started before {since}.");
        };
        let ways: Vec<&str> = self.via.iter().map(Into::into).collect();
        let ways = ways.join(", ");
        let fact = match change.since {
            Some(_) => format!("{pods} read {source} (via {ways}) and started before {since}."),
            None => {
                format!("{pods} started before {source} (via {ways}) was last written, at {since}.")
            }
        };
        match self.severity {
            Severity::Problem => fact,
            Severity::Info => format!(
                "{fact} The kubelet refreshes the files, but the program may not read them again."
            ),
        }
    }
}
