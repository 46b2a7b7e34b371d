//! A new pod gets the present value of every source that it reads. So a value that is in doubt also holds back the
//! Rotations of other sources.

use super::namespace_view::NamespaceView;
use super::readers::Readers;
use super::resource::{Phase, Rotation};
use super::workload_entry::Attempt;
use crate::history::restart::Checkup;
use crate::workload::sources::Source;
use crate::workload::{Workload, WorkloadRef};

pub struct Doubt {
    /// The name of the Rotation that it comes from.
    pub(super) rotation: String,
    pub(super) is_a_halt: bool,
    /// They have failed on the value, or have pods with it that are not proven. There is at least one.
    pub(super) workloads: Vec<WorkloadRef>,
    sources: Vec<Source>,
}

impl Doubt {
    /// The halts come first.
    pub fn all_in(open: &[Rotation], view: &NamespaceView) -> Vec<Self> {
        if open.len() < 2 {
            return Vec::new();
        }
        let waiting = Vec::from_iter(open.iter().filter(|it| it.status.phase == Phase::Waiting));
        let halts = open
            .iter()
            .filter_map(|it| Self::of_a_halt(it, &waiting, view));
        let unproven = waiting.iter().filter_map(|it| Self::of_a_waiting(it, view));
        halts.chain(unproven).collect()
    }

    fn of_a_halt(rotation: &Rotation, waiting: &[&Rotation], view: &NamespaceView) -> Option<Self> {
        let failed = rotation.status.halted_by.as_ref()?;
        let mut sources = vec![rotation.spec.source.clone()];
        // Its new pods also got the values that wait for their turn, and any of those may be the bad one.
        if let Some(workload) = view.workload(failed) {
            let others = waiting.iter().map(|it| &it.spec.source);
            sources.extend(others.filter(|it| view.would_read(workload, it)).cloned());
        }
        Some(Self {
            rotation: rotation.metadata.name.clone(),
            is_a_halt: true,
            workloads: vec![failed.clone()],
            sources,
        })
    }

    /// Its value can reach pods before its turn, as through a rollout that was under way when it was written.
    fn of_a_waiting(rotation: &Rotation, view: &NamespaceView) -> Option<Self> {
        let readers = Readers::of(view.record(&rotation.spec.source)?, view);
        let mut workloads = Vec::new();
        for (step, history) in readers.plan(|_| Default::default()).1 {
            if step.state.as_a_check().checkup(history, view.now) <= Checkup::IsOpen {
                workloads.push(step.state.workload);
            }
        }
        (!workloads.is_empty()).then(|| Self {
            rotation: rotation.metadata.name.clone(),
            is_a_halt: false,
            workloads,
            sources: vec![rotation.spec.source.clone()],
        })
    }

    /// Whether it keeps this Rotation from restarting the workload.
    pub(super) fn bars(
        &self,
        workload: &Workload,
        rotation: &Rotation,
        view: &NamespaceView,
    ) -> bool {
        // A workload that has the value already loses nothing, and may be mended.
        if self.rotation == rotation.metadata.name || self.workloads.contains(&workload.reference) {
            return false;
        }
        // The step itself proves those that the Rotation has restarted.
        let is_its_own = |it: &WorkloadRef| {
            let entry = rotation.status.entry_of(it);
            entry.and_then(|it| it.attempt) >= Some(Attempt::Marker)
        };
        let stands = self.is_a_halt || !self.workloads.iter().all(is_its_own);
        stands && self.sources.iter().any(|it| view.would_read(workload, it))
    }
}
