//! May this workload's restart begin now? It is asked for the plan, and again before each write.

use std::fmt;

use jiff::{SignedDuration, Timestamp};

use super::doubt::Doubt;
use super::namespace_view::NamespaceView;
use super::resource::Rotation;
use crate::history::restart::{Method, WorkloadState};
use crate::workload::opt_in::{NamespaceOptIn, OptIn, RestarterMode};
use crate::workload::text::shell_word;
use crate::workload::{Workload, WorkloadRef};

/// The gravest comes first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    Disabled,
    /// With the halted Rotation's name.
    Halt(String),
    /// With the workload whose new pods are not proven.
    Unproven(WorkloadRef),
    /// With the words that pick the Rotation in a shell command.
    Approval(String),
    Window(Timestamp),
}

pub struct Gate<'a> {
    pub view: &'a NamespaceView<'a>,
    /// It may be newer than the view's.
    pub namespace: &'a NamespaceOptIn,
    pub rotation: &'a Rotation,
    pub doubts: &'a [Doubt],
}

impl Gate<'_> {
    pub(super) fn hold_on(&self, workload: &Workload) -> Option<Hold> {
        let Rotation { metadata, spec, .. } = self.rotation;
        let mode = self.namespace.mode(self.view.settings.mode);
        if mode == RestarterMode::Disabled {
            return Some(Hold::Disabled);
        }
        let mut doubts = self.doubts.iter();
        if let Some(doubt) = doubts.find(|it| it.bars(workload, self.rotation, self.view)) {
            return Some(if doubt.is_a_halt {
                Hold::Halt(doubt.rotation.clone())
            } else {
                Hold::Unproven(doubt.workloads[0].clone())
            });
        }
        if spec.approved {
            return None;
        }
        if mode == RestarterMode::Manual {
            let [name, namespace] = [&metadata.name, &metadata.namespace].map(|it| shell_word(it));
            return Some(Hold::Approval(format!("rotation {name} -n {namespace}")));
        }
        let opening = self.opt_in(workload).window?.next_opening(self.view.now);
        (opening > self.view.now).then_some(Hold::Window(opening))
    }

    /// For a write of a run, whose plan may be old. `workload` has just been read.
    pub fn lets_through(&self, workload: &Workload, state: &WorkloadState) -> bool {
        let (opt_in, source) = (self.opt_in(workload), &self.rotation.spec.source);
        let record = self.view.record(source);
        let is_chosen = record.is_some_and(|it| opt_in.chooses(source, it.reloader_marks()));
        let may_evict = opt_in.allows.eviction && self.view.settings.may_evict;
        let has_its_means = (opt_in.allows.downtime || !state.means.allows_downtime)
            && (may_evict || state.means.method == Method::Marker);
        let is_held = match self.hold_on(workload) {
            None => false,
            Some(Hold::Window(_)) => !state.was_restarted(),
            Some(_) => true,
        };
        is_chosen && opt_in.mistake.is_none() && has_its_means && !is_held
    }

    fn opt_in<'w>(&'w self, workload: &'w Workload) -> OptIn<'w> {
        workload.opt_in(self.namespace, self.view.settings.reads_reloader)
    }
}

impl Hold {
    /// When it may end with no change in the cluster.
    pub(super) fn ends(&self, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Unproven(_) => Some(now + SignedDuration::from_secs(5)),
            Self::Window(opening) => Some(*opening),
            _ => None,
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Disabled => write!(f, "The restarter is disabled in this namespace."),
            Self::Halt(rotation) => write!(
                f,
                "New pods would get a value that has halted the Rotation {rotation}."
            ),
            Self::Unproven(workload) => write!(
                f,
                "New pods would get another source's new value, which the pods of {workload} have yet to prove."
            ),
            Self::Approval(rotation) => write!(
                f,
                r#"It waits for approval: kubectl patch {rotation} --type=merge -p '{{"spec":{{"approved":true}}}}'"#
            ),
            Self::Window(opening) => write!(f, "It waits for a window that opens at {opening}."),
        }
    }
}
