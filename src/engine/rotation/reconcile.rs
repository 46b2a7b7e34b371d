//! One look at a namespace, and the moves that follow from it.

use std::collections::HashSet;

use anyhow::Result;

use super::contents::Contents;
use super::events;
use super::look::PATIENCE;
use super::packed_run::unpack;
use super::store::{Store, Unseen};
use super::visit::{Outcome, RETRY_AFTER, Reconciler, Visit};
use crate::engine::watched::WatchedObject;
use crate::history::rotation::{Doubt, Phase, Rotation, Upkeep};

const MISTAKES_AT_ONCE: usize = 10;

/// What one reconcile leaves for the next. A new leader starts without it.
#[derive(Default)]
pub struct NamespaceMemory {
    unseen: Unseen,
    /// The ids of the Events that have told of a mistake.
    told: HashSet<u64>,
}

impl NamespaceMemory {
    pub fn is_empty(&self) -> bool {
        self.unseen.is_empty() && self.told.is_empty()
    }
}

impl Reconciler<'_> {
    /// `objects` are all that the watches hold of one namespace.
    pub async fn reconcile<'w>(
        &self,
        objects: impl Iterator<Item = &'w WatchedObject>,
        memory: &mut NamespaceMemory,
    ) -> Outcome {
        let Some(contents) = Contents::of(objects, self.settings) else {
            *memory = NamespaceMemory::default();
            return Outcome::default();
        };
        let mistakes = events::mistakes(&contents, self.settings.reads_reloader, &mut memory.told);
        if mistakes.is_empty() && !contents.has_work_for_the_restarter() {
            return Outcome::default();
        }
        let view = contents.view(self.cluster.now());
        let mut visit = Visit {
            reconciler: self,
            contents: &contents,
            view: &view,
            doubts: Vec::new(),
            store: Store {
                cluster: self.cluster,
                namespace: view.name(),
                unseen: &mut memory.unseen,
            },
            outcome: Outcome::default(),
        };
        if let Err(error) = visit.keep_rotations().await {
            let mut phases = contents.rotations.iter().map(|it| it.status.phase);
            visit.outcome.needs_its_turn = phases.any(|it| it == Phase::Running);
            visit.note_failure(&error);
        }
        if mistakes.len() > MISTAKES_AT_ONCE {
            visit.come_back_at(view.now + RETRY_AFTER);
        }
        for event in mistakes.into_iter().take(MISTAKES_AT_ONCE) {
            if visit.tell(&event).await {
                memory.told.insert(event.id);
            } else {
                visit.come_back_at(view.now + PATIENCE);
            }
        }
        visit.outcome
    }
}

impl Visit<'_> {
    async fn keep_rotations(&mut self) -> Result<()> {
        let mut open = self.open_rotations().await?;
        if !open.is_empty() {
            self.outcome.gaps.extend_from_slice(&self.contents.gaps);
        }
        // One that is under way goes on, and then the oldest change comes first.
        open.sort_by_key(|it| (it.status.phase != Phase::Running, it.spec.changed));
        self.doubts = Doubt::all_in(&open, self.view);
        for position in 0..open.len() {
            let phase = open[position].status.phase;
            let mut others = open[..position].iter().chain(&open[position + 1..]);
            let ahead = others.find(|it| it.status.phase == Phase::Running);
            let ahead = ahead.map(|it| it.metadata.name.clone());
            if let Err(error) = self.work_on(&mut open[position], ahead).await {
                self.note_failure(&error);
            }
            if phase != Phase::Halted && open[position].status.phase == Phase::Halted {
                self.doubts = Doubt::all_in(&open, self.view);
            }
        }
        self.outcome.needs_its_turn |= open.iter().any(|it| it.status.phase == Phase::Running);
        Ok(())
    }

    /// It first creates, supersedes and deletes those that call for it.
    async fn open_rotations(&mut self) -> Result<Vec<Rotation>> {
        let mut watched = self.contents.rotations.clone();
        self.store.catch_up(&mut watched).await?;
        let upkeep = Upkeep::of(&Vec::from_iter(watched.iter().map(|it| &**it)), self.view);
        self.outcome.next = upkeep.next;
        let mut open = Vec::from_iter(upkeep.keep.into_iter().cloned());
        for object in &upkeep.create {
            open.push(self.store.create(object).await?);
        }
        for closed in upkeep.reopen {
            open.push(self.store.get(&closed.metadata.name).await?);
        }
        for (rotation, why) in upkeep.supersede {
            let (mut rotation, mut status) = (rotation.clone(), rotation.status.clone());
            if let Some(run) = status.run.take().and_then(|it| unpack(&it)) {
                status.end_run(&run, self.view.now);
            }
            status.look_after = None;
            status.enter(Phase::Superseded, &why, self.view.now);
            self.save(&mut rotation, status).await?;
        }
        for rotation in upkeep.delete {
            self.store.delete(&rotation.metadata.name).await?;
        }
        Ok(open)
    }
}
