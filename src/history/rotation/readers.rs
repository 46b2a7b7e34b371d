//! The pods that read one source, judged by its record, and those of their workloads that have opted in.

use std::collections::{BTreeMap, BTreeSet};

use super::namespace_view::NamespaceView;
use crate::history::restart::{PodPrerequisites, Questions};
use crate::history::stale::{Evidence, StaleWorkload, Verdict};
use crate::history::{Ending, RolloutStatus, WorkloadHistory};
use crate::workload::opt_in::RESTART_ON;
use crate::workload::sources::SourceRecord;
use crate::workload::text::shell_word;
use crate::workload::{Pod, Target, Workload, WorkloadRef};

pub struct Readers<'a> {
    pub view: &'a NamespaceView<'a>,
    pub record: &'a SourceRecord,
    /// Those that have not ended.
    pub pods: Vec<&'a Pod>,
    pub evidence: Evidence,
    /// By kind and name.
    pub(super) opted_in: Vec<WorkloadHistory<'a>>,
    /// The other pods, by their workload or, with none, by their topmost owner.
    pub(super) others: BTreeMap<&'a WorkloadRef, Vec<&'a Pod>>,
}

impl<'a> Readers<'a> {
    pub fn of(record: &'a SourceRecord, view: &'a NamespaceView<'a>) -> Self {
        let (source, index) = (&record.source, &view.index);
        let mut pods = Vec::from_iter(view.pods.readers_of(source).iter().map(|it| it.pod));
        pods.dedup_by_key(|pod| &pod.id);
        let mut evidence = view.evidence_on(source, &pods);
        evidence.examine(&pods, index);

        let mut readers = Self {
            view,
            record,
            evidence,
            pods,
            opted_in: Vec::new(),
            others: BTreeMap::new(),
        };
        let mut by_owner: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for pod in &readers.pods {
            let workload = index.ownership(pod).workload();
            let owner = workload.unwrap_or_else(|| index.topmost_owner(pod));
            by_owner.entry(owner).or_default().push(*pod);
        }
        for (owner, pods) in by_owner {
            match readers.workload(owner) {
                Some(workload) if readers.has_opted_in(workload) => {
                    readers.opted_in.push(index.history_of(workload));
                }
                _ => _ = readers.others.insert(owner, pods),
            }
        }
        readers
    }

    /// None if it is gone, or of a kind that cannot be restarted.
    pub(super) fn workload(&self, reference: &WorkloadRef) -> Option<&'a Workload> {
        let found = self.view.index.workload(&Target::of_reference(reference)?);
        found.filter(|it| it.reference.uid == reference.uid)
    }

    pub(super) fn has_opted_in(&self, workload: &'a Workload) -> bool {
        let marks = self.record.reloader_marks();
        self.view
            .opt_in(workload)
            .chooses(&self.record.source, marks)
    }

    pub(super) fn is_stale(&self, pod: &Pod) -> bool {
        self.evidence.verdict(pod) == Verdict::Stale
    }

    pub fn count_stale_pods(&self) -> usize {
        self.pods.iter().filter(|pod| self.is_stale(pod)).count()
    }

    /// Why some pods cannot be judged.
    pub fn gaps(&self) -> BTreeSet<String> {
        let pods = self.pods.iter();
        pods.flat_map(|pod| self.evidence.gaps_in(pod)).collect()
    }

    pub(super) fn is_stale_by_a_recorded_change(&self, pod: &Pod) -> bool {
        let causes = self.evidence.causes(pod);
        causes.iter().any(|it| it.is_a_recorded_change)
    }

    pub(super) fn call_for_a_rotation(&self) -> bool {
        let mut pods = self.opted_in.iter().flat_map(|it| &it.pods);
        pods.any(|pod| self.is_stale_by_a_recorded_change(pod))
    }

    /// Those that the pods hold or, where that is not known, those that have changed last.
    pub(super) fn changed_keys(&self, pods: &[&Pod]) -> BTreeSet<String> {
        let causes = pods.iter().flat_map(|pod| self.evidence.causes(pod));
        let mut keys = BTreeSet::from_iter(causes.flat_map(|cause| cause.keys));
        if keys.is_empty() {
            let all = &self.record.keys;
            let last = all.values().map(|key| key.changed).max().flatten();
            let latest = all.iter().filter(|(_, key)| key.changed == last);
            keys.extend(latest.map(|(name, _)| name.clone()));
        }
        keys
    }

    /// Of sources alone. A workload's nodes are read at its turn.
    pub(super) fn prerequisites(&self) -> PodPrerequisites {
        let (mut questions, mut prerequisites) =
            (Questions::default(), PodPrerequisites::default());
        for history in &self.opted_in {
            questions.ask_about(history, &history.pods);
        }
        for key in questions.sources.into_keys() {
            if let Some(state) = self.view.state_of(&key.1) {
                prerequisites.sources.insert(key, state);
            }
        }
        prerequisites
    }

    /// What `stale` says of these pods of one owner, with the fix for that owner alone. None if none is stale.
    pub(super) fn left_stale(&self, pods: &[&'a Pod]) -> Option<RolloutStatus> {
        let line = StaleWorkload::find_all(&self.evidence, pods, &self.view.index).pop()?;
        let workload = line.restartable.first().and_then(|it| self.workload(it));
        let source = &self.record.source;
        let hint = match workload {
            // The command knows only of the sources that a container names.
            Some(workload)
                if self
                    .view
                    .opt_in(workload)
                    .sources_by_name(&[source])
                    .contains(source) =>
            {
                line.fix_by_name()
            }
            _ => line.fix_for_its_workloads(),
        };
        Some(RolloutStatus {
            hint,
            pods: line.pods.iter().map(|it| (*it).to_owned()).collect(),
            ..RolloutStatus::ended_as(Ending::Skipped, line.message)
        })
    }

    /// The same for an owner that the restarter has no leave to restart, or no way.
    pub(super) fn left_alone(
        &self,
        owner: &WorkloadRef,
        pods: &[&'a Pod],
    ) -> Option<RolloutStatus> {
        let mut status = self.left_stale(pods)?;
        match self.workload(owner).map(|it| self.view.opt_in(it).mistake) {
            Some(None) => {
                let source = shell_word(&self.record.source.kubectl_name());
                status.add_sentence(&format!(
                    "It has not opted in: no {RESTART_ON} names {source}."
                ));
            }
            Some(Some(mistake)) => status.add_sentence(mistake),
            None => {
                status.ending = Some(Ending::Refused);
                status.add_sentence("The restarter cannot replace such pods.");
            }
        }
        Some(status)
    }
}
