//! One line of `stale`: the pods of one workload that predate one source.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use super::cause::{Cause, ChangeEvidence, Reason};
use super::change::Rotation;
use super::old_copy::way_past_an_old_copy;
use super::owners::Owners;
use crate::history::checks::Severity;
use crate::workload::sources::{Source, Via};
use crate::workload::text::{count, shell_word, some_names};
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
    pub fn find_all(
        change: &Rotation,
        pods: impl IntoIterator<Item = &'a Pod>,
        owners: &'a Owners,
    ) -> Vec<Self> {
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
        self.evidence = self.evidence.max(cause.evidence);
        self.outlasts_a_restart |= cause.outlasts_a_restart;
        match &mut self.keys {
            Some(keys) if !cause.keys.is_empty() => keys.extend(cause.keys),
            _ => self.keys = None,
        }
    }

    /// What replaces the line's pods, unless nothing here can. `since` is the time that the user gave.
    pub fn fix(&self, since: Option<Timestamp>) -> Option<String> {
        if self.outlasts_a_restart {
            return self.source.map(way_past_an_old_copy);
        }
        if self.restartable.is_empty() {
            return None;
        }
        let targets: Vec<_> = match self.source {
            Some(source) => vec![shell_word(&source.kubectl_name())],
            None => self
                .restartable
                .iter()
                .map(|it| shell_word(&it.kubectl_name()))
                .collect(),
        };
        let namespace = shell_word(&self.workload.namespace);
        let command = format!("rollout-guard restart {} -n {namespace}", targets.join(" "));
        Some(match since {
            Some(since) => format!("{command} --since {since}"),
            None => command,
        })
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
            Reason::WrittenBeforeTheRecord => format!(
                "{pods} started before {source} was last written, at about {since}. Its record began later, so the \
                 values may be the same."
            ),
            Reason::StartedWithout => format!(
                "{pods} may have started while {source} did not exist. It was created again at {since}."
            ),
            Reason::Changed => {
                let keys = match &self.keys {
                    Some(keys) => some_names(keys),
                    None => "a key".to_owned(),
                };
                format!(
                    "{pods} started before the monitor saw {keys} change in {source}, at {since}."
                )
            }
            Reason::Deleted => format!("{pods} started before {source} was deleted."),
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
