//! Finds each workload's revisions and pods among many objects.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::workload_history::WorkloadHistory;
use crate::workload::api_kind::{DEPLOYMENT, REPLICA_SET};
use crate::workload::{ApiKind, Pod, Revision, Summary, Target, Workload};

/// A workload's kind, namespace and name.
type Name<'a> = (ApiKind, &'a str, &'a str);

fn name_of(workload: &Workload) -> Name<'_> {
    (
        workload.kind.api,
        &workload.reference.namespace,
        &workload.reference.name,
    )
}

enum Fate {
    /// It is the workload's, or goes with a predecessor that was deleted.
    Followed,
    /// A predecessor was deleted with `--cascade=orphan`, and nothing has adopted the pod.
    Orphaned,
    /// A workload of another name has adopted it.
    Foreign,
}

#[derive(Default)]
pub struct Index<'a> {
    /// Both by the id of their owner.
    revisions: HashMap<&'a str, Vec<&'a Revision>>,
    pods: HashMap<&'a str, Vec<&'a Pod>>,
    revisions_by_id: HashMap<&'a str, &'a Revision>,
    /// By the name of their workload, because their owner may be gone, or replaced by another of that name.
    pods_by_workload: HashMap<Name<'a>, Vec<&'a Pod>>,
    workloads: HashMap<Name<'a>, &'a Workload>,
}

impl<'a> Index<'a> {
    pub fn of(summaries: impl IntoIterator<Item = &'a Summary>) -> Self {
        let mut index = Self::default();
        for summary in summaries {
            match summary {
                Summary::Revision(revision) => index.add_revision(revision),
                Summary::Pod(pod) => index.add_pod(pod),
                Summary::Workload(workload) => {
                    index.workloads.insert(name_of(workload), workload);
                }
            }
        }
        for pods in index.pods.values_mut() {
            pods.sort_by_key(|pod| pod.name());
        }
        index
    }

    fn add_revision(&mut self, revision: &'a Revision) {
        self.revisions_by_id.insert(&revision.id, revision);
        if let Some(owner) = &revision.owner {
            self.revisions.entry(owner).or_default().push(revision);
        }
    }

    fn add_pod(&mut self, pod: &'a Pod) {
        if pod.is_finished {
            return;
        }
        if let Some(owner) = &pod.owner {
            self.pods.entry(owner).or_default().push(pod);
        }
        if let Some((kind, name)) = pod.workload.as_ref().or(pod.former_workload.as_ref()) {
            self.pods_by_workload
                .entry((kind.api, pod.namespace(), name))
                .or_default()
                .push(pod);
        }
    }

    /// What is to become of a pod that a workload of this name has made.
    fn fate_of(&self, pod: &Pod, workload: &Workload) -> Fate {
        if pod.is_terminating {
            return Fate::Followed;
        }
        let Some(owner) = &pod.owner else {
            return Fate::Orphaned;
        };
        if workload.kind.revisions != REPLICA_SET {
            return Fate::Followed;
        }
        match self.revisions_by_id.get(owner.as_str()) {
            Some(revision) if revision.is_orphan => Fate::Orphaned,
            Some(revision) if revision.owner_name.as_ref() == Some(&workload.reference.name) => {
                Fate::Followed
            }
            _ => Fate::Foreign,
        }
    }

    pub fn workload(&self, target: &Target) -> Option<&'a Workload> {
        let namespace = target.namespace.as_deref().unwrap_or_default();
        let workloads: &HashMap<Name, &'a Workload> = &self.workloads;
        workloads
            .get(&(target.kind.api, namespace, &target.name))
            .copied()
    }

    /// The pods that the object with this id controls.
    pub fn pods_of(&self, owner: &str) -> &[&'a Pod] {
        self.pods.get(owner).map_or(&[], Vec::as_slice)
    }

    pub fn history_of(&self, workload: &'a Workload) -> WorkloadHistory<'a> {
        let mut revisions = self
            .revisions
            .get(workload.id.as_str())
            .cloned()
            .unwrap_or_default();
        revisions.sort_by_key(|revision| revision.number);

        let owners = revisions
            .iter()
            .map(|revision| &revision.id)
            .chain([&workload.id]);
        let owned = owners.flat_map(|owner| self.pods_of(owner));
        let mut pods_by_name: BTreeMap<_, _> = owned.map(|pod| (pod.name(), *pod)).collect();
        let mut orphans = Vec::new();
        for pod in self
            .pods_by_workload
            .get(&name_of(workload))
            .into_iter()
            .flatten()
        {
            match self.fate_of(pod, workload) {
                Fate::Followed => _ = pods_by_name.insert(pod.name(), pod),
                Fate::Orphaned => orphans.push(*pod),
                Fate::Foreign => {}
            }
        }
        orphans.sort_by_key(|pod| pod.name());

        let holder = |name| {
            self.workloads
                .get(&(DEPLOYMENT, &workload.reference.namespace, name))
                .copied()
        };
        WorkloadHistory {
            workload,
            template_holder: workload.template_from.as_deref().and_then(holder),
            revisions,
            pods: pods_by_name.into_values().collect(),
            orphans,
        }
    }
}
