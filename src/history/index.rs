//! Finds each workload's revisions and pods among many objects.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::workload_history::WorkloadHistory;
use crate::workload::api_kind::{DEPLOYMENT, REPLICA_SET};
use crate::workload::{ApiKind, Pod, Revision, Summary, Workload};

/// A workload's kind, namespace and name.
type Name<'a> = (ApiKind, &'a str, &'a str);

fn name_of(workload: &Workload) -> Name<'_> {
    (
        workload.kind.api,
        &workload.reference.namespace,
        &workload.reference.name,
    )
}

#[derive(Default)]
pub struct Index<'a> {
    /// Both by the id of their owner.
    revisions: HashMap<&'a str, Vec<&'a Revision>>,
    pods: HashMap<&'a str, Vec<&'a Pod>>,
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
        if let Some(owner) = &revision.owner {
            self.revisions.entry(owner).or_default().push(revision);
        }
    }

    fn add_pod(&mut self, pod: &'a Pod) {
        let Some(owner) = &pod.owner else { return };
        if pod.is_finished {
            return;
        }
        self.pods.entry(owner).or_default().push(pod);
        // A ReplicaSet that outlives its workload keeps its pods, so they count only once they are on their way out.
        if let Some((kind, name)) = &pod.workload
            && (pod.is_terminating || kind.revisions != REPLICA_SET)
        {
            self.pods_by_workload
                .entry((kind.api, pod.namespace(), name))
                .or_default()
                .push(pod);
        }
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
        let of_namesakes = self
            .pods_by_workload
            .get(&name_of(workload))
            .into_iter()
            .flatten();
        let pods_by_name: BTreeMap<_, _> = owned
            .chain(of_namesakes)
            .map(|pod| (pod.name(), *pod))
            .collect();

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
        }
    }
}
