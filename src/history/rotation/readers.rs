//! The pods that read one source, judged by its record, and those of their workloads that have opted in.

use std::collections::{BTreeMap, BTreeSet};

use super::namespace_view::NamespaceView;
use crate::history::WorkloadHistory;
use crate::history::restart::{
    Means, OldPods, PlannedStep, PodPrerequisites, Questions, RestartPlan, RunOptions,
};
use crate::history::stale::{Evidence, Verdict};
use crate::workload::sources::SourceRecord;
use crate::workload::{Pod, Workload, WorkloadRef};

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
            match view.workload(owner) {
                Some(workload) if readers.has_opted_in(workload) => {
                    readers.opted_in.push(index.history_of(workload));
                }
                _ => _ = readers.others.insert(owner, pods),
            }
        }
        readers
    }

    pub(super) fn has_opted_in(&self, workload: &'a Workload) -> bool {
        let (opt_in, source) = (self.view.opt_in(workload), &self.record.source);
        // Reloader knows only the pod template.
        let is_in_sight = !opt_in.is_reloaders() || self.view.template_names(workload, source);
        is_in_sight && opt_in.chooses(source, self.record.reloader_marks())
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
    fn prerequisites(&self) -> PodPrerequisites {
        let mut questions = Questions::default();
        for history in &self.opted_in {
            questions.ask_about(history, &history.pods);
        }
        PodPrerequisites {
            sources: questions.answer_on_sources(|source| self.view.state_of(source)),
            ..PodPrerequisites::default()
        }
    }

    /// As `restart` would make it for those that have opted in. Its steps are taken out, each beside its workload.
    pub(super) fn plan(
        &self,
        means_of: impl Fn(&WorkloadHistory) -> Means,
    ) -> (RestartPlan, Vec<(PlannedStep, &WorkloadHistory<'a>)>) {
        let mut plan = RestartPlan::make_with(
            means_of,
            &self.opted_in,
            OldPods::Stale(&self.evidence),
            RunOptions::unattended(),
            &self.prerequisites(),
            self.view.now,
        );
        let histories = self.opted_in.iter().map(|it| (&it.workload.reference, it));
        let histories = foldhash::HashMap::from_iter(histories);
        let with_its_history = |step: PlannedStep| {
            let history = histories[&step.state.workload];
            (step, history)
        };
        let steps = plan.steps.drain(..).map(with_its_history).collect();
        (plan, steps)
    }
}
