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
use crate::history::restart::{Action, FreshRead, Look, RunState, Stop, WorkloadState, step, stop};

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

/// What one pass has come to. Nothing has been done about it yet.
pub struct Decided {
    pub run: RunState,
    pub actions: Vec<(usize, Action)>,
}

impl Decided {
    /// The workloads to which it wants to write.
    pub fn written(&self) -> impl Iterator<Item = &WorkloadState> {
        let writes = self
            .actions
            .iter()
            .filter(|(_, it)| matches!(it, Action::Write(_)));
        writes.map(|(index, _)| &self.run.workloads[*index])
    }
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
        self.release_leases().await;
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
        let all = BTreeSet::from_iter(0..self.run.workloads.len());
        let (mut reading, mut read) = (first, Some(all));
        loop {
            let decided = self.decide(&reading, read.as_ref(), on_progress).await?;
            let to_read = self.act(decided, &reading, on_progress).await?;
            if self.run.is_over() {
                return Ok(());
            }
            (reading, read) = if to_read.is_empty() {
                (self.watched().await?, None)
            } else {
                (self.read(&to_read, on_progress).await?, Some(to_read))
            };
        }
    }

    /// One pass of the step. `read` are the workloads that the reading has afresh, and None if it is from watches.
    pub async fn decide(
        &mut self,
        reading: &Reading,
        read: Option<&BTreeSet<usize>>,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Decided> {
        let (deadline, mut fresh) = (self.deadline(), None);
        if let Some(read) = read {
            let reads = self
                .reporter
                .fresh_reads(&self.run, reading, read, deadline, on_progress);
            fresh = Some(deadline.with_grace().bound(self.cluster, reads).await?);
        }
        let look = self.look_at(reading, fresh);
        let (run, actions) = step(self.run.clone(), &look, self.cluster.now());
        Ok(Decided { run, actions })
    }

    /// Moves the run on, makes its writes and tells its results. It returns the workloads that are to be read.
    pub async fn act(
        &mut self,
        Decided { run, actions }: Decided,
        reading: &Reading,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<BTreeSet<usize>> {
        self.run = run;
        self.narrator.tell_changes(&self.run, on_progress);
        let deadline = self.deadline();
        let writes = self
            .writer
            .act(&self.run, actions, &mut self.narrator, on_progress);
        let writes = async { Ok(writes.await) };
        let to_read = deadline.with_grace().bound(self.cluster, writes).await?;
        self.reporter
            .report(&self.run, &reading.snapshot, deadline, on_progress)
            .await?;
        Ok(to_read)
    }

    /// Whether the next pass has yet to hear what came of a write.
    pub fn has_answers(&self) -> bool {
        !self.writer.answers.is_empty()
    }

    pub async fn release_leases(&mut self) {
        self.writer.release_leases(|_| true).await;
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

    pub async fn read(
        &mut self,
        to_read: &BTreeSet<usize>,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Reading> {
        let (cluster, deadline) = (self.cluster, self.deadline());
        let read = async {
            self.writer
                .take_leases(&self.run, to_read, &mut self.narrator, on_progress)
                .await;
            let workloads = Vec::from_iter(to_read.iter().map(|it| &self.run.workloads[*it]));
            Ok(deadline.persist(|| self.reader.read(&workloads)).await?)
        };
        deadline.with_grace().bound(cluster, read).await
    }

    /// What the watches show once a pass is due.
    async fn watched(&mut self) -> Result<Reading> {
        let (now, deadline) = (self.cluster.now(), self.deadline());
        let longest = match self.run.next_pass(now) {
            _ if self.has_answers() => Duration::ZERO,
            Some(due) => TICK.min(due.duration_since(now).unsigned_abs()),
            None => TICK,
        };
        let watches = self
            .watches
            .get_or_insert_with(|| self.reader.watch(&self.run.workloads));
        let changed = async { Ok(Reading::of(watches.changed(longest).await?)) };
        deadline.with_grace().bound(self.cluster, changed).await
    }
}
