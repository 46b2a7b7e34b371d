//! What the work on a namespace has at hand, and how it stores and tells what it does.

use anyhow::{Error, Result};
use jiff::{SignedDuration, Timestamp};

use super::contents::Contents;
use super::events;
use super::store::Store;
use crate::cluster::{self, Cluster, HeldLease};
use crate::engine::new_event::NewEvent;
use crate::history::Ending;
use crate::history::rotation::{Doubt, NamespaceView, RestarterSettings, Rotation, RotationStatus};
use crate::workload::markers::Markers;

pub(super) const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(2);

pub struct Reconciler<'a> {
    pub cluster: &'a Cluster,
    pub markers: &'a Markers,
    pub settings: RestarterSettings,
    /// For receipts.
    pub user: Option<String>,
    /// Nothing is restarted unless it is held.
    pub leadership: &'a HeldLease,
    /// Whether the namespace with this name may have a restart under way now.
    pub take_a_turn: &'a dyn Fn(&str) -> bool,
    pub on_notice: &'a dyn Fn(Notice),
}

pub enum Notice<'a> {
    /// It has entered another phase.
    Phase(&'a Rotation),
    Event(&'a NewEvent),
    /// Of a workload that the restarter has restarted, or meant to.
    Result(Ending),
}

#[derive(Default)]
pub struct Outcome {
    /// One of its Rotations is `Running`, or waits for nothing but the namespace's turn.
    pub needs_its_turn: bool,
    /// When to look again, even if nothing changes.
    pub next: Option<Timestamp>,
    pub gaps: Vec<String>,
}

/// The work on one namespace's Rotations, from one view.
pub(super) struct Visit<'a> {
    pub reconciler: &'a Reconciler<'a>,
    pub contents: &'a Contents,
    pub view: &'a NamespaceView<'a>,
    pub doubts: Vec<Doubt>,
    pub store: Store<'a>,
    pub outcome: Outcome,
}

impl Visit<'_> {
    /// A halt's Event comes first, so that it cannot be lost.
    pub async fn save(&mut self, rotation: &mut Rotation, status: RotationStatus) -> Result<()> {
        if let Some(event) = events::halt(rotation, &status) {
            self.tell(&event).await;
        }
        let is_news = rotation.status.phase != status.phase || rotation.status.message.is_empty();
        self.store.save(rotation, status).await?;
        if is_news {
            (self.reconciler.on_notice)(Notice::Phase(rotation));
        }
        Ok(())
    }

    /// Says whether the Event is written. No restart waits for one.
    pub async fn tell(&mut self, event: &NewEvent) -> bool {
        let written = event.write(self.reconciler.cluster).await;
        match &written {
            Ok(()) => (self.reconciler.on_notice)(Notice::Event(event)),
            Err(gap) => self.outcome.gaps.push(gap.clone()),
        }
        written.is_ok()
    }

    pub fn come_back_at(&mut self, time: Timestamp) {
        self.outcome.next = Some(self.outcome.next.map_or(time, |other| other.min(time)));
    }

    pub fn note_failure(&mut self, error: &Error) {
        self.come_back_at(self.reconciler.cluster.now() + RETRY_AFTER);
        // Someone has approved or deleted the Rotation meanwhile, or is deleting the namespace.
        let has_moved_on = |it: &cluster::Error| {
            it.is_conflict() || it.is_not_found() || it.is_namespace_terminating()
        };
        if !error.downcast_ref().is_some_and(has_moved_on) {
            let namespace = self.view.name();
            self.outcome.gaps.push(format!(
                "cannot go on in the namespace {namespace}: {error:#}"
            ));
        }
    }
}
