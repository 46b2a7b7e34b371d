//! One look at a namespace, and the moves that follow from it.

use std::collections::HashSet;

use anyhow::{Error, Result};
use jiff::{SignedDuration, Timestamp};

use super::contents::Contents;
use super::events;
use super::look::{Look, PATIENCE};
use super::packed_run::{pack, unpack};
use super::proof::final_phase;
use super::store::{Store, Unseen};
use crate::cluster::{self, Cluster, HeldLease};
use crate::engine::new_event::NewEvent;
use crate::engine::watched::WatchedObject;
use crate::history::Ending;
use crate::history::restart::RunState;
use crate::history::rotation::{
    Gate, Halt, NamespaceView, Next, Phase, Readers, RestarterSettings, Review, Rotation,
    RotationStatus, Upkeep,
};
use crate::workload::markers::Markers;

const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(2);
const MISTAKES_AT_ONCE: usize = 10;
const NO_LOOK: &str = "It waits for the monitor to confirm that the source has not changed again.";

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

/// It only saves requests. To lose it is harmless.
#[derive(Default)]
pub struct NamespaceMemory {
    unseen: Unseen,
    /// The ids of the Events that have told of a mistake.
    told: HashSet<u64>,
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
pub(super) struct Turn<'a> {
    pub reconciler: &'a Reconciler<'a>,
    pub contents: &'a Contents,
    pub view: &'a NamespaceView<'a>,
    pub halts: Vec<Halt>,
    store: Store<'a>,
    outcome: Outcome,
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
        let mut turn = Turn {
            reconciler: self,
            contents: &contents,
            view: &view,
            halts: Vec::new(),
            store: Store {
                cluster: self.cluster,
                namespace: view.name(),
                unseen: &mut memory.unseen,
            },
            outcome: Outcome::default(),
        };
        if let Err(error) = turn.keep_rotations().await {
            let mut phases = contents.rotations.iter().map(|it| it.status.phase);
            turn.outcome.needs_its_turn = phases.any(|it| it == Phase::Running);
            turn.note_failure(&error);
        }
        if mistakes.len() > MISTAKES_AT_ONCE {
            turn.come_back_at(view.now + RETRY_AFTER);
        }
        for event in mistakes.into_iter().take(MISTAKES_AT_ONCE) {
            if turn.tell(&event).await {
                memory.told.insert(event.id);
            } else {
                turn.come_back_at(view.now + PATIENCE);
            }
        }
        turn.outcome
    }
}

impl Turn<'_> {
    async fn keep_rotations(&mut self) -> Result<()> {
        let mut open = self.open_rotations().await?;
        if !open.is_empty() {
            self.outcome.gaps.extend_from_slice(&self.contents.gaps);
        }
        // One that is under way goes on, and then the oldest change comes first.
        open.sort_by_key(|it| (it.status.phase != Phase::Running, it.spec.changed));
        for position in 0..open.len() {
            self.halts = Halt::all_in(&open, self.view);
            let others = open
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != position);
            let ahead = others
                .map(|(_, it)| it)
                .find(|it| it.status.phase == Phase::Running);
            let ahead = ahead.map(|it| it.metadata.name.clone());
            if let Err(error) = self.work_on(&mut open[position], ahead).await {
                self.note_failure(&error);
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

    /// `ahead` is the name of another Rotation that is under way.
    async fn work_on(&mut self, rotation: &mut Rotation, ahead: Option<String>) -> Result<()> {
        if let Some(run) = rotation.status.run.as_deref().and_then(unpack) {
            // Its fresh reads are newer than the view, so a review waits for the next one.
            self.advance(rotation, run).await?;
            return Ok(());
        }
        let Some(record) = self.view.record(&rotation.spec.source) else {
            let source = rotation.spec.source.in_namespace(self.view.name());
            self.outcome.gaps.push(format!(
                "the monitor has no record of {source} that the restarter can use"
            ));
            if rotation.status.phase == Phase::Running {
                self.wait(rotation, rotation.status.clone(), NO_LOOK)
                    .await?;
            }
            return Ok(());
        };
        let readers = Readers::of(record, self.view);
        let Review { mut status, next } = self.review(rotation, &readers);
        status.run = None;
        match next {
            Next::StayHalted(well_at) => {
                self.come_back_at(well_at.unwrap_or(Timestamp::MAX));
                self.save(rotation, status).await
            }
            Next::Wait { why, until } => {
                self.come_back_at(until.unwrap_or(Timestamp::MAX));
                // Asked for ahead, the look is there when the quiet period ends.
                let quiet = rotation.quiet_from(self.view.settings.quiet_period);
                status.look_after = (quiet > record.last_look()).then_some(quiet);
                self.wait(rotation, status, &why).await
            }
            Next::Run(run) => self.begin(rotation, status, run, &readers, ahead).await,
            Next::Conclude => self.conclude(rotation, status, &readers).await,
        }
    }

    fn review(&self, rotation: &Rotation, readers: &Readers) -> Review {
        let gate = Gate {
            view: readers.view,
            namespace: readers.view.namespace,
            rotation,
            halts: &self.halts,
        };
        Review::of(readers, &gate)
    }

    async fn begin(
        &mut self,
        rotation: &mut Rotation,
        mut status: RotationStatus,
        run: RunState,
        readers: &Readers<'_>,
        ahead: Option<String>,
    ) -> Result<()> {
        let quiet = rotation.quiet_from(self.view.settings.quiet_period);
        let asked = status.look_after.unwrap_or(quiet).max(quiet);
        status.look_after = (asked > readers.record.last_look()).then_some(asked);
        let why = if status.look_after.is_some() {
            self.await_a_look(rotation, asked);
            NO_LOOK.to_owned()
        } else if let Some(ahead) = ahead {
            format!("It waits for its turn, after the Rotation {ahead}.")
        } else if !(self.reconciler.take_a_turn)(self.view.name()) {
            self.outcome.needs_its_turn = true;
            "It waits for its turn, while other namespaces have restarts under way.".to_owned()
        } else {
            status.show_run(&run, self.view.now);
            (status.run, status.receipt) = (Some(pack(&run)), None);
            self.save(rotation, status).await?;
            return self.advance(rotation, run).await;
        };
        // A halt holds the other sources' restarts back until a run has checked the workload that failed.
        if rotation.status.phase == Phase::Halted {
            let mut unchanged = rotation.status.clone();
            unchanged.look_after = status.look_after;
            return self.save(rotation, unchanged).await;
        }
        self.wait(rotation, status, &why).await
    }

    async fn conclude(
        &mut self,
        rotation: &mut Rotation,
        mut status: RotationStatus,
        readers: &Readers<'_>,
    ) -> Result<()> {
        let (reconciler, now) = (self.reconciler, self.view.now);
        let (phase, message) = final_phase(readers, &status);
        // To stay `Partial` claims nothing that would need a proof.
        if phase == Phase::Partial && rotation.status.phase == Phase::Partial {
            status.enter(phase, &message, now);
            status.look_after = None;
            if status != rotation.status {
                status.receipt = Some(reconciler.receipt(self.contents, readers));
            }
            return self.save(rotation, status).await;
        }
        let look = Look::ask(&mut status, readers.record, now);
        if let Look::Awaited(asked) = look {
            self.await_a_look(rotation, asked);
            if rotation.status.phase == Phase::Running && !look.is_overdue(now) {
                return self.save(rotation, status).await;
            }
            return self.wait(rotation, status, NO_LOOK).await;
        }

        let listed = self
            .contents
            .with_listed_pods(reconciler.cluster, reconciler.markers);
        let listed = listed.await?;
        let view = listed.view(reconciler.cluster.now());
        let readers = Readers::of(readers.record, &view);
        let Review { mut status, next } = self.review(rotation, &readers);
        if !matches!(next, Next::Conclude) {
            // The watch is behind the list.
            self.come_back_at(view.now + RETRY_AFTER);
            return Ok(());
        }
        let (phase, message) = final_phase(&readers, &status);
        status.enter(phase, &message, view.now);
        status.receipt = Some(reconciler.receipt(&listed, &readers));
        (status.look_after, status.run) = (None, None);
        self.save(rotation, status).await
    }

    async fn wait(
        &mut self,
        rotation: &mut Rotation,
        mut status: RotationStatus,
        why: &str,
    ) -> Result<()> {
        status.enter(Phase::Waiting, why, self.view.now);
        (status.run, status.receipt) = (None, None);
        self.save(rotation, status).await
    }

    /// A look that does not come is a gap.
    fn await_a_look(&mut self, rotation: &Rotation, asked: Timestamp) {
        if Look::Awaited(asked).is_overdue(self.view.now) {
            let source = rotation.spec.source.in_namespace(self.view.name());
            self.outcome.gaps.push(format!(
                "the monitor does not confirm its record of {source}"
            ));
        } else {
            self.come_back_at(asked + PATIENCE + RETRY_AFTER);
        }
    }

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

    fn note_failure(&mut self, error: &Error) {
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
