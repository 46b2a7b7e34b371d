//! Evicts the old pods of one workload, one at a time.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::time::Instant;

use super::eviction_lease::EvictionLease;
use super::surroundings::taints_of;
use crate::cluster::eviction::Eviction;
use crate::cluster::{Cluster, Error};
use crate::engine::follow::Follower;
use crate::engine::progress::Tell;
use crate::history::restart::RestartRequest;
use crate::history::restart::eviction::{EvictionQueue, NextEviction};
use crate::history::{Consistency, Health, RolloutStatus, TrackerStage, WorkloadHistory};
use crate::workload::kinds::PodIdentity;
use crate::workload::{Pod, Workload, WorkloadRef};

/// The pause after a request that has brought no progress.
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Evictor<'a> {
    cluster: &'a Cluster,
    place: usize,
    pub queue: EvictionQueue,
    lease: EvictionLease,
    next_request: Instant,
}

enum Attempt {
    Evicted(String),
    /// The watches will show when it is time to try again.
    Waiting(String),
    /// Only another request can show that.
    HeldBack(String),
    Finished,
}

impl<'a> Evictor<'a> {
    pub fn new(
        cluster: &'a Cluster,
        place: usize,
        workload: &WorkloadRef,
        queue: EvictionQueue,
    ) -> Self {
        Self {
            cluster,
            place,
            queue,
            lease: EvictionLease::of(workload),
            next_request: Instant::now(),
        }
    }

    pub async fn release_lease(&mut self) {
        self.lease.release(self.cluster).await;
    }

    /// Evicts the next pod if that is safe now.
    pub async fn advance(
        &mut self,
        follower: &mut Follower<'_>,
        request: &RestartRequest,
        tell: &mut Tell<'_>,
    ) -> Result<()> {
        if Instant::now() < self.next_request {
            return Ok(());
        }
        let attempt = match self.attempt(follower, request, tell).await {
            Err(error) if error.downcast_ref().is_some_and(Error::is_transient) => {
                Attempt::HeldBack(format!("{}.", error.root_cause()))
            }
            attempt => attempt?,
        };
        let followed = &mut follower.workloads[self.place];
        match attempt {
            Attempt::Evicted(text) => {
                followed.tell_milestone(RolloutStatus::in_progress(text), tell)
            }
            Attempt::Waiting(why) => followed.tell_status(RolloutStatus::in_progress(why), tell),
            Attempt::HeldBack(why) => {
                self.next_request = Instant::now() + RETRY_AFTER;
                followed.tell_milestone(RolloutStatus::in_progress(why), tell);
            }
            Attempt::Finished => {
                followed.tracker.stage = TrackerStage::Rolling;
                self.release_lease().await;
            }
        }
        Ok(())
    }

    async fn attempt(
        &mut self,
        follower: &mut Follower<'_>,
        request: &RestartRequest,
        tell: &mut Tell<'_>,
    ) -> Result<Attempt> {
        let target = follower.workloads[self.place].target.clone();
        let reference = follower.workloads[self.place].workload.reference.clone();
        follower.workloads[self.place].settles_at = None;
        if self.lease.is_claimed()
            && let Some(view) = follower.watched()
            && let Ok(history) = view.history_of(&target)
        {
            let tracker = &follower.workloads[self.place].tracker;
            let health = tracker.health(&history, self.cluster.now());
            if let NextEviction::Wait(why) = self.next(&history, &health, request) {
                follower.workloads[self.place].settles_at = health.settles_at();
                return Ok(Attempt::Waiting(why));
            }
        }

        let claimed = self.lease.claim(self.cluster, tell).await;
        if !claimed.with_context(|| format!("cannot take the Lease for {reference}"))? {
            return Ok(Attempt::HeldBack(format!(
                "Another run is evicting its pods, and holds the Lease {}.",
                self.lease.name()
            )));
        }
        // The watches may lag, and another run may have evicted a pod just before it let go of the Lease.
        let reading = follower.read_afresh(self.place).await;
        let reading = reading.with_context(|| format!("cannot read {reference}"))?;
        let history = reading.view().history_of(&target)?;
        if reading.consistency_of(history.workload) == Consistency::Stale {
            return Ok(Attempt::Waiting("It has just changed.".to_owned()));
        }
        let tracker = &follower.workloads[self.place].tracker;
        let health = tracker.health(&history, self.cluster.now());
        match self.next(&history, &health, request) {
            NextEviction::Wait(why) => Ok(Attempt::Waiting(why)),
            NextEviction::GiveUp(why) => bail!("{reference} {why}"),
            NextEviction::Finished => Ok(Attempt::Finished),
            NextEviction::Pod(pod) => {
                let attempt = self.evict(history.workload, &pod).await;
                attempt.with_context(|| format!("cannot evict {} of {reference}", pod.name()))
            }
        }
    }

    fn next(
        &mut self,
        history: &WorkloadHistory,
        health: &Health,
        request: &RestartRequest,
    ) -> NextEviction {
        self.queue.update(history);
        self.queue.next(history, health, request)
    }

    /// Asks once. A pod that stays is asked for again, after a new reading.
    async fn evict(&mut self, workload: &Workload, pod: &Pod) -> Result<Attempt, Error> {
        let (name, node) = (pod.name(), &pod.node);
        if workload.kind.pod_identity == PodIdentity::Node {
            match taints_of(self.cluster, node).await {
                Ok(taints) => {
                    if let Some(taint) = workload.new_pod.barring_taint(&taints) {
                        return Ok(Attempt::HeldBack(format!(
                            "{name} would not come back: the node {node} has the taint {}.",
                            taint.key
                        )));
                    }
                }
                // Few may read nodes. For the others, a pod that stays away is caught afterwards.
                Err(error) if error.is_forbidden() => {}
                Err(error) if error.is_not_found() => {
                    return Ok(Attempt::HeldBack(format!("{error}.")));
                }
                Err(error) => return Err(error),
            }
        }

        self.queue.is_unanswered = true;
        let answer = self.cluster.evict(&pod.reference).await;
        self.queue.is_unanswered = matches!(answer, Err(Error::Unreachable { .. }));
        Ok(match answer {
            Ok(Eviction::Accepted) => {
                self.queue.note_next_evicted();
                let left = self.queue.names_left().len();
                Attempt::Evicted(format!("Evicted {name}, {left} to go."))
            }
            Ok(Eviction::AlreadyGone) => {
                Attempt::HeldBack(format!("{name} has changed, and is read again."))
            }
            Ok(Eviction::HeldBack(why)) => Attempt::HeldBack(format!(
                "{name} may not go yet: {}.",
                why.trim_end_matches('.')
            )),
            // The API server answers 500 for a pod under two budgets, which no retry mends.
            Err(Error::Refused { message, .. }) => return Err(Error::Impossible(message)),
            Err(error) => return Err(error),
        })
    }
}
