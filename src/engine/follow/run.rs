//! Repeats a follower's looks until each workload has a result or the time is up. Settling is outside that time.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::Instant;

use super::followed::Followed;
use super::follower::Follower;
use crate::engine::deadline::Deadline;
use crate::engine::progress::Tell;
use crate::history::TrackerStage;

/// How long one look may run past the deadline for the sake of workloads that have only to settle.
const GRACE: Duration = Duration::from_secs(15);

impl Follower<'_> {
    /// Ends when every workload has a result, or on an error. `between_looks` may write to the cluster.
    pub async fn run(
        &mut self,
        mut between_looks: impl AsyncFnMut(&mut Self, &mut Tell) -> Result<()>,
        tell: &mut Tell<'_>,
    ) -> Result<()> {
        while self.workloads.iter().any(|it| !it.has_ended()) {
            let (started, settling) = (Instant::now(), self.places_that_stop_the_clock());
            let known_results = self.results.len();
            let Some(looked) = self.limit().within(self.look(tell)).await else {
                return self.give_up(known_results, tell).await;
            };
            looked?;
            self.stop_the_clock(&settling, started.elapsed());
            if self.deadline.time_left().is_none() {
                self.end_those_out_of_time(tell)?;
            }
            self.add_causes(known_results).await;
            match self.limit().within(between_looks(self, tell)).await {
                Some(acted) => acted?,
                None => return self.give_up(self.results.len(), tell).await,
            }
        }
        Ok(())
    }

    /// The workloads that are settling, if the run waits for nothing else. That time is outside the timeout.
    fn places_that_stop_the_clock(&self) -> Vec<usize> {
        let is_at_rest = |it: &Followed| {
            matches!(
                it.stage(),
                TrackerStage::Queued | TrackerStage::Passed | TrackerStage::Ended(_)
            )
        };
        let pending = self.places(|it| !is_at_rest(it));
        if pending
            .iter()
            .all(|place| self.workloads[*place].is_settling())
        {
            pending
        } else {
            Vec::new()
        }
    }

    fn stop_the_clock(&mut self, settling: &[usize], time: Duration) {
        for place in settling {
            self.workloads[*place].note_time_settling(time);
        }
        if !settling.is_empty() {
            self.deadline.extend(time);
        }
    }

    /// When the next look or write is broken off.
    fn limit(&self) -> Deadline {
        let outlasts = |it: &Followed| {
            !it.has_ended() && (it.is_settling() || it.stage() == TrackerStage::Passed)
        };
        if self.workloads.iter().any(outlasts) {
            self.deadline.at_least(GRACE)
        } else {
            self.deadline
        }
    }

    /// A workload that was replaced in time may still settle, and have its last look.
    fn end_those_out_of_time(&mut self, tell: &mut Tell) -> Result<()> {
        let looks_once = self.deadline == Deadline::LookOnce;
        if looks_once {
            self.accept_passed(tell);
        }
        let late = self.places(|it| match it.stage() {
            TrackerStage::Passed | TrackerStage::Ended(_) => false,
            TrackerStage::Settling => looks_once || !it.is_settling(),
            _ => true,
        });
        if !late.is_empty() && self.reader.cluster.trouble().is_some() {
            return self.end_all(tell);
        }
        self.end_at_timeout(&late, tell);
        Ok(())
    }

    /// The time is up in the middle of a look or a write.
    async fn give_up(&mut self, known_results: usize, tell: &mut Tell<'_>) -> Result<()> {
        self.end_all(tell)?;
        self.add_causes(known_results).await;
        Ok(())
    }

    /// It fails if the cluster is to blame for the timeout.
    fn end_all(&mut self, tell: &mut Tell) -> Result<()> {
        let late = self.places(|it| !it.has_ended() && it.stage() != TrackerStage::Passed);
        self.end_at_timeout(&late, tell);
        match self.reader.cluster.trouble() {
            Some(trouble) => bail!("the time is up, and {trouble}"),
            None if late.is_empty() && self.workloads.iter().any(|it| !it.has_ended()) => {
                bail!("the time was up before the cluster had answered the last look")
            }
            None => Ok(()),
        }
    }

    fn end_at_timeout(&mut self, places: &[usize], tell: &mut Tell) {
        for place in places {
            let result = self.workloads[*place].result_at_timeout(&self.events, tell);
            self.end(*place, result, tell);
        }
    }
}
