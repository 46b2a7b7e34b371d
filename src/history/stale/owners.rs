//! The controllers above a pod.

use std::collections::HashMap;

use crate::workload::{Kind, Pod, WorkloadRef, kinds};

/// Owner references can form a circle.
const MAX_DEPTH: usize = 10;

/// The owners that could be read.
#[derive(Debug, Default)]
pub struct Owners {
    /// The controller of each, by its uid.
    controllers: HashMap<String, Option<WorkloadRef>>,
}

impl Owners {
    pub fn add(&mut self, uid: &str, controller: Option<WorkloadRef>) {
        self.controllers.insert(uid.to_owned(), controller);
    }

    /// The pod's own controller, and then each one above it that could be read.
    fn above<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a WorkloadRef> {
        let next = |owner: &&WorkloadRef| {
            let controller = self.controllers.get(&owner.uid)?.as_ref()?;
            let was_read = self.controllers.contains_key(&controller.uid);
            was_read.then_some(controller)
        };
        std::iter::successors(pod.controller.as_ref(), next).take(MAX_DEPTH)
    }

    /// The pod itself, if it has no controller.
    pub fn topmost<'a>(&'a self, pod: &'a Pod) -> &'a WorkloadRef {
        self.above(pod).last().unwrap_or(&pod.reference)
    }

    /// The owner that `restart` can act on: an operator's DaemonSet, rather than its custom resource.
    pub fn restartable<'a>(&'a self, pod: &'a Pod) -> Option<(&'static Kind, &'a WorkloadRef)> {
        self.above(pod).find_map(|owner| {
            let (group, _version) = owner.api_version.split_once('/')?;
            let kind = kinds::named(group, &owner.kind)?;
            self.controllers
                .contains_key(&owner.uid)
                .then_some((kind, owner))
        })
    }
}
