//! Turns the workloads that have ended into results, with what the guard's Events and the cluster add.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::causes;
use super::events::GuardEvents;
use super::options::FollowOptions;
use super::reader::Reading;
use crate::cluster::Cluster;
use crate::engine::deadline::Deadline;
use crate::engine::progress::{OnProgress, Progress};
use crate::engine::snapshot::Snapshot;
use crate::engine::workload_result::WorkloadResult;
use crate::history::restart::{FreshRead, RunState, WorkloadState};
use crate::workload::Target;

pub(super) struct Reporter<'a> {
    cluster: &'a Cluster,
    events: GuardEvents<'a>,
    reported: BTreeSet<usize>,
    pub results: Vec<WorkloadResult>,
}

/// Each with its index.
type Ended<'r> = Vec<(usize, &'r WorkloadState)>;

impl<'a> Reporter<'a> {
    pub fn new(cluster: &'a Cluster, options: &FollowOptions) -> Self {
        Self {
            cluster,
            events: GuardEvents::new(cluster, options.began(cluster), options.is_strict),
            reported: BTreeSet::new(),
            results: Vec::new(),
        }
    }

    /// Adds the Events to a reading. With --strict, a missing right shows here, before the first write.
    pub async fn fresh_reads(
        &mut self,
        run: &RunState,
        reading: &Reading,
        indexes: &BTreeSet<usize>,
        deadline: Deadline,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<BTreeMap<usize, FreshRead>> {
        let (owners, mut found) = (reading.snapshot.index_of_owners(), BTreeMap::new());
        for index in indexes {
            let target = Target::of_reference(&run.workloads[*index].workload);
            found.insert(*index, target.and_then(|it| owners.workload(&it)));
        }
        let references = Vec::from_iter(found.values().flatten().map(|it| &it.reference));
        self.events
            .refresh(&references, deadline, on_progress)
            .await?;
        let mut reads = BTreeMap::new();
        for (index, workload) in found {
            let read = workload.map(|workload| FreshRead {
                consistency: reading.consistency_of(workload),
                losses: self.events.about(&workload.reference).losses(),
            });
            reads.insert(index, read.unwrap_or_default());
        }
        Ok(reads)
    }

    /// Tells the results of those that have just ended.
    pub async fn report(
        &mut self,
        run: &RunState,
        seen: &Snapshot,
        deadline: Deadline,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<()> {
        let ended = self.unreported(run);
        if ended.is_empty() {
            return Ok(());
        }
        // If an Event may still arrive, check once more.
        let delays = ended
            .iter()
            .map(|(_, it)| self.events.delay_for(&it.workload, &it.status));
        if let Some(delay) = delays.max().filter(|it| !it.is_zero()) {
            tokio::time::sleep(delay).await;
            let references = Vec::from_iter(ended.iter().map(|(_, it)| &it.workload));
            let refresh = self.events.refresh(&references, deadline, on_progress);
            deadline.with_grace().bound(self.cluster, refresh).await?;
        }
        let mut results = self.results_of(&ended, on_progress);
        for (result, (_, workload)) in results.iter_mut().zip(&ended) {
            if workload.status.reverted.is_some() && result.offender.is_none() {
                causes::add_suspect(self.cluster, result).await;
            }
        }
        causes::add_causes_of_stalls(self.cluster, &seen.index(), &mut results).await;
        self.tell(&ended, results, on_progress);
        Ok(())
    }

    /// For a run that can read nothing more.
    pub fn report_the_rest(&mut self, run: &RunState, on_progress: &mut OnProgress) {
        let mut ended = self.unreported(run);
        ended.retain(|(_, it)| !self.events.leave_in_doubt(&it.status));
        let results = self.results_of(&ended, on_progress);
        self.tell(&ended, results, on_progress);
    }

    fn unreported<'r>(&self, run: &'r RunState) -> Ended<'r> {
        let mut all = Vec::from_iter(run.workloads.iter().enumerate());
        all.retain(|(index, it)| it.ending().is_some() && !self.reported.contains(index));
        all
    }

    fn results_of(&self, ended: &Ended, on_progress: &mut OnProgress) -> Vec<WorkloadResult> {
        let mut results = Vec::new();
        for (_, workload) in ended {
            let mut result = WorkloadResult::of(&workload.workload, &workload.status);
            self.events
                .complete(&mut result, &workload.status, on_progress);
            results.push(result);
        }
        results
    }

    fn tell(&mut self, ended: &Ended, results: Vec<WorkloadResult>, on_progress: &mut OnProgress) {
        for (&(index, workload), result) in ended.iter().zip(results) {
            self.reported.insert(index);
            on_progress(Progress::Ended { index });
            if !workload.needed_nothing() {
                on_progress(Progress::Result(Box::new(result.clone())));
                self.results.push(result);
            }
        }
    }
}
