//! The objects that a wait knows at one moment, whether lists or watches brought them.

use std::collections::HashMap;

use crate::cluster::Error;
use crate::history::{Index, WorkloadHistory};
use crate::workload::Target;
use crate::workload::api_kind::REPLICA_SET;
use crate::workload::markers::Markers;
use crate::workload::{ApiKind, Object, Summary, Workload, kinds};

pub struct View<'a> {
    workloads: HashMap<Target, &'a Workload>,
    index: Index<'a>,
}

impl<'a> View<'a> {
    pub fn of(summaries: impl IntoIterator<Item = &'a Summary>) -> Self {
        // Selectors may overlap, and an object must count once. Its last summary is the one that counts.
        let by_id: HashMap<_, _> = summaries.into_iter().map(|it| (it.id(), it)).collect();
        let mut workloads = HashMap::new();
        for summary in by_id.values() {
            if let Summary::Workload(workload) = summary {
                workloads.insert(Target::from(&**workload), &**workload);
            }
        }
        Self {
            workloads,
            index: Index::of(by_id.into_values()),
        }
    }

    pub fn workload(&self, target: &Target) -> Result<&'a Workload, Error> {
        let workload = self.workloads.get(target).copied();
        workload.ok_or_else(|| Error::Impossible(target.not_found()))
    }

    pub fn history_of(&self, target: &Target) -> Result<WorkloadHistory<'a>, Error> {
        Ok(self.index.history_of(self.workload(target)?))
    }
}

/// Nothing for an unreadable revision or pod of some other controller, which a namespace may well hold.
pub(super) fn summarize(
    kind: ApiKind,
    object: &Object,
    markers: &Markers,
) -> Result<Option<Summary>, Error> {
    match Summary::read(kind, object, markers) {
        Ok(summary) => Ok(Some(summary)),
        Err(cause) if is_part_of_a_rollout(kind, object) => {
            let name = format!("{kind} {}/{}", object.namespace(), object.name());
            Err(cause.within(&name).into())
        }
        Err(_) => Ok(None),
    }
}

fn is_part_of_a_rollout(kind: ApiKind, object: &Object) -> bool {
    if kinds::named(kind.group, kind.name).is_some() {
        return true;
    }
    object.controller().is_some_and(|owner| {
        REPLICA_SET.is_named(owner.group(), &owner.kind) || kinds::of_owner(&owner).is_some()
    })
}
