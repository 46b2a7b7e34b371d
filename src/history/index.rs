//! Whose pod is this? Finds each workload's revisions and pods among many objects, and each pod's owners.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::Timestamp;

use super::workload_history::WorkloadHistory;
use crate::workload::api_kind::{DEPLOYMENT, REPLICA_SET};
use crate::workload::sources::Reloads;
use crate::workload::{
    ApiKind, Kind, Pod, Revision, Summary, Target, Workload, WorkloadRef, kinds,
};

/// Owner references can form a circle.
const MOST_OWNERS: usize = 10;

/// What stands above a pod.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ownership<'a> {
    /// A workload that `restart` can act on: an operator's DaemonSet, rather than its custom resource.
    Workload(&'static Kind, &'a WorkloadRef),
    /// No controller, or only some of other kinds.
    Other,
    /// An owner that could not be read. A workload may be above it, or be that very owner.
    Unresolved,
}

impl<'a> Ownership<'a> {
    pub fn workload(self) -> Option<&'a WorkloadRef> {
        match self {
            Self::Workload(_, workload) => Some(workload),
            Self::Other | Self::Unresolved => None,
        }
    }
}

/// Any object, as far as it owns others.
#[derive(Clone, Copy)]
struct OwnerLink<'a> {
    reference: &'a WorkloadRef,
    /// The id of its controller.
    owner: Option<&'a str>,
    reloads: Option<&'a Reloads>,
}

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
    /// By the name of their workload, because their owner may be gone, or replaced by another of that name.
    pods_by_workload: HashMap<Name<'a>, Vec<&'a Pod>>,
    workloads: HashMap<Name<'a>, &'a Workload>,
    /// All but pods, by their id.
    owners: HashMap<&'a str, &'a Summary>,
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
                Summary::Owner(_) => {}
            }
            if !matches!(summary, Summary::Pod(_)) {
                index.owners.insert(summary.id(), summary);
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
        match self.owners.get(owner.as_str()) {
            Some(Summary::Revision(revision)) if revision.is_orphan => Fate::Orphaned,
            Some(Summary::Revision(revision))
                if revision.owner_name.as_ref() == Some(&workload.reference.name) =>
            {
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

    /// Of the workload with this kind and name, whatever its uid.
    pub fn history_by_name(&self, workload: &WorkloadRef) -> Option<WorkloadHistory<'a>> {
        Some(self.history_of(self.workload(&Target::of_reference(workload)?)?))
    }

    /// The workload that the pod's own labels and controller name, if that was read whole.
    pub fn workload_of(&self, pod: &Pod) -> Option<&'a Workload> {
        let (kind, name) = pod.workload.as_ref()?;
        let workloads: &HashMap<Name, &'a Workload> = &self.workloads;
        workloads.get(&(kind.api, pod.namespace(), name)).copied()
    }

    /// When its workload's current revision was made, if that is to replace the pod.
    pub fn superseded_at(&self, pod: &Pod) -> Option<Timestamp> {
        let workload = self.workload_of(pod)?;
        let revisions = self.revisions.get(workload.id.as_str())?;
        let current = revisions.iter().max_by_key(|revision| revision.number)?;
        let is_held_back = workload.plan.is_paused || workload.plan.is_on_delete;
        if is_held_back || pod.revision.as_ref() == Some(&current.pod_tag) {
            return None;
        }
        current.created
    }

    fn link(&self, id: Option<&str>) -> Option<OwnerLink<'a>> {
        let (reference, owner, reloads) = match self.owners.get(id?)? {
            Summary::Workload(it) => (&it.reference, &it.owner, &it.reloads),
            Summary::Revision(it) => (&it.reference, &it.owner, &it.reloads),
            Summary::Owner(it) => (&it.reference, &it.owner, &it.reloads),
            Summary::Pod(_) => return None,
        };
        Some(OwnerLink {
            reference,
            owner: owner.as_deref(),
            reloads: reloads.as_deref(),
        })
    }

    /// The pod's own controller and each one above it, as far as they were read.
    fn owners_of(&self, pod: &Pod) -> impl Iterator<Item = OwnerLink<'a>> {
        let first = self.link(pod.owner.as_deref());
        std::iter::successors(first, |link| self.link(link.owner)).take(MOST_OWNERS)
    }

    /// The highest owner that was read, or else the pod's controller, or else the pod itself.
    pub fn topmost_owner(&self, pod: &'a Pod) -> &'a WorkloadRef {
        let highest = self.owners_of(pod).last().map(|link| link.reference);
        highest
            .or(pod.controller.as_ref())
            .unwrap_or(&pod.reference)
    }

    pub fn ownership(&self, pod: &Pod) -> Ownership<'a> {
        let mut has_an_unread_owner = pod.controller.is_some();
        for link in self.owners_of(pod) {
            if let Some(kind) = kinds::of_reference(link.reference) {
                return Ownership::Workload(kind, link.reference);
            }
            has_an_unread_owner = link.owner.is_some();
        }
        if has_an_unread_owner {
            return Ownership::Unresolved;
        }
        Ownership::Other
    }

    /// Whether the pod's ReplicaSet was taken up again, as after an undone restart. Its metadata tells.
    pub fn is_of_a_revived_revision(&self, pod: &Pod) -> bool {
        match pod.owner.as_deref().and_then(|id| self.owners.get(id)) {
            Some(Summary::Owner(owner)) => owner.is_revived,
            Some(Summary::Revision(revision)) => revision.is_revived,
            _ => false,
        }
    }

    /// What the pod's workload and the owners above it, or a bare pod, say of reloading.
    pub fn reloads_of(&self, pod: &'a Pod) -> Vec<(&'a WorkloadRef, &'a Reloads)> {
        let mut all = Vec::new();
        if pod.controller.is_none() {
            all.extend(pod.reloads.as_deref().map(|it| (&pod.reference, it)));
        }
        for link in self.owners_of(pod) {
            // A Deployment copies its annotations to its ReplicaSet, which keeps one that the Deployment has lost.
            let is_a_copy = link.reference.kind == REPLICA_SET.name && link.owner.is_some();
            if !is_a_copy {
                all.extend(link.reloads.map(|it| (link.reference, it)));
            }
        }
        all
    }

    /// The pods that the object with this id controls.
    pub fn pods_of(&self, owner: &str) -> &[&'a Pod] {
        self.pods.get(owner).map_or(&[], Vec::as_slice)
    }

    /// Its history with no pods, which is far quicker to make.
    pub(super) fn revisions_of(&self, workload: &'a Workload) -> WorkloadHistory<'a> {
        let mut revisions = self
            .revisions
            .get(workload.id.as_str())
            .cloned()
            .unwrap_or_default();
        revisions.sort_by_key(|revision| revision.number);
        let holder = |name| {
            self.workloads
                .get(&(DEPLOYMENT, &workload.reference.namespace, name))
                .copied()
        };
        WorkloadHistory {
            workload,
            template_holder: workload.template_from.as_deref().and_then(holder),
            revisions,
            pods: Vec::new(),
            orphans: Vec::new(),
        }
    }

    pub fn history_of(&self, workload: &'a Workload) -> WorkloadHistory<'a> {
        let history = self.revisions_of(workload);
        let owners = history
            .revisions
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
        WorkloadHistory {
            pods: pods_by_name.into_values().collect(),
            orphans,
            ..history
        }
    }
}
