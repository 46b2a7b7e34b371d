//! One Rotation's next move: it waits, begins a run, goes on with its run, or concludes.

use anyhow::Result;
use jiff::Timestamp;

use super::look::{PATIENCE, SourceLook};
use super::packed_run::{pack, unpack};
use super::proof::final_phase;
use super::visit::{RETRY_AFTER, Visit};
use crate::history::restart::RunState;
use crate::history::rotation::{Gate, Next, Phase, Readers, Review, Rotation, RotationStatus};

const NO_LOOK: &str = "It waits for the monitor to confirm that the source has not changed again.";

impl Visit<'_> {
    /// `ahead` is the name of another Rotation that is under way.
    pub(super) async fn work_on(
        &mut self,
        rotation: &mut Rotation,
        ahead: Option<String>,
    ) -> Result<()> {
        if let Some(run) = rotation.status.run.as_deref().and_then(unpack) {
            return self.advance(rotation, run).await;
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
            doubts: &self.doubts,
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
        let request = status.look_after;
        let asked = request.unwrap_or(quiet).max(quiet);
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
            // With no wait in between, the look at the end of the quiet period serves for the first write.
            status.look_after = request;
            status.show_run(&run, self.view.now);
            (status.run, status.receipt) = (Some(pack(&run)), None);
            self.save(rotation, status).await?;
            return self.advance(rotation, run).await;
        };
        // A halt holds the other sources' restarts back until a run has checked the workload that failed.
        if rotation.status.phase == Phase::Halted {
            return self.only_ask(rotation, status.look_after).await;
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
        let look = SourceLook::ask(&mut status, readers.record, now);
        if let SourceLook::Awaited(asked) = look {
            self.await_a_look(rotation, asked);
            let keeps_its_phase = matches!(rotation.status.phase, Phase::Running | Phase::Partial);
            if keeps_its_phase && !look.is_overdue(now) {
                return self.only_ask(rotation, status.look_after).await;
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

    /// For a look, and changes nothing else.
    async fn only_ask(
        &mut self,
        rotation: &mut Rotation,
        look_after: Option<Timestamp>,
    ) -> Result<()> {
        let status = RotationStatus {
            look_after,
            ..rotation.status.clone()
        };
        self.save(rotation, status).await
    }

    /// A look that does not come is a gap.
    fn await_a_look(&mut self, rotation: &Rotation, asked: Timestamp) {
        if SourceLook::Awaited(asked).is_overdue(self.view.now) {
            let source = rotation.spec.source.in_namespace(self.view.name());
            self.outcome.gaps.push(format!(
                "the monitor does not confirm its record of {source}"
            ));
        } else {
            self.come_back_at(asked + PATIENCE + RETRY_AFTER);
        }
    }
}
