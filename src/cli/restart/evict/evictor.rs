//! Evicts the old pods of one workload, one at a time.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::time::{Instant, sleep};

use super::daemon_node::barring_taint;
use super::queue::Queue;
use super::safeguards;
use crate::cli::restart::live_workload::LiveWorkload;
use crate::cli::restart::run::Run;
use crate::cli::restart::wanted::OldPods;
use crate::cli::wait::{News, Outcome};
use crate::cluster::Error;
use crate::cluster::eviction::Eviction;
use crate::history::Ending;
use crate::workload::Pod;
use crate::workload::Target;
use crate::workload::Workload;

/// The pause between two readings grows from the first of these to the second, while nothing changes.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

pub struct Evictor<'a> {
    run: Run<'a>,
    place: usize,
    allows_downtime: bool,
    live: LiveWorkload,
    /// Terminating ones count: an earlier run may have evicted the last.
    had_old_pods: bool,
    queue: Queue,
    /// What it is waiting for.
    status: String,
}

enum Step {
    /// With what it waits for.
    Wait(String),
    Finished,
}

impl<'a> Evictor<'a> {
    pub fn new(
        run: Run<'a>,
        place: usize,
        live: LiveWorkload,
        old_pods: &OldPods,
        allows_downtime: bool,
    ) -> Self {
        Self {
            run,
            place,
            allows_downtime,
            had_old_pods: live.pods.iter().any(|pod| old_pods.include(pod)),
            queue: Queue::new(&live, old_pods),
            live,
            status: "Its turn had not come.".to_owned(),
        }
    }

    pub fn workload(&self) -> &Workload {
        &self.live.workload
    }

    /// What is done and what is left. It is right at any time, also after [`Self::run`] was dropped halfway.
    pub fn progress(&self) -> String {
        format!("{}: {}", self.workload().reference, self.queue)
    }

    pub fn pods_left(&self) -> Vec<&str> {
        self.queue.names_left()
    }

    /// None, too, when there is nothing to evict.
    pub fn refusal(&self) -> Option<String> {
        self.queue.next()?;
        safeguards::refusal(&self.live, self.allows_downtime)
    }

    /// What [`Self::run`] would do.
    pub fn plan(&self) -> String {
        if self.queue.next().is_none() {
            return "It has no pod to replace.".to_owned();
        }
        let pods = self.queue.names_left().join(", ");
        match safeguards::shortfall(&self.live) {
            None => format!("Would evict, in this order: {pods}."),
            Some(why) => format!("{why} Once it is whole, would evict, in this order: {pods}."),
        }
    }

    /// Tells its progress and, unless it fails, one outcome.
    pub async fn run(&mut self, how_to_go_on: &str, tell: &impl Fn(News)) -> Result<()> {
        let (place, deadline) = (self.place, self.run.deadline);
        let Some(evicted) = deadline.within(self.evict_all(tell)).await else {
            let outcome = Box::new(self.outcome_at_timeout(how_to_go_on));
            tell(News::Ended { place, outcome });
            return Ok(());
        };
        evicted?;

        let mut waiter = self.run.waiter(&[Target::from(self.workload())]).await?;
        let retell = |news| match news {
            News::Remark(_) => tell(news),
            News::Progress { text, .. } => tell(News::Progress { place, text }),
            News::Ended { mut outcome, .. } => {
                outcome.message = format!("{} {}", self.queue, outcome.message);
                tell(News::Ended { place, outcome });
            }
        };
        waiter.run(retell).await
    }

    fn outcome_at_timeout(&self, how_to_go_on: &str) -> Outcome {
        Outcome {
            workload: self.workload().reference.clone(),
            result: Ending::Timeout,
            message: format!("The time is up. {} {}", self.status, self.queue),
            pods: self.pods_left().into_iter().map(str::to_owned).collect(),
            offender: None,
            hint: Some(how_to_go_on.to_owned()),
            reverted_since: None,
        }
    }

    async fn evict_all(&mut self, tell: &impl Fn(News)) -> Result<()> {
        if !self.had_old_pods {
            return Ok(());
        }
        let mut pause = SHORTEST_PAUSE;
        loop {
            let started = Instant::now();
            let Step::Wait(status) = self.step().await? else {
                return Ok(());
            };
            pause = LONGEST_PAUSE.min(pause + SHORTEST_PAUSE);
            if status != self.status {
                let (place, text) = (
                    self.place,
                    format!("{}: {status}", self.workload().reference),
                );
                tell(News::Progress { place, text });
                (self.status, pause) = (status, SHORTEST_PAUSE);
            }
            // A large workload is slow to read, and must not keep the API server busy.
            sleep(pause.max(started.elapsed())).await;
        }
    }

    /// Reads the workload afresh, and evicts the next pod if that is safe.
    async fn step(&mut self) -> Result<Step> {
        let reference = self.workload().reference.clone();
        self.live = match LiveWorkload::read(self.run.cluster, self.run.markers, self.workload())
            .await
        {
            Ok(live) => live,
            Err(error) if error.is_transient() => return Ok(Step::Wait(format!("{error}."))),
            Err(error) => return Err(error).with_context(|| format!("cannot read {reference}")),
        };
        self.queue.update(&self.live);
        if let Some(why) = self.refusal() {
            bail!("{reference} has changed. {why}");
        }
        if let Some(why) = safeguards::shortfall(&self.live) {
            return Ok(Step::Wait(why));
        }
        if let Some(evicted) = self.queue.last_evicted()
            && safeguards::has_given_up_node(&self.live, &evicted.node)
        {
            bail!(
                "{reference} has put no pod back on the node {}: look at that node's taints and labels",
                evicted.node
            );
        }
        let Some(pod) = self.queue.next().cloned() else {
            return Ok(Step::Finished);
        };
        let status = self.try_to_evict(&pod).await;
        let failure = || format!("cannot evict {} of {reference}", pod.reference.name);
        Ok(Step::Wait(status.with_context(failure)?))
    }

    /// Asks once, and returns what came of it. A pod that stays is asked for again, after a new reading.
    async fn try_to_evict(&mut self, pod: &Pod) -> Result<String, Error> {
        let (cluster, name, node) = (self.run.cluster, &pod.reference.name, &pod.node);
        if safeguards::is_bound_to_nodes(&self.live) {
            match barring_taint(cluster, &pod.reference, node).await {
                Ok(None) => {}
                Ok(Some(taint)) => {
                    return Ok(format!(
                        "{name} would not come back: the node {node} has the taint {taint}."
                    ));
                }
                // Few may read nodes. For the others, a pod that stays away is caught afterwards.
                Err(error) if error.is_forbidden() => {}
                Err(error) if error.is_transient() || error.is_not_found() => {
                    return Ok(format!("{error}."));
                }
                Err(error) => return Err(error),
            }
        }

        self.queue.is_unanswered = true;
        let answer = cluster.evict(&pod.reference).await;
        if let Err(error @ Error::Unreachable { .. }) = answer {
            return Ok(format!("{error}."));
        }
        self.queue.is_unanswered = false;
        Ok(match answer? {
            Eviction::Accepted => {
                self.queue.note_next_evicted();
                format!("Evicted {name}, {} to go.", self.queue.names_left().len())
            }
            Eviction::AlreadyGone => format!("{name} has changed, and is read again."),
            Eviction::HeldBack(why) => {
                format!("{name} may not go yet: {}.", why.trim_end_matches('.'))
            }
        })
    }
}
