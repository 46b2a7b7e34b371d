//! Calls the step until the run is over, and does what it asks for in between.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail};

use super::live_snapshot::LiveSnapshot;
use super::narrator::Narrator;
use super::options::FollowOptions;
use super::reader::{Reader, Reading};
use super::reporter::Reporter;
use super::writer::Writer;
use crate::cluster::Cluster;
use crate::engine::deadline::Deadline;
use crate::engine::progress::OnProgress;
use crate::engine::workload_result::WorkloadResult;
use crate::history::restart::{FreshRead, Look, RunState, Stop, step, stop};

/// A status also depends on the time, which no watch brings.
const TICK: Duration = Duration::from_secs(2);

/// It is right at every `await`, so that an interruption loses nothing.
pub struct Follower<'a> {
    pub run: RunState,
    cluster: &'a Cluster,
    options: &'a FollowOptions,
    reader: Reader<'a>,
    writer: Writer<'a>,
    narrator: Narrator,
    reporter: Reporter<'a>,
    /// Rollouts that are over at the first look need none.
    watches: Option<LiveSnapshot>,
}

impl<'a> Follower<'a> {
    pub fn new(reader: Reader<'a>, run: RunState, options: &'a FollowOptions) -> Self {
        let cluster = reader.cluster;
        Self {
            run,
            cluster,
            options,
            reader,
            writer: Writer::new(cluster, &options.field_manager),
            narrator: Narrator::default(),
            reporter: Reporter::new(cluster, options),
            watches: None,
        }
    }

    /// Those that have been told, in that order.
    pub fn results(&self) -> &[WorkloadResult] {
        &self.reporter.results
    }

    /// `first` has all the workloads. After an error, some of them may have no result.
    pub async fn follow(&mut self, first: Reading, on_progress: &mut OnProgress<'_>) -> Result<()> {
        let options = self.options;
        let passes = self.pass_until_over(first, on_progress);
        let outcome = options.interruption.may_end(passes).await;
        self.writer.release_leases(|_| true).await;
        let Err(error) = outcome else {
            return Ok(());
        };
        let is_late = !options.interruption.has_come() && self.deadline().has_passed();
        let why = if is_late {
            Stop::OutOfTime
        } else {
            Stop::Interrupted
        };
        let nothing = Reading::default();
        let look = self.look_at(&nothing, Some(BTreeMap::new()));
        self.run = stop(self.run.clone(), &look, why, self.cluster.now());
        self.reporter.report_the_rest(&self.run, on_progress);
        match self.cluster.trouble() {
            Some(trouble) if is_late => bail!("the time is up, and {trouble}"),
            _ => Err(error),
        }
    }

    async fn pass_until_over(
        &mut self,
        first: Reading,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<()> {
        let cluster = self.cluster;
        let (mut reading, mut to_read) = (first, BTreeSet::from_iter(0..self.run.workloads.len()));
        loop {
            let mut fresh = None;
            if !to_read.is_empty() {
                let deadline = self.deadline();
                let reads =
                    self.reporter
                        .fresh_reads(&self.run, &reading, &to_read, deadline, on_progress);
                fresh = Some(deadline.with_grace().bound(cluster, reads).await?);
            }
            let look = self.look_at(&reading, fresh);
            let (run, actions) = step(self.run.clone(), &look, cluster.now());
            self.run = run;
            self.narrator.tell_changes(&self.run, on_progress);

            let deadline = self.deadline();
            let writes = self
                .writer
                .act(&self.run, actions, &mut self.narrator, on_progress);
            to_read = deadline
                .with_grace()
                .bound(cluster, async { Ok(writes.await) })
                .await?;
            self.reporter
                .report(&self.run, &look.index, deadline, on_progress)
                .await?;
            if self.run.is_over() {
                return Ok(());
            }
            let next = self.next_reading(&to_read, on_progress);
            reading = deadline.with_grace().bound(cluster, next).await?;
        }
    }

    fn deadline(&self) -> Deadline {
        Deadline::of(&self.run.clock, self.cluster.now())
    }

    fn look_at<'r>(
        &mut self,
        reading: &'r Reading,
        fresh: Option<BTreeMap<usize, FreshRead>>,
    ) -> Look<'r> {
        Look {
            index: reading.snapshot.index(),
            fresh,
            prerequisites: &reading.prerequisites,
            answers: std::mem::take(&mut self.writer.answers),
        }
    }

    /// Of these workloads or, with none, what the watches show once a pass is due.
    async fn next_reading(
        &mut self,
        to_read: &BTreeSet<usize>,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Reading> {
        if !to_read.is_empty() {
            self.writer
                .take_leases(&self.run, to_read, &mut self.narrator, on_progress)
                .await;
            let workloads = Vec::from_iter(to_read.iter().map(|it| &self.run.workloads[*it]));
            return Ok(self
                .deadline()
                .persist(|| self.reader.read(&workloads))
                .await?);
        }
        let now = self.cluster.now();
        let longest = match self.run.next_pass(now) {
            _ if !self.writer.answers.is_empty() => Duration::ZERO,
            Some(due) => TICK.min(due.duration_since(now).unsigned_abs()),
            None => TICK,
        };
        let watches = self
            .watches
            .get_or_insert_with(|| self.reader.watch(&self.run.workloads));
        Ok(Reading::of(watches.changed(longest).await?))
    }
}
