//! One restart, from its plan to its workloads' results.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail};
use jiff::{SignedDuration, Timestamp};

use super::candidates::Candidates;
use super::rights;
use super::scope::RestartScope;
use crate::cluster::{Cluster, Session};
use crate::engine::follow::{FollowOptions, Follower, Reader, Reading, prerequisites};
use crate::engine::progress::{OnProgress, Progress};
use crate::engine::workload_result::WorkloadResult;
use crate::history::restart::{OldPods, Questions, RestartPlan, RunOptions, RunState, Task};
use crate::workload::WorkloadRef;
use crate::workload::markers::Markers;

pub struct Restart<'a> {
    pub session: &'a Session,
    pub markers: &'a Markers,
    pub scope: RestartScope<'a>,
    pub options: RunOptions,
    pub follow: FollowOptions,
}

/// Everything has been read and decided, and nothing written.
pub(super) struct Planned<'a> {
    pub candidates: Candidates,
    pub plan: RestartPlan,
    /// With this time as `--since`, a run by the same names goes on where this one stops.
    pub began: Timestamp,
    reader: Reader<'a>,
    first: Reading,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub results: Vec<WorkloadResult>,
    /// How many readers had no stale pod, and are well.
    pub up_to_date: usize,
    pub excluded: BTreeSet<WorkloadRef>,
}

impl Outcome {
    pub fn tell(&mut self, result: WorkloadResult, on_progress: &mut OnProgress) {
        on_progress(Progress::Result(Box::new(result.clone())));
        self.results.push(result);
    }
}

impl<'a> Restart<'a> {
    /// With no proof beyond each workload's own result.
    pub async fn drill(&self, on_progress: &mut OnProgress<'_>) -> Result<()> {
        let planned = self
            .follow
            .interruption
            .may_end(self.plan(on_progress))
            .await?;
        self.carry_out(planned, &mut Outcome::default(), on_progress)
            .await
    }

    pub(super) async fn plan(&self, on_progress: &mut OnProgress<'_>) -> Result<Planned<'a>> {
        let planning = self.read_and_decide(on_progress);
        self.follow
            .deadline
            .bound(&self.session.cluster, planning)
            .await
    }

    async fn read_and_decide(&self, on_progress: &mut OnProgress<'_>) -> Result<Planned<'a>> {
        let (cluster, scope) = (&self.session.cluster, &self.scope);
        let candidates = scope.candidates(self.session, on_progress).await?;
        let old_pods = match (&candidates.survey, scope.since) {
            (Some(survey), _) => OldPods::Stale(&survey.evidence),
            (None, Some(since)) => OldPods::Before(since),
            (None, None) => OldPods::All,
        };
        let began = await_next_second(cluster).await?;
        let (reader, mut first) = Reader::find(cluster, self.markers, &candidates.targets).await?;

        let mut questions = Questions::default();
        for history in first.histories(&candidates.targets) {
            if !old_pods.of(&history, self.options.means.method).is_empty() {
                questions.ask_about(&history, &history.pods);
            }
        }
        let read = prerequisites::read(cluster, questions).await;
        first.prerequisites = read.context("cannot check what new pods need")?;
        let histories = first.histories(&candidates.targets);
        let mut plan = RestartPlan::make(
            &histories,
            old_pods,
            self.options,
            &first.prerequisites,
            cluster.now(),
        );
        plan.steps
            .retain(|step| !scope.excludes(&step.state.workload));
        if let Some(paused) = plan.paused_workload() {
            bail!("{paused} is paused: resume it before a restart");
        }
        rights::ensure(cluster, rights::needed_for(&plan)).await?;

        for question in &first.prerequisites.unchecked {
            on_progress(Progress::Remark(format!("not checked: {question}")));
        }
        for (holder, rollout) in &plan.template_holders {
            on_progress(Progress::Remark(format!(
                "{holder} is left alone: it only holds the template of {rollout}"
            )));
        }
        Ok(Planned {
            candidates,
            plan,
            began,
            reader,
            first,
        })
    }

    /// To an error it adds what is done and what is left.
    pub(super) async fn carry_out(
        &self,
        planned: Planned<'_>,
        outcome: &mut Outcome,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<()> {
        // It holds every pod in scope.
        drop(planned.candidates);
        let clock = self
            .follow
            .start_the_clock(planned.began, self.session.cluster.now());
        let mut follower = Follower::new(planned.reader, planned.plan.start(clock), &self.follow);
        if let Err(error) = follower.follow(planned.first, on_progress).await {
            let (error, done) = (format!("{error:#}"), what_is_done(&follower.run));
            return Err(anyhow!("{}. {done}", error.trim_end_matches('.')));
        }
        outcome.results.extend_from_slice(follower.results());
        outcome.up_to_date = follower
            .run
            .workloads
            .iter()
            .filter(|it| it.needed_nothing())
            .count();
        Ok(())
    }
}

/// Waits for the next whole second of the API server's clock, and returns it.
///
/// Kubernetes keeps whole seconds. After this, no new pod shares its time with an old pod or with a source's write.
async fn await_next_second(cluster: &Cluster) -> Result<Timestamp> {
    let now = cluster.ask_the_time().await?;
    let rest = SignedDuration::from_secs(1) - SignedDuration::new(0, now.subsec_nanosecond());
    tokio::time::sleep(rest.unsigned_abs()).await;
    Ok(now + rest)
}

/// `Restarted: Deployment shop/web. Not restarted: DaemonSet shop/agent.`
fn what_is_done(run: &RunState) -> String {
    let (mut restarted, mut unanswered, mut left) = (Vec::new(), Vec::new(), Vec::new());
    let mut sentences = Vec::new();
    for workload in &run.workloads {
        let name = workload.workload.to_string();
        match (&workload.task, &workload.marker) {
            (Task::Evict(queue), _) if queue.has_begun() => {
                sentences.push(format!("{name}: {queue}"))
            }
            (_, Some(sent)) if sent.generation.is_some() => restarted.push(name),
            (_, Some(_)) => unanswered.push(name),
            (task, None) if task.writes() => left.push(name),
            _ => {}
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
