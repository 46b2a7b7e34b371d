//! One line of `stale`: the pods of one workload that may hold another value than one source has.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::cause::{Cause, ChangeEvidence, Reason, Timing, Verdict};
use super::evidence::Evidence;
use super::old_copy::way_past_an_old_copy;
use super::replacement::{ByHand, needs_eviction};
use crate::history::checks::Severity;
use crate::history::index::{Index, Ownership};
use crate::workload::sources::{Source, Via};
use crate::workload::text::{shell_word, some_names};
use crate::workload::{Pod, WorkloadRef};

#[derive(Debug, Serialize)]
pub struct StaleWorkload<'a> {
    /// The pods' topmost owner. On a line about a source that still has the old value, that source.
    pub workload: WorkloadRef,
    pub source: Option<Source>,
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
    /// Those of them on which a marker would not work.
    #[serde(skip)]
    to_evict: BTreeSet<&'a WorkloadRef>,
    #[serde(skip)]
    by_hand: Option<ByHand>,
    /// When the rollout that is replacing all those pods began.
    #[serde(skip)]
    pub rollout_began: Option<Timestamp>,
    #[serde(skip)]
    pub(super) has_old_copy: bool,
    #[serde(skip)]
    pub(super) reason: Reason,
    #[serde(skip)]
    pub(super) timing: Timing,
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
    /// First the sources that are at fault themselves, and then the workloads by namespace and name.
    pub fn find_all(evidence: &Evidence, pods: &[&'a Pod], index: &Index<'a>) -> Vec<Self> {
        let mut totals: HashMap<_, usize> = HashMap::default();
        let mut by_workload = BTreeMap::new();
        for pod in pods {
            let workload = index.topmost_owner(pod);
            *totals.entry(identity(workload)).or_default() += 1;
            for cause in evidence.causes(pod) {
                let source = cause.read.map(|read| &read.source);
                let line = by_workload
                    .entry((identity(workload), source))
                    .or_insert_with(|| Self::empty(workload.clone(), source, &cause));
                line.add(pod, cause, index, evidence.now);
            }
        }
        let mut lines = Self::of_sources(evidence);
        for line in &mut lines {
            let is_a_reader = |it: &&Self| {
                it.source == line.source && it.workload.namespace == line.workload.namespace
            };
            let readers = by_workload.values().filter(is_a_reader);
            line.restartable = readers
                .flat_map(|it| it.restartable.iter().copied())
                .collect();
        }
        for ((workload, _), mut line) in by_workload {
            line.total = totals[&workload];
            line.message = line.describe();
            lines.push(line);
        }
        lines
    }

    /// A source that still has the old value is a problem even if no pod reads it.
    fn of_sources(evidence: &Evidence) -> Vec<Self> {
        let mut lines = Vec::new();
        let mut add = |reference, source, cause: Cause, keys, message| {
            lines.push(Self {
                evidence: cause.evidence,
                keys,
                severity: Severity::Problem,
                message,
                ..Self::empty(reference, Some(source), &cause)
            });
        };
        let copies = evidence.copies.iter().flat_map(|it| it.in_sources.values());
        for (source, copy) in copies.flatten() {
            let cause = Cause::new(None, Reason::HasOldValue, evidence.now);
            let message = format!("It contains the old value, in {}.", some_names(&copy.keys));
            add(
                copy.reference.clone(),
                source,
                cause,
                Some(copy.keys.clone()),
                message,
            );
        }
        for source in &evidence.sources {
            for namespace in evidence.namespaces_of(source) {
                if let Some(since) = evidence.since
                    && let Some(known) = evidence.source(namespace, source)
                    && known.is_unrotated
                {
                    let reference = source.reference(namespace, &known.metadata().uid);
                    let message = format!(
                        "It has not changed since {since}, though one of that name in another namespace has."
                    );
                    add(
                        reference,
                        source,
                        Cause::new(None, Reason::NotRotated, since),
                        None,
                        message,
                    );
                }
            }
        }
        lines
    }

    fn empty(workload: WorkloadRef, source: Option<&Source>, cause: &Cause) -> Self {
        Self {
            workload,
            source: source.cloned(),
            since: cause.since,
            evidence: ChangeEvidence::Given,
            keys: Some(BTreeSet::new()),
            rollout_began: None,
            has_old_copy: false,
            reason: cause.reason,
            timing: cause.timing,
            via: BTreeSet::new(),
            pods: BTreeSet::new(),
            total: 0,
            severity: Severity::Info,
            message: String::new(),
            restartable: BTreeSet::new(),
            to_evict: BTreeSet::new(),
            by_hand: None,
        }
    }

    fn add(&mut self, pod: &'a Pod, cause: Cause, index: &Index<'a>, now: Timestamp) {
        if cause.verdict == Verdict::Stale {
            self.severity = Severity::Problem;
        }
        let superseded = index.superseded_at(pod);
        self.rollout_began = if self.pods.is_empty() {
            superseded
        } else {
            self.rollout_began.min(superseded)
        };
        self.pods.insert(&pod.reference.name);
        self.via.extend(cause.read.map(|read| read.via));
        match index.ownership(pod) {
            Ownership::Workload(_, workload) => {
                self.restartable.insert(workload);
                if !self.to_evict.contains(workload) && needs_eviction(pod, index, now) {
                    self.to_evict.insert(workload);
                }
            }
            Ownership::Other => self.by_hand = Some(ByHand::of(pod)),
            Ownership::Unresolved => {}
        }
        (self.reason, self.timing, self.since) =
            (self.reason, self.timing, self.since).max((cause.reason, cause.timing, cause.since));
        self.evidence = self.evidence.max(cause.evidence);
        self.has_old_copy |= cause.has_old_copy;
        match &mut self.keys {
            Some(keys) if !cause.keys.is_empty() => keys.extend(cause.keys),
            _ => self.keys = None,
        }
    }

    /// Whether a restart would bring the same value, since the source or the template still has it.
    pub fn is_about_the_present_value(&self) -> bool {
        self.reason.is_about_the_present_value()
    }

    /// What replaces the line's pods, unless their owners could not be read. `since` is the time that the user gave.
    pub fn fix(&self, since: Option<Timestamp>) -> Option<String> {
        self.fix_with(self.source.as_ref(), self.source.is_none(), since)
    }

    /// The same, sparing the source's other readers.
    pub fn fix_for_its_workloads(&self) -> Option<String> {
        self.fix_with(self.source.as_ref(), true, None)
    }

    /// The same for pods whose containers do not name the source.
    pub fn fix_by_name(&self) -> Option<String> {
        self.fix_with(None, true, Some(self.since + SignedDuration::from_secs(1)))
    }

    /// A command names `picking_source`, and the workloads if it has to or `names_workloads` is set.
    fn fix_with(
        &self,
        picking_source: Option<&Source>,
        names_workloads: bool,
        since: Option<Timestamp>,
    ) -> Option<String> {
        let namespace = shell_word(&self.workload.namespace);
        if self.is_about_the_present_value() {
            let Some(source) = &self.source else {
                return Some("Take the value out of the pod's spec, or out of the template that it was made from.".to_owned());
            };
            if self.restartable.is_empty() {
                return Some(format!("Take the old value out of {source}."));
            }
            let name = shell_word(&source.kubectl_name());
            return Some(format!(
                "Put the new value into {source}, and then run: rollout-guard restart {name} -n {namespace}"
            ));
        }
        if self.has_old_copy {
            return self.source.as_ref().map(way_past_an_old_copy);
        }
        if self.restartable.is_empty() {
            let pods = Vec::from_iter(&self.pods);
            return Some(self.by_hand?.fix(&pods, &self.workload.namespace));
        }
        let mut targets = Vec::from_iter(picking_source.map(Source::kubectl_name));
        if !self.to_evict.is_empty() {
            targets.extend(self.to_evict.iter().map(|it| it.kubectl_name()));
        } else if names_workloads {
            targets.extend(self.restartable.iter().map(|it| it.kubectl_name()));
        }
        let targets = Vec::from_iter(targets.iter().map(|it| shell_word(it))).join(" ");
        let mut command = format!("rollout-guard restart {targets} -n {namespace}");
        if !self.to_evict.is_empty() {
            command += " --evict";
        }
        if let Some(since) = since {
            command += &format!(" --since {since}");
        }
        Some(command)
    }
}
