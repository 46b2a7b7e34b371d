//! May this workload's restart begin now? It is asked for the plan, and again before each write.

use std::fmt;

use jiff::Timestamp;

use super::namespace_view::NamespaceView;
use super::resource::{Phase, Rotation};
use crate::history::restart::{Method, WorkloadState};
use crate::workload::opt_in::{NamespaceOptIn, OptIn, RestarterMode};
use crate::workload::sources::Source;
use crate::workload::text::shell_word;
use crate::workload::{Workload, WorkloadRef};

/// The values onto which nothing may be restarted, for the sake of one halted Rotation.
pub struct Halt {
    rotation: String,
    /// It is harmed already, so it may try a mended value of any source.
    failed: WorkloadRef,
    sources: Vec<Source>,
}

/// The gravest comes first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    Disabled,
    /// With the halted Rotation's name.
    Halt(String),
    /// With the words that pick the Rotation in a shell command.
    Approval(String),
    Window(Timestamp),
}

pub struct Gate<'a> {
    pub view: &'a NamespaceView<'a>,
    /// It may be newer than the view's.
    pub namespace: &'a NamespaceOptIn,
    pub rotation: &'a Rotation,
    pub halts: &'a [Halt],
}

impl Halt {
    pub fn all_in(rotations: &[Rotation], view: &NamespaceView) -> Vec<Self> {
        let mut halts = Vec::new();
        for rotation in rotations {
            let Some(failed) = &rotation.status.halted_by else {
                continue;
            };
            // Its new pods also got the other values that wait for their turn, and any of them may be the bad one.
            let history = view.index.history_by_name(failed);
            let waiting = rotations
                .iter()
                .filter(|it| it.status.phase == Phase::Waiting);
            let mut sources = Vec::from_iter(waiting.map(|it| it.spec.source.clone()));
            sources.retain(|source| {
                history
                    .as_ref()
                    .is_some_and(|it| reads(it.workload, source))
            });
            sources.push(rotation.spec.source.clone());
            halts.push(Self {
                rotation: rotation.metadata.name.clone(),
                failed: failed.clone(),
                sources,
            });
        }
        halts
    }

    fn bars(&self, workload: &Workload, view: &NamespaceView) -> bool {
        // A Rollout's template may stand in a Deployment.
        let template = view.index.history_by_name(&workload.reference);
        let template = template.map_or(workload, |it| it.template_owner());
        let gets = |source| reads(workload, source) || reads(template, source);
        workload.reference != self.failed && self.sources.iter().any(gets)
    }
}

pub(super) fn reads(workload: &Workload, source: &Source) -> bool {
    workload.new_pod.reads.iter().any(|it| it.source == *source)
}

impl Gate<'_> {
    pub(super) fn hold_on(&self, workload: &Workload) -> Option<Hold> {
        let Rotation { metadata, spec, .. } = self.rotation;
        let mode = self.namespace.mode(self.view.settings.mode);
        if mode == RestarterMode::Disabled {
            return Some(Hold::Disabled);
        }
        let mut of_others = self.halts.iter().filter(|it| it.rotation != metadata.name);
        if let Some(halt) = of_others.find(|it| it.bars(workload, self.view)) {
            return Some(Hold::Halt(halt.rotation.clone()));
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
        OptIn::of(workload, self.namespace, self.view.settings.reads_reloader)
    }
}

impl Hold {
    pub(super) fn ends(&self) -> Option<Timestamp> {
        match self {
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
            Self::Approval(rotation) => write!(
                f,
                r#"It waits for approval: kubectl patch {rotation} --type=merge -p '{{"spec":{{"approved":true}}}}'"#
            ),
            Self::Window(opening) => write!(f, "It waits for a window that opens at {opening}."),
        }
    }
}
