//! Restarts workloads, and proves that their pods were replaced. `restart` and `wait --restart` both write through this.

mod advice;
mod candidates;
mod driver;
mod dry_run;
mod eviction_lease;
mod evictor;
mod exclusion;
mod refusals;
mod rights;
mod scope;
mod still_stale;
mod surroundings;

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::{SignedDuration, Timestamp};

use self::driver::{Driver, Writes};
pub use self::exclusion::Exclusion;
pub use self::scope::RestartScope;
pub use self::still_stale::StillStale;
use super::deadline::Deadline;
use super::follow::{FollowOptions, Follower};
use super::progress::{Progress, Tell};
use super::survey::Checked;
use super::workload_result::WorkloadResult;
use crate::cluster::{Cluster, Session};
use crate::history::restart::{Method, RestartAction, RestartPlan, RestartRequest, Schedule};
use crate::workload::WorkloadRef;
use crate::workload::markers::Markers;

pub struct RestartOptions {
    pub method: Method,
    pub allows_downtime: bool,
    pub field_manager: String,
    pub schedule: Schedule,
    pub is_dry_run: bool,
    pub follow: FollowOptions,
}

/// Use it in this order: [`Self::plan`], [`Self::run`], which may be dropped halfway, and [`Self::finish`].
pub struct Restart<'a> {
    follower: Follower<'a>,
    driver: Driver<'a>,
    refusals: Vec<WorkloadResult>,
    pub excluded: BTreeSet<WorkloadRef>,
    /// What the survey before the restart has found.
    pub checked: Checked,
    is_dry_run: bool,
}

pub struct RestartOutcome {
    pub results: Vec<WorkloadResult>,
    /// The readers that had no stale pod, and whose health was checked.
    pub up_to_date: Vec<WorkloadRef>,
    pub excluded: BTreeSet<WorkloadRef>,
}

impl<'a> Restart<'a> {
    /// Reads everything, decides everything, checks the rights, and writes nothing.
    pub async fn plan(
        session: &'a Session,
        markers: &'a Markers,
        scope: &RestartScope<'_>,
        options: RestartOptions,
        tell: &mut Tell<'_>,
    ) -> Result<Self> {
        let (cluster, deadline) = (&session.cluster, options.follow.deadline);
        options.ensure_time_to_prove()?;
        let candidates = deadline
            .bound(cluster, scope.candidates(session, tell))
            .await?;
        let request = RestartRequest {
            old_pods: candidates.old_pods,
            method: options.method,
            allows_downtime: options.allows_downtime,
        };
        let began = deadline.bound(cluster, await_next_second(cluster)).await?;
        let targets = &candidates.targets;
        let follower = Follower::find(
            cluster,
            markers,
            targets,
            deadline,
            options.follow.is_strict,
        )
        .await?;

        let histories = follower.first_histories();
        let look_around = async {
            let read = surroundings::read(cluster, &histories, &request).await;
            read.context("cannot check what new pods need")
        };
        let surroundings = deadline.bound(cluster, look_around).await?;
        let mut plan = RestartPlan::make(&histories, &request, &surroundings, cluster.now());
        plan.steps.retain(|step| !scope.excludes(&step.workload));
        if let Some(paused) = plan.paused_workload()
            && !request.is_picked()
            && request.method == Method::Marker
        {
            bail!("{paused} is paused: resume it before a restart");
        }
        let needed = rights::needed_for(&plan.steps, &histories);
        deadline
            .bound(cluster, rights::ensure(cluster, needed))
            .await?;

        for question in surroundings.unchecked {
            tell(Progress::Remark(format!("not checked: {question}")));
        }
        for (holder, rollout) in plan.template_holders {
            tell(Progress::Remark(format!(
                "{holder} is left alone: it only holds the template of {rollout}"
            )));
        }
        let driver = Driver {
            cluster,
            request,
            steps: plan.steps,
            schedule: options.schedule,
            settle: options.follow.settle,
            field_manager: options.field_manager,
            began,
            writes: Writes::default(),
            results: Vec::new(),
        };
        Ok(Self {
            follower,
            driver,
            refusals: candidates.refusals,
            excluded: candidates.excluded,
            checked: candidates.checked,
            is_dry_run: options.is_dry_run,
        })
    }

    /// With this time as `--since`, a run by the same names goes on where this one stops.
    pub fn began(&self) -> Timestamp {
        self.driver.began
    }

    /// Tells the progress and the results. A dry run tells the plan.
    pub async fn run(&mut self, tell: &mut Tell<'_>) -> Result<()> {
        let Self {
            follower, driver, ..
        } = self;
        for refusal in self.refusals.drain(..) {
            driver.tell_result(refusal, tell);
        }
        if self.is_dry_run {
            for result in dry_run::results(&driver.steps, driver.schedule) {
                driver.tell_result(result, tell);
            }
            return Ok(());
        }
        for step in &driver.steps {
            for hazard in &step.accepted_hazards {
                tell(Progress::Remark(format!("{}: {hazard}", step.workload)));
            }
        }
        driver.prepare(follower, tell);
        driver.tell_results(follower, tell).await;
        let act = async |follower: &mut Follower, tell: &mut Tell| driver.act(follower, tell).await;
        follower.run(act, tell).await
    }

    /// Lets go of the Leases, and tells the remaining results. To the run's error it adds what is done and what is left.
    pub async fn finish(
        mut self,
        outcome: Result<()>,
        tell: &mut Tell<'_>,
    ) -> Result<RestartOutcome> {
        self.driver.release_leases().await;
        self.follower.accept_passed(tell);
        self.driver.tell_results(&mut self.follower, tell).await;
        if let Err(error) = outcome {
            let error = format!("{error:#}");
            return Err(anyhow!(
                "{}. {}",
                error.trim_end_matches('.'),
                self.driver.what_is_done()
            ));
        }
        let Driver { steps, results, .. } = self.driver;
        let checked = steps
            .into_iter()
            .filter(|step| matches!(step.action, RestartAction::Check));
        let mut up_to_date: Vec<_> = checked.map(|step| step.workload).collect();
        up_to_date.retain(|workload| results.iter().all(|it| it.workload != *workload));
        Ok(RestartOutcome {
            results,
            up_to_date,
            excluded: self.excluded,
        })
    }
}

impl RestartOptions {
    pub fn ensure_time_to_prove(&self) -> Result<()> {
        ensure!(
            self.follow.deadline != Deadline::LookOnce || self.is_dry_run,
            "a restart takes time to prove: give a --timeout other than 0"
        );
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
