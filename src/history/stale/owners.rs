//! The controllers above a pod.

use std::collections::{BTreeSet, HashMap};

use crate::workload::api_kind::REPLICA_SET;
use crate::workload::sources::{RELOADS, Reloads};
use crate::workload::{Kind, Object, Pod, WorkloadRef, kinds};

/// Owner references can form a circle.
const MAX_DEPTH: usize = 10;

/// The owners that could be read.
#[derive(Debug, Default)]
pub struct Owners {
    /// By uid.
    owners: HashMap<String, Owner>,
}

#[derive(Debug, Clone)]
pub struct Owner {
    pub controller: Option<WorkloadRef>,
    reloads: Option<Box<Reloads>>,
}

impl Owner {
    pub fn of(object: &Object) -> Self {
        Self {
            controller: WorkloadRef::to_controller_of(object),
            reloads: Reloads::of(object),
        }
    }
}

impl Owners {
    pub fn add(&mut self, uid: &str, owner: Owner) {
        self.owners.insert(uid.to_owned(), owner);
    }

    /// The pod's own controller, and then each one above it that could be read.
    fn above<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a WorkloadRef> {
        let next = |owner: &&WorkloadRef| {
            let controller = self.owners.get(&owner.uid)?.controller.as_ref()?;
            let was_read = self.owners.contains_key(&controller.uid);
            was_read.then_some(controller)
        };
        std::iter::successors(pod.controller.as_ref(), next).take(MAX_DEPTH)
    }

    /// The pod itself, if it has no controller.
    pub fn topmost<'a>(&'a self, pod: &'a Pod) -> &'a WorkloadRef {
        self.above(pod).last().unwrap_or(&pod.reference)
    }

    /// What the pod's workload and the owners above it, or a bare pod, say of reloading.
    pub fn reloads_of<'a>(&'a self, pod: &'a Pod) -> Vec<(&'a WorkloadRef, &'a Reloads)> {
        let mut all = Vec::new();
        if pod.controller.is_none() {
            all.extend(pod.reloads.as_deref().map(|it| (&pod.reference, it)));
        }
        for reference in self.above(pod) {
            let Some(owner) = self.owners.get(&reference.uid) else {
                continue;
            };
            // A Deployment copies its annotations to its ReplicaSet, which keeps one that the Deployment has lost.
            let is_a_copy = reference.kind == REPLICA_SET.name && owner.controller.is_some();
            if !is_a_copy {
                all.extend(owner.reloads.as_deref().map(|it| (reference, it)));
            }
        }
        all
    }

    pub fn mistakes_in_reloads(&self, pods: &[Pod]) -> BTreeSet<String> {
        let mut remarks = BTreeSet::new();
        for (workload, reloads) in pods.iter().flat_map(|pod| self.reloads_of(pod)) {
            for mistake in &reloads.mistakes {
                remarks.insert(format!("{workload}: in {RELOADS}, {mistake}"));
            }
        }
        remarks
    }

    /// The owner that `restart` can act on: an operator's DaemonSet, rather than its custom resource.
    pub fn restartable<'a>(&'a self, pod: &'a Pod) -> Option<(&'static Kind, &'a WorkloadRef)> {
        self.above(pod).find_map(|owner| {
            let (group, _version) = owner.api_version.split_once('/')?;
            let kind = kinds::named(group, &owner.kind)?;
            self.owners
                .contains_key(&owner.uid)
                .then_some((kind, owner))
        })
    }
}
