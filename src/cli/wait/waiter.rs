//! Waits until rollouts have really replaced every pod.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::deadline::Deadline;
use super::events::GuardEvents;
use super::outcome::News;
use super::reader::{Reader, Reading};
use super::restart::{RestartOptions, RestartProgress};
use super::scope::Scope;
use super::tracked::{RestartState, TrackedWorkload};
use super::view::View;
use super::watches::{TICK, Watches};
use crate::cluster::{Cluster, Error};
use crate::history::Snapshot;
use crate::workload::Target;
use crate::workload::markers::Markers;
use crate::workload::{Workload, WorkloadRef};

/// Use it in this order: [`Self::find`], perhaps [`Self::restart_with`], then [`Self::run`].
pub struct Waiter<'a> {
    reader: Reader<'a>,
    deadline: Deadline,
    scope: Scope,
    events: GuardEvents<'a>,
    tracked: Vec<TrackedWorkload>,
    first_reading: Reading,
    restart: Option<RestartOptions>,
}

impl<'a> Waiter<'a> {
    /// Looks every target up, and writes nothing. Each target has its namespace, and comes once.
    pub async fn find(
        cluster: &'a Cluster,
        markers: &'a Markers,
        targets: &[Target],
        deadline: Deadline,
    ) -> Result<Self> {
        let started = Instant::now();
        let reader = Reader { cluster, markers };
        let look_up = async {
            let scope = Scope::choose(cluster, targets).await?;
            let reading = reader.read(&scope, targets).await?;
            Ok((scope, reading))
        };
        let (scope, first_reading) = deadline.bound(cluster, look_up).await?;
        let view = first_reading.view();
        let mut tracked = Vec::new();
        for (place, target) in targets.iter().enumerate() {
            tracked.push(TrackedWorkload::new(place, &view.history_of(target)?));
        }
        Ok(Self {
            reader,
            deadline,
            scope,
            events: GuardEvents::new(cluster, deadline, cluster.now() - started.elapsed()),
            tracked,
            first_reading,
            restart: None,
        })
    }

    /// In the order of the targets.
    pub fn workloads(&self) -> impl Iterator<Item = &Workload> {
        self.tracked.iter().map(|tracked| &tracked.workload)
    }

    /// Has [`Self::run`] restart the workloads. It writes nothing, and fails if a workload cannot be restarted.
    pub fn restart_with(&mut self, options: RestartOptions) -> Result<()> {
        for workload in self.workloads() {
            ensure!(
                !workload.plan.is_paused,
                "{} is paused: resume it before a restart",
                workload.reference
            );
        }
        for tracked in &mut self.tracked {
            tracked.restart = RestartState::Queued;
        }
        self.restart = Some(options);
        Ok(())
    }

    /// Has a violation during the wait fail its workload, and Events that cannot be read the whole wait.
    pub fn be_strict(&mut self) {
        self.events.is_strict = true;
    }

    /// It is right at any time, also after [`Self::run`] has failed or was dropped halfway.
    pub fn restart_progress(&self) -> RestartProgress {
        let mut progress = RestartProgress::default();
        for tracked in &self.tracked {
            let reference = tracked.workload.reference.clone();
            match tracked.restart {
                RestartState::NotAskedFor => {}
                RestartState::Queued => progress.left.push(reference),
                RestartState::Sent => progress.unanswered.push(reference),
                RestartState::Stored { .. } => progress.restarted.push(reference),
            }
        }
        progress
    }

    /// Tells each workload's progress and, unless it fails, one outcome for each.
    pub async fn run(&mut self, mut tell: impl FnMut(News)) -> Result<()> {
        let deadline = self.deadline;
        let trouble = match deadline.within(self.follow(&mut tell)).await {
            Some(followed) => followed.map(|()| None)?,
            None => self.reader.cluster.trouble(),
        };
        for tracked in &mut self.tracked {
            if !tracked.has_ended {
                tracked.end_at_timeout(&self.events, &mut tell);
            }
        }
        match trouble {
            Some(trouble) => bail!("the time is up, and {trouble}"),
            None => Ok(()),
        }
    }

    async fn follow(&mut self, tell: &mut impl FnMut(News)) -> Result<()> {
        self.look_first(tell).await?;
        if self.deadline == Deadline::LookOnce {
            return Ok(());
        }
        let mut watches = self.open_watches()?;
        let mut events_read = Instant::now();
        while self.tracked.iter().any(|tracked| !tracked.has_ended) {
            self.restart_next().await?;
            watches.changed().await?;
            let places = self.places_that_seem_ended(&watches.view(), tell);
            // Several watches can lag behind each other, so only a fresh read ends a wait.
            let scope = self.scope.for_confirming(places.len());
            let reading = self.read_again(&scope, &places).await?;
            self.conclude(&reading, &places, tell).await?;
            // Once the time is up, nothing more is read.
            if self.events.is_strict && events_read.elapsed() >= TICK {
                self.refresh_events(&self.places_rolling_out(), tell)
                    .await?;
                events_read = Instant::now();
            }
        }
        Ok(())
    }

    /// Makes the first restarts, and ends the rollouts that are over already, which then need no watch.
    async fn look_first(&mut self, tell: &mut impl FnMut(News)) -> Result<()> {
        let mut reading = std::mem::take(&mut self.first_reading);
        if self.restart.is_some() {
            if self.events.is_strict {
                // A missing right must show before the first write.
                let all: Vec<_> = (0..self.tracked.len()).collect();
                self.refresh_events(&all, tell).await?;
            }
            self.restart_next().await?;
            reading = self
                .read_again(&self.scope, &self.places_rolling_out())
                .await?;
        }
        self.conclude(&reading, &self.places_rolling_out(), tell)
            .await
    }

    fn places_rolling_out(&self) -> Vec<usize> {
        let rolling_out = self.tracked.iter().filter(|it| it.is_rolling_out());
        rolling_out.map(|tracked| tracked.place).collect()
    }

    /// Restarts as many of the queued workloads as may roll out at once.
    async fn restart_next(&mut self) -> Result<()> {
        let Some(options) = &self.restart else {
            return Ok(());
        };
        let room = options.parallel.get() - self.places_rolling_out().len();
        let queued = self
            .tracked
            .iter_mut()
            .filter(|tracked| tracked.restart == RestartState::Queued);
        for tracked in queued.take(room) {
            tracked.restart = RestartState::Sent;
            let restart = || options.restart(self.reader.cluster, &tracked.workload);
            let is_unreachable = |error: &Error| matches!(error, Error::Unreachable { .. });
            let answer = self.deadline.persist(restart, is_unreachable).await;
            if let Err(Error::Refused { .. }) = answer {
                tracked.restart = RestartState::Queued;
            }
            let failure = || format!("cannot restart {}", tracked.workload.reference);
            let restarted = answer.with_context(failure)?;
            tracked.note_restart(restarted);
        }
        Ok(())
    }

    fn open_watches(&self) -> Result<Watches<'a>, Error> {
        let pending = || self.tracked.iter().filter(|tracked| !tracked.has_ended);
        let targets: Vec<_> = pending().map(|it| it.target.clone()).collect();
        let workloads: Vec<_> = pending().map(|it| &it.workload).collect();
        let mut queries = self.scope.workload_queries(&targets)?;
        queries.extend(self.scope.dependent_queries(&workloads)?);
        let Reader { cluster, markers } = self.reader;
        Ok(Watches::open(cluster, markers, queries))
    }

    /// The workloads whose rollout is over or which are gone, as far as the watches show. It tells the others' progress.
    fn places_that_seem_ended(&mut self, view: &View, tell: &mut impl FnMut(News)) -> Vec<usize> {
        let mut places = Vec::new();
        for tracked in self.tracked.iter_mut().filter(|it| !it.has_ended) {
            let Ok(history) = view.history_of(&tracked.target) else {
                places.push(tracked.place);
                continue;
            };
            tracked.see(&history, &self.events);
            if !tracked.is_rolling_out() || tracked.is_outdated(history.workload) {
                continue;
            }
            let status = tracked.status(&history, Snapshot::Consistent);
            match status.ending {
                Some(_) => places.push(tracked.place),
                None => tracked.tell_progress(status, tell),
            }
        }
        places
    }

    async fn read_again(&self, scope: &Scope, places: &[usize]) -> Result<Reading, Error> {
        let targets: Vec<_> = places
            .iter()
            .map(|place| self.tracked[*place].target.clone())
            .collect();
        let read = || self.reader.read(scope, &targets);
        self.deadline.persist(read, Error::is_transient).await
    }

    async fn refresh_events(
        &mut self,
        places: &[usize],
        tell: &mut impl FnMut(News),
    ) -> Result<()> {
        let reference = |place: &usize| self.tracked[*place].workload.reference.clone();
        let workloads: Vec<WorkloadRef> = places.iter().map(reference).collect();
        self.events.refresh(&workloads, tell).await
    }

    /// Ends the wait for those of the workloads whose rollout is over in a fresh reading.
    async fn conclude(
        &mut self,
        reading: &Reading,
        places: &[usize],
        tell: &mut impl FnMut(News),
    ) -> Result<()> {
        let view = reading.view();
        let mut pending = places.to_vec();
        pending.retain(|place| self.tracked[*place].is_rolling_out());
        // A round that meets an Event which may still come is followed by one more.
        for may_wait in [true, false] {
            self.refresh_events(&pending, tell).await?;
            let mut longest_delay = Duration::ZERO;
            for place in std::mem::take(&mut pending) {
                let tracked = &mut self.tracked[place];
                let history = view.history_of(&tracked.target)?;
                tracked.see(&history, &self.events);
                let snapshot = reading.snapshot_of(history.workload);
                let status = tracked.status(&history, snapshot);
                let delay = self.events.delay_for(&history.workload.reference, &status);
                if status.ending.is_none() {
                    tracked.tell_progress(status, tell);
                } else if may_wait && !delay.is_zero() {
                    tracked.hold(status);
                    pending.push(place);
                    longest_delay = longest_delay.max(delay);
                } else {
                    tracked.end(&status, &self.events, tell);
                }
            }
            tokio::time::sleep(longest_delay).await;
        }
        Ok(())
    }
}
