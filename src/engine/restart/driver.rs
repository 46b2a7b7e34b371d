//! Carries a plan out between the follower's looks: it begins workloads, evicts pods and completes the results.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use kube::api::PatchParams;

use super::advice;
use super::evictor::Evictor;
use crate::cluster::{Cluster, Error};
use crate::engine::deadline::Deadline;
use crate::engine::follow::{Followed, Follower};
use crate::engine::progress::{Progress, Tell};
use crate::engine::workload_result::WorkloadResult;
use crate::history::restart::{RestartAction, RestartRequest, Schedule, Standing, Step, Turn};
use crate::history::{Ending, RolloutStatus, TrackerStage};
use crate::workload::markers::MarkerValue;
use crate::workload::{Object, Workload};

pub struct Driver<'a> {
    pub cluster: &'a Cluster,
    pub request: RestartRequest,
    pub steps: Vec<Step>,
    pub schedule: Schedule,
    pub settle: Duration,
    pub field_manager: String,
    /// No pod that the plan has passed over is older than this.
    pub began: Timestamp,
    pub writes: Writes<'a>,
    /// Those that have been told, in that order.
    pub results: Vec<WorkloadResult>,
}

/// How far the writes have come, by the workloads' places. It is right at any time, also after a dropped run.
#[derive(Default)]
pub struct Writes<'a> {
    markers: BTreeMap<usize, MarkerWrite>,
    evictors: BTreeMap<usize, Evictor<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MarkerWrite {
    Unanswered,
    Stored,
}

impl Driver<'_> {
    /// Puts each workload into its first stage.
    pub fn prepare(&self, follower: &mut Follower, tell: &mut Tell) {
        // Those that the plan has no step for need no following.
        for followed in &mut follower.workloads {
            followed.tracker.stage = TrackerStage::Ended(Ending::Skipped);
        }
        for step in &self.steps {
            let followed = &mut follower.workloads[step.place];
            followed.tracker.goal = step.goal.clone();
            // The pods of a named workload may be failing, which is a good reason to restart it.
            if self.request.is_picked() || !step.action.writes() {
                followed.watch_health(self.settle, step.changed_at);
            }
            match &step.action {
                RestartAction::WriteMarker | RestartAction::Evict(_) if step.has_new_value => {
                    followed.tracker.stage = TrackerStage::Checking;
                }
                RestartAction::WriteMarker | RestartAction::Evict(_) => {
                    followed.tracker.stage = TrackerStage::Queued
                }
                RestartAction::Refuse { .. } if !step.has_new_value => {
                    follower.end(step.place, refusal(step), tell)
                }
                RestartAction::Refuse { .. } | RestartAction::Follow | RestartAction::Check => {
                    followed.tracker.stage = TrackerStage::Rolling
                }
            }
        }
    }

    pub async fn act(&mut self, follower: &mut Follower<'_>, tell: &mut Tell<'_>) -> Result<()> {
        for index in self.take_turn(follower, tell) {
            self.begin(index, follower, tell).await?;
        }
        // An error in one workload ends them all: with something amiss, evicting less is the safe side.
        for (place, evictor) in &mut self.writes.evictors {
            if follower.workloads[*place].stage() == TrackerStage::Evicting {
                evictor.advance(follower, &self.request, tell).await?;
            } else {
                evictor.release_lease().await;
            }
        }
        self.tell_results(follower, tell).await;
        Ok(())
    }

    /// The indexes of the steps that may begin now. If none ever may again, it skips the rest.
    fn take_turn(&self, follower: &mut Follower, tell: &mut Tell) -> Vec<usize> {
        let standing = |step| standing_of(step, follower);
        let standings: Vec<_> = self.steps.iter().map(standing).collect();
        let (cause, ending) = match self.schedule.turn(&standings) {
            Turn::Begin(indexes) => return indexes,
            Turn::Stop(cause, ending) => (&cause.workload, <&str>::from(ending)),
        };
        for Standing { step, stage, .. } in standings {
            if stage == TrackerStage::Queued {
                let message = format!("It was left as it is, since {cause} has ended as {ending}.");
                let result = WorkloadResult::new(&step.workload, Ending::Skipped, message);
                follower.end(step.place, result, tell);
            }
        }
        Vec::new()
    }

    async fn begin(
        &mut self,
        index: usize,
        follower: &mut Follower<'_>,
        tell: &mut Tell<'_>,
    ) -> Result<()> {
        let (step, deadline) = (&self.steps[index], follower.deadline());
        let followed = &mut follower.workloads[step.place];
        if !self.request.is_picked() {
            followed.watch_health(self.settle, step.changed_at);
        }
        if let RestartAction::Evict(queue) = &step.action {
            let evictor = Evictor::new(self.cluster, step.place, &step.workload, queue.clone());
            self.writes.evictors.insert(step.place, evictor);
            followed.tracker.stage = TrackerStage::Evicting;
            return Ok(());
        }

        self.writes
            .markers
            .insert(step.place, MarkerWrite::Unanswered);
        let answer = self.write_marker(&followed.workload, deadline).await;
        if let Err(Error::Refused { .. }) = answer {
            self.writes.markers.remove(&step.place);
        }
        let (marker, generation) =
            answer.with_context(|| format!("cannot restart {}", step.workload))?;
        self.writes.markers.insert(step.place, MarkerWrite::Stored);
        followed.note_restart(marker, generation);
        followed.tell_milestone(RolloutStatus::in_progress("Restarted.".to_owned()), tell);
        Ok(())
    }

    /// The marker, and the workload's generation with it. A repeat writes the same value, and so restarts nothing twice.
    async fn write_marker(
        &self,
        workload: &Workload,
        deadline: Deadline,
    ) -> Result<(MarkerValue, i64), Error> {
        let (marker, patch) = workload.restart_at(self.cluster.now());
        let params = PatchParams {
            field_manager: Some(self.field_manager.clone()),
            ..PatchParams::default()
        };
        let (kind, reference) = (workload.kind.api, &workload.reference);
        let (namespace, name) = (&reference.namespace, &reference.name);
        let send = || {
            self.cluster
                .patch(kind, namespace, name, &params, patch.clone())
        };
        let is_unreachable = |error: &Error| matches!(error, Error::Unreachable { .. });
        let stored = deadline.persist(send, is_unreachable).await?.object?;
        let generation = Object::parse(&stored)?.metadata.generation;
        Ok((marker, generation.unwrap_or_default()))
    }

    pub async fn tell_results(&mut self, follower: &mut Follower<'_>, tell: &mut Tell<'_>) {
        // A result is taken only once it is complete, so that an interruption loses none.
        while let Some((place, result)) = follower.results.front().cloned() {
            let completed = self.complete(&follower.workloads[place], result).await;
            follower.results.pop_front();
            if let Some(result) = completed {
                self.tell_result(result, tell);
            }
        }
    }

    pub fn tell_result(&mut self, result: WorkloadResult, tell: &mut Tell) {
        tell(Progress::Result(Box::new(result.clone())));
        self.results.push(result);
    }

    /// Adds what only the restart knows. None for a workload that needed nothing and is well.
    async fn complete(
        &self,
        followed: &Followed,
        mut result: WorkloadResult,
    ) -> Option<WorkloadResult> {
        let step = self
            .steps
            .iter()
            .find(|step| step.place == followed.place)?;
        match (&step.action, result.result) {
            (RestartAction::Check, Ending::Done) => return None,
            (RestartAction::Refuse { .. }, Ending::Done | Ending::Refused) => {
                return Some(refusal(step));
            }
            _ => {}
        }
        let marker = self.writes.markers.get(&step.place);
        if let Some(Evictor { queue, .. }) = self.writes.evictors.get(&step.place) {
            if result.result == Ending::Done {
                result.message = format!("{queue} {}", result.message);
            } else {
                result.add_sentence(&queue.to_string());
            }
            if result.pods.is_empty() {
                result.pods = queue.names_left().into_iter().map(str::to_owned).collect();
            }
        } else if marker == Some(&MarkerWrite::Unanswered) {
            result.result = Ending::Timeout;
            result.message = "The time is up. Its restart was sent, and got no answer.".to_owned();
        } else if result.result == Ending::Skipped {
            result.pods.clone_from(&step.old_pods);
        } else if marker.is_none() && result.result.stops_the_rest() {
            result.add_sentence("This run has not restarted it.");
        }
        advice::add(self.cluster, &mut result, step, followed, self.began).await;
        Some(result)
    }

    pub async fn release_leases(&mut self) {
        let evictors = self.writes.evictors.values_mut();
        futures::future::join_all(evictors.map(Evictor::release_lease)).await;
    }

    /// `Restarted: Deployment shop/web. Not restarted: DaemonSet shop/agent.`
    pub fn what_is_done(&self) -> String {
        let (mut restarted, mut unanswered, mut left) = (Vec::new(), Vec::new(), Vec::new());
        let mut sentences = Vec::new();
        for step in self.steps.iter().filter(|step| step.action.writes()) {
            let name = step.workload.to_string();
            match (
                self.writes.evictors.get(&step.place),
                self.writes.markers.get(&step.place),
            ) {
                (Some(evictor), _) => sentences.push(format!("{name}: {}", evictor.queue)),
                (None, Some(MarkerWrite::Stored)) => restarted.push(name),
                (None, Some(MarkerWrite::Unanswered)) => unanswered.push(name),
                (None, None) => left.push(name),
            }
        }
        if sentences.is_empty() && restarted.is_empty() && unanswered.is_empty() {
            return "Nothing was restarted.".to_owned();
        }
        for (title, names) in [
            ("Restarted", restarted),
            ("Perhaps restarted", unanswered),
            ("Not restarted", left),
        ] {
            if !names.is_empty() {
                sentences.push(format!("{title}: {}.", names.join(", ")));
            }
        }
        sentences.join(" ")
    }
}

fn standing_of<'s>(step: &'s Step, follower: &Follower) -> Standing<'s> {
    let followed = &follower.workloads[step.place];
    Standing {
        step,
        stage: followed.stage(),
        has_setback: followed.has_setback,
    }
}

/// The result of a step that the plan refuses.
pub fn refusal(step: &Step) -> WorkloadResult {
    let way_out = match &step.action {
        RestartAction::Refuse { way_out, .. } => way_out.clone(),
        _ => None,
    };
    WorkloadResult {
        pods: step.old_pods.clone(),
        hint: way_out,
        ..WorkloadResult::new(&step.workload, Ending::Refused, step.description.clone())
    }
}
