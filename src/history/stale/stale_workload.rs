//! One line of `stale`: the pods of one workload that predate one source.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use super::cause::{Cause, Reason};
use super::change::Rotation;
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
    pub evidence: ChangeEvidence,
    /// The keys that the pods hold and that may have changed, if that is known of every pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<BTreeSet<String>>,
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
    /// New pods would get the old value too.
    #[serde(skip)]
    pub outlasts_a_restart: bool,
    #[serde(skip)]
    reason: Reason,
}

/// Where the time comes from.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ChangeEvidence {
    Given,
    Estimated,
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
    pub fn find_all(change: &Rotation, pods: &'a [Pod], owners: &'a Owners) -> Vec<Self> {
        let mut totals: HashMap<_, usize> = HashMap::new();
        let mut lines = BTreeMap::new();
        for pod in pods {
            let workload = owners.topmost(pod);
            *totals.entry(identity(workload)).or_default() += 1;
            for cause in change.causes(pod) {
                let source = cause.read.map(|read| &read.source);
                let line = lines
                    .entry((identity(workload), source))
                    .or_insert_with(|| Self::empty(workload, source, &cause));
                line.add(pod, cause, owners);
            }
        }
        let mut lines: Vec<_> = lines.into_values().collect();
        for line in &mut lines {
            line.total = totals[&identity(line.workload)];
            line.message = line.describe();
        }
        lines
    }

    fn empty(workload: &'a WorkloadRef, source: Option<&'a Source>, cause: &Cause) -> Self {
        Self {
            workload,
            source,
            since: cause.since,
            evidence: ChangeEvidence::Given,
            keys: Some(BTreeSet::new()),
            outlasts_a_restart: false,
            reason: cause.reason,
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
        (self.reason, self.since) = (self.reason, self.since).max((cause.reason, cause.since));
        if self.reason != Reason::Given {
            self.evidence = ChangeEvidence::Estimated;
        }
        self.outlasts_a_restart |= cause.outlasts_a_restart;
        match &mut self.keys {
            Some(keys) if !cause.keys.is_empty() => keys.extend(cause.keys),
            _ => self.keys = None,
        }
    }

    fn describe(&self) -> String {
        let pods = format!("{} of {}", self.pods.len(), count(self.total, "pod"));
        let since = self.since;
        let Some(source) = self.source else {
            return format!("{pods} started before {since}.");
        };
        let ways: Vec<&str> = self.via.iter().map(Into::into).collect();
        let source = format!("{source} (via {})", ways.join(", "));
        let mut message = match self.reason {
            Reason::Given => format!("{pods} read {source} and started before {since}."),
            Reason::SameSecond => format!(
                "{pods} started in the very second in which {source} was last written, at {since}, and may have the \
                 value from before."
            ),
            Reason::Written => {
                format!("{pods} started before {source} was last written, at {since}.")
            }
            Reason::WrittenWithLabels => format!(
                "{pods} started before {source} was last written, at {since}. Its writer also owns labels or \
                 annotations, so only those may have changed. The monitor can tell."
            ),
            Reason::Untimed => format!(
                "{pods} started before {source} was last written, some time after {since}. That write left no time, as \
                 when a key is deleted or Flux takes over a change."
            ),
            Reason::OldCopy => format!(
                "{pods} may have the value that {source} had before it was created again, at {since}."
            ),
        };
        if self.outlasts_a_restart {
            message += " It is immutable, and a kubelet keeps its old copy while any pod on the node names it.";
        }
        if self.severity == Severity::Info {
            message += " The kubelet refreshes the files, but the program may not read them again.";
        }
        message
    }
}
