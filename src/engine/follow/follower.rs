//! One look at all workloads: the watches show what has changed, and a fresh read confirms each verdict.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::events::GuardEvents;
use super::followed::Followed;
use super::live_snapshot::{LiveSnapshot, TICK};
use super::reader::{Reader, Reading};
use super::scope::Scope;
use crate::cluster::{Cluster, Error};
use crate::engine::deadline::Deadline;
use crate::engine::progress::{Progress, Tell};
use crate::engine::snapshot::View;
use crate::engine::workload_result::WorkloadResult;
use crate::history::{Consistency, TrackerStage, WorkloadHistory};
use crate::workload::markers::Markers;
use crate::workload::{Target, WorkloadRef};

pub struct Follower<'a> {
    /// In the order of the targets. A workload's index here is its place.
    pub workloads: Vec<Followed>,
    /// The final results that the caller has not taken yet, each with its workload's place.
    pub results: VecDeque<(usize, WorkloadResult)>,
    pub(super) reader: Reader<'a>,
    pub(super) deadline: Deadline,
    scope: Scope,
    pub(super) events: GuardEvents<'a>,
    all_events_read: Instant,
    /// The first look uses it up. Rollouts that are over by then need no watch.
    first_reading: Option<Reading>,
    watches: Option<LiveSnapshot>,
}

impl<'a> Follower<'a> {
    /// Looks every target up. Each target has its namespace, and comes once.
    pub async fn find(
        cluster: &'a Cluster,
        markers: &'a Markers,
        targets: &[Target],
        deadline: Deadline,
        is_strict: bool,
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
        let mut workloads = Vec::new();
        for (place, target) in targets.iter().enumerate() {
            workloads.push(Followed::new(place, &view.history_of(target)?));
        }
        let began = cluster.now() - started.elapsed();
        Ok(Self {
            workloads,
            results: VecDeque::new(),
            reader,
            deadline,
            scope,
            events: GuardEvents::new(cluster, deadline, began, is_strict),
            all_events_read: Instant::now(),
            first_reading: Some(first_reading),
            watches: None,
        })
    }

    /// The workloads as [`Self::find`] has read them, until the first look.
    pub fn first_histories(&self) -> Vec<WorkloadHistory<'_>> {
        let Some(view) = self.first_reading.as_ref().map(Reading::view) else {
            return Vec::new();
        };
        let targets = self.workloads.iter().map(|it| &it.target);
        targets.flat_map(|it| view.history_of(it)).collect()
    }

    pub fn deadline(&self) -> Deadline {
        self.deadline
    }

    /// What the watches show, once they have begun. They may lag behind the cluster.
    pub fn watched(&self) -> Option<View<'_>> {
        self.watches.as_ref().map(LiveSnapshot::view)
    }

    /// One attempt to read a workload as it is now.
    pub async fn read_afresh(&self, place: usize) -> Result<Reading, Error> {
        let target = std::slice::from_ref(&self.workloads[place].target);
        self.reader
            .read(&self.scope.for_confirming(1), target)
            .await
    }

    /// Gives the workload its final result.
    pub fn end(&mut self, place: usize, result: WorkloadResult, tell: &mut Tell) {
        self.workloads[place].tracker.stage = TrackerStage::Ended(result.result);
        tell(Progress::Ended { place });
        self.results.push_back((place, result));
    }

    /// Makes the results of the workloads that have passed final. After a failed run they have had no last look.
    pub fn accept_passed(&mut self, tell: &mut Tell) {
        for place in self.places(|it| it.stage() == TrackerStage::Passed) {
            if let Some(result) = self.workloads[place].passed_with.take() {
                self.end(place, result, tell);
            }
        }
    }

    pub(super) fn places(&self, is_wanted: impl Fn(&Followed) -> bool) -> Vec<usize> {
        let wanted = self.workloads.iter().filter(|it| is_wanted(it));
        wanted.map(|it| it.place).collect()
    }

    pub(super) async fn look(&mut self, tell: &mut Tell<'_>) -> Result<()> {
        let pending = self.places(|it| !it.has_ended());
        if let Some(reading) = self.first_reading.take() {
            // With --strict, a missing right shows here, before the first write.
            return self.conclude(&reading, &pending, tell).await;
        }
        if pending == self.places(|it| it.stage() == TrackerStage::Passed) {
            return self.take_last_look(&pending, tell).await;
        }
        let places = self.await_changes(tell).await?;
        // Several watches can lag behind each other, so only a fresh read lets a workload pass or end.
        let reading = self.read_again(&places).await?;
        self.conclude(&reading, &places, tell).await?;
        // Once the time is up, nothing more is read.
        if self.events.is_strict && self.all_events_read.elapsed() >= TICK {
            let pending = self.places(|it| !it.has_ended());
            self.refresh_events(&pending, tell).await?;
            self.all_events_read = Instant::now();
        }
        Ok(())
    }

    /// The workloads that seem to have passed or ended, or are gone. It tells the others' progress.
    async fn await_changes(&mut self, tell: &mut Tell<'_>) -> Result<Vec<usize>, Error> {
        let longest = self.time_to_next_event();
        let watches = match &mut self.watches {
            Some(watches) => watches,
            None => self.watches.insert(self.open_watches()?),
        };
        watches.changed(longest).await?;

        let (view, now) = (watches.view(), self.reader.cluster.now());
        let mut places = Vec::new();
        for followed in self.workloads.iter_mut().filter(|it| !it.has_ended()) {
            let Ok(history) = view.history_of(&followed.target) else {
                places.push(followed.place);
                continue;
            };
            followed.see(&history, &self.events, now);
            if followed.is_outdated(history.workload) {
                continue;
            }
            let assessment = followed
                .tracker
                .assess(&history, Consistency::Consistent, now);
            let is_a_verdict = matches!(
                assessment.stage,
                TrackerStage::Queued | TrackerStage::Passed | TrackerStage::Ended(_)
            );
            if is_a_verdict && assessment.stage != followed.stage() {
                places.push(followed.place);
            } else {
                followed.go_on(assessment, tell);
            }
        }
        Ok(places)
    }

    /// How long until something happens that no watch brings.
    fn time_to_next_event(&self) -> Duration {
        let now = self.reader.cluster.now();
        let pending = self.workloads.iter().filter(|it| !it.has_ended());
        let settle_ends =
            pending.filter_map(|it| it.settles_at?.duration_since(now).try_into().ok());
        settle_ends
            .chain(self.deadline.time_left())
            .fold(TICK, Duration::min)
    }

    fn open_watches(&self) -> Result<LiveSnapshot, Error> {
        let pending = || self.workloads.iter().filter(|it| !it.has_ended());
        let targets: Vec<_> = pending().map(|it| it.target.clone()).collect();
        let workloads: Vec<_> = pending().map(|it| &it.workload).collect();
        let mut queries = self.scope.workload_queries(&targets)?;
        queries.extend(self.scope.dependent_queries(&workloads)?);
        let Reader { cluster, markers } = self.reader;
        Ok(LiveSnapshot::open(cluster, markers, queries))
    }

    async fn read_again(&self, places: &[usize]) -> Result<Reading, Error> {
        let target = |place: &usize| self.workloads[*place].target.clone();
        let targets: Vec<_> = places.iter().map(target).collect();
        let has_orphans = |place: &usize| self.workloads[*place].tracker.last_seen.has_orphans;
        let scope = if places.iter().any(has_orphans) {
            Scope::Namespaces
        } else {
            self.scope.for_confirming(places.len())
        };
        let read = || self.reader.read(&scope, &targets);
        self.deadline.persist(read, Error::is_transient).await
    }

    async fn refresh_events(&mut self, places: &[usize], tell: &mut Tell<'_>) -> Result<()> {
        let reference = |place: &usize| self.workloads[*place].workload.reference.clone();
        let workloads: Vec<WorkloadRef> = places.iter().map(reference).collect();
        self.events.refresh(&workloads, tell).await
    }

    /// Moves the workloads on by a fresh reading.
    async fn conclude(
        &mut self,
        reading: &Reading,
        places: &[usize],
        tell: &mut Tell<'_>,
    ) -> Result<()> {
        let (view, now) = (reading.view(), self.reader.cluster.now());
        let mut pending = places.to_vec();
        // A round that meets an Event which may still come is followed by one more.
        for may_wait in [true, false] {
            self.refresh_events(&pending, tell).await?;
            let mut longest_delay = Duration::ZERO;
            for place in std::mem::take(&mut pending) {
                let followed = &mut self.workloads[place];
                let history = view.history_of(&followed.target)?;
                followed.see(&history, &self.events, now);
                let consistency = reading.consistency_of(history.workload);
                let mut assessment = followed.tracker.assess(&history, consistency, now);
                let Some(status) = assessment.status.take_if(|it| it.ending.is_some()) else {
                    followed.go_on(assessment, tell);
                    continue;
                };
                let delay = self.events.delay_for(&history.workload.reference, &status);
                if may_wait && !delay.is_zero() {
                    followed.hold(status);
                    pending.push(place);
                    longest_delay = longest_delay.max(delay);
                    continue;
                }
                let result = followed.result_of(&status, &self.events, tell);
                if assessment.stage == TrackerStage::Passed && !result.result.is_a_problem() {
                    followed.go_on(assessment, tell);
                    self.pass(place, result, tell);
                } else {
                    self.end(place, result, tell);
                }
            }
            tokio::time::sleep(longest_delay).await;
        }
        Ok(())
    }

    fn pass(&mut self, place: usize, result: WorkloadResult, tell: &mut Tell) {
        let is_pending = |it: &Followed| !it.has_ended() && it.stage() != TrackerStage::Passed;
        if self.workloads.iter().any(is_pending) {
            let text = result.workload.to_string();
            tell(Progress::Passed { place, text });
        }
        self.workloads[place].passed_with = Some(result);
    }

    /// A workload may have failed since it passed. If one has, it is followed again, and another last look follows.
    async fn take_last_look(&mut self, places: &[usize], tell: &mut Tell<'_>) -> Result<()> {
        let reading = self.read_again(places).await?;
        let (view, now) = (reading.view(), self.reader.cluster.now());
        let mut have_all_passed = true;
        for place in places {
            let followed = &mut self.workloads[*place];
            let history = view.history_of(&followed.target)?;
            followed.see(&history, &self.events, now);
            // Among many workloads one is always scaling. So after a first failure, only crashes count.
            let is_still_done = if followed.has_failed_a_last_look {
                !followed.tracker.health(&history, now).has_setback
            } else {
                followed.tracker.is_done(&history, now)
            };
            if !is_still_done {
                followed.tracker.stage = TrackerStage::Rolling;
                followed.has_failed_a_last_look = true;
                have_all_passed = false;
            }
        }
        if have_all_passed {
            self.accept_passed(tell);
            return Ok(());
        }
        let reopened = self.places(|it| it.stage() == TrackerStage::Rolling);
        self.conclude(&reading, &reopened, tell).await
    }
}
