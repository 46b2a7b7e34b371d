//! Takes a Rotation's stored run as far as it goes without waiting.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::events;
use super::look::SourceLook;
use super::packed_run::pack;
use super::visit::{Notice, Visit};
use crate::cluster::Query;
use crate::engine::follow::{Decided, FollowOptions, Follower, Reader, Reading};
use crate::engine::progress::Progress;
use crate::history::restart::{RunState, StepState, Timeout, WorkloadState, failure_in};
use crate::history::rotation::{Gate, Readers, Rotation, RotationStatus};
use crate::workload::api_kind::NAMESPACE;
use crate::workload::opt_in::NamespaceOptIn;
use crate::workload::sources::Source;
use crate::workload::{Object, Target};

/// Flux takes over the fields of any manager whose name begins with `kubectl`, and then prunes them.
const FIELD_MANAGER: &str = "rollout-guard-restarter";
/// A status also depends on the time, which no watch brings.
const TICK: SignedDuration = SignedDuration::from_secs(2);
const STORE_AT_LEAST_EVERY: SignedDuration = SignedDuration::from_secs(30);
/// A run that has not been stored for this long has had nobody to follow it.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_mins(1);
/// Then the watches and the other namespaces come first.
const MOST_PASSES: usize = 8;

/// What becomes of a pass that wants to write.
enum Clearance {
    Granted,
    /// The monitor has to look at the source first.
    NotYet,
    /// The plan no longer holds, or the monitor does not answer.
    GiveUp,
}

impl Visit<'_> {
    /// Afterwards the Rotation has a run only if that goes on.
    pub(super) async fn advance(
        &mut self,
        rotation: &mut Rotation,
        mut stored: RunState,
    ) -> Result<()> {
        let (cluster, view) = (self.reconciler.cluster, self.view);
        // Whoever may write a Rotation's status must not reach other namespaces through it.
        stored
            .workloads
            .retain(|it| it.workload.namespace == view.name());
        let mut run = stored.clone();
        if cluster.now().duration_since(run.clock.last_pass) > ABANDONED_AFTER {
            run.clock.skip_to(cluster.now());
        }
        let mut options = FollowOptions::new(Timeout::ForEachWorkload);
        options.field_manager = FIELD_MANAGER.to_owned();
        let state_of = |source: &Source| view.state_of(source);
        let reader = Reader::of_the_restarter(
            cluster,
            self.reconciler.markers,
            &run,
            &view.index,
            &state_of,
        );
        let mut follower = Follower::new(reader, run, &options);
        let mut ignore = |_: Progress| {};

        let mut status = rotation.status.clone();
        let (mut reading, mut read) = (Reading::of(self.contents.snapshot.clone()), None);
        let mut is_given_up = false;
        for pass in 1.. {
            let mut decided = follower
                .decide(&reading, read.as_ref(), &mut ignore)
                .await?;
            // An eviction that is under way would go on.
            if failure_in(&decided.run).is_some() {
                decided.actions.clear();
            }
            if decided.written().next().is_some() {
                // The step is pure, so a pass that may not write is as if it had never been.
                match self
                    .clear(rotation, &mut status, &decided, &reading)
                    .await?
                {
                    Clearance::Granted => {}
                    Clearance::NotYet => break,
                    Clearance::GiveUp => {
                        is_given_up = true;
                        break;
                    }
                }
                self.store_run(rotation, &mut status, &mut stored, &decided.run)
                    .await?;
                ensure!(
                    self.reconciler.leadership.is_held(),
                    "the Lease has been lost"
                );
            }
            let to_read = follower.act(decided, &reading, &mut ignore).await?;
            let is_enough = to_read.is_empty() || pass >= MOST_PASSES;
            if failure_in(&follower.run).is_some() || (is_enough && !follower.has_answers()) {
                break;
            }
            reading = follower.read(&to_read, &mut ignore).await?;
            read = Some(to_read);
        }
        follower.release_leases().await;
        self.finish_passes(rotation, status, stored, &follower, is_given_up)
            .await
    }

    async fn clear(
        &mut self,
        rotation: &Rotation,
        status: &mut RotationStatus,
        decided: &Decided,
        reading: &Reading,
    ) -> Result<Clearance> {
        // The record is as old as the view, however long the reads have taken since.
        let now = self.view.now;
        let Some(record) = self.view.record(&rotation.spec.source) else {
            return Ok(Clearance::GiveUp);
        };
        match SourceLook::ask(status, record, now) {
            SourceLook::Confirmed => {}
            look if look.is_overdue(now) => return Ok(Clearance::GiveUp),
            SourceLook::Awaited(_) => return Ok(Clearance::NotYet),
        }
        // Its label is the way to stop the restarter at once, so a watch is not good enough.
        let query = Query::all(NAMESPACE, None).named(self.view.name())?;
        let read = |namespace: &Object| Ok(NamespaceOptIn::of(namespace));
        let Some(namespace) = self.reconciler.cluster.list(&query, read).await?.pop() else {
            return Ok(Clearance::GiveUp);
        };
        let gate = Gate {
            view: self.view,
            namespace: &namespace,
            rotation,
            doubts: &self.doubts,
        };
        let index = reading.snapshot.index_of_owners();
        let may_be_written = |state: &WorkloadState| {
            let workload = Target::of_reference(&state.workload).and_then(|it| index.workload(&it));
            workload.is_some_and(|it| gate.lets_through(it, state))
        };
        if decided.written().all(may_be_written) {
            return Ok(Clearance::Granted);
        }
        Ok(Clearance::GiveUp)
    }

    /// Stores the run with its results, or ends it.
    async fn finish_passes(
        &mut self,
        rotation: &mut Rotation,
        mut status: RotationStatus,
        mut stored: RunState,
        follower: &Follower<'_>,
        is_given_up: bool,
    ) -> Result<()> {
        let (mut run, now) = (follower.run.clone(), self.reconciler.cluster.now());
        for result in follower.results() {
            let mut all = run.workloads.iter_mut();
            if let Some(state) = all.find(|it| it.workload == result.workload) {
                (state.status.message, state.status.hint) =
                    (result.message.clone(), result.hint.clone());
            }
        }
        self.tell_restarts(rotation, &stored, &run).await;
        if let Some(record) = self.view.record(&rotation.spec.source) {
            status.stale_pods = Readers::of(record, self.view).count_stale_pods();
            // A look that no write has used is too old for the next.
            status
                .look_after
                .take_if(|asked| *asked <= record.last_look());
        }
        let is_over = is_given_up || run.is_over() || failure_in(&run).is_some();
        let has_a_result = |it: &WorkloadState| {
            it.state == StepState::Ended || (is_over && it.state == StepState::Passed)
        };
        if is_over {
            status.end_run(&run, now);
            self.save(rotation, status).await?;
        } else {
            status.show_run(&run, now);
            let mut going_on = run.clone();
            going_on.workloads.retain(|it| !has_a_result(it));
            let is_due = now.duration_since(stored.clock.last_pass) > STORE_AT_LEAST_EVERY;
            if is_due || going_on.differs_from(&stored) {
                status.run = Some(pack(&going_on));
                stored = going_on;
            }
            self.save(rotation, status).await?;
            self.come_back_at(
                stored
                    .next_pass(now)
                    .unwrap_or(Timestamp::MAX)
                    .min(now + TICK),
            );
        }
        let ours = run
            .workloads
            .iter()
            .filter(|it| it.was_restarted() || it.task.writes());
        for state in ours.filter(|it| has_a_result(it)) {
            if let Some(result) = state.status.ending {
                (self.reconciler.on_notice)(Notice::Result(result));
            }
        }
        Ok(())
    }

    /// Before a write.
    async fn store_run(
        &mut self,
        rotation: &mut Rotation,
        status: &mut RotationStatus,
        stored: &mut RunState,
        run: &RunState,
    ) -> Result<()> {
        self.tell_restarts(rotation, stored, run).await;
        status.show_run(run, self.reconciler.cluster.now());
        status.run = Some(pack(run));
        stored.clone_from(run);
        self.save(rotation, status.clone()).await
    }

    async fn tell_restarts(&mut self, rotation: &Rotation, stored: &RunState, run: &RunState) {
        let known = stored.workloads.iter().filter(|it| it.was_restarted());
        let known = BTreeSet::from_iter(known.map(|it| &it.workload));
        for state in run.workloads.iter().filter(|it| it.was_restarted()) {
            if !known.contains(&state.workload) {
                self.tell(&events::restart(rotation, state)).await;
            }
        }
    }
}
