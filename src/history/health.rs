//! Whether new pods stay up. A pod with no readiness probe is ready at once, even if its program exits a moment later.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::pod_names::{in_words, names_of, with_trouble};
use crate::workload::text::shell_word;
use crate::workload::{EndedContainer, Pod};

const DEFAULT_SETTLE: SignedDuration = SignedDuration::from_secs(10);
/// A container that has ended this often since the change makes its workload unhealthy.
const FATAL_ENDS: u32 = 3;
/// A container that has ended must also outlast its previous run, by this margin and up to this limit.
const OUTLAST_BY: SignedDuration = SignedDuration::from_secs(3);
const OUTLAST_AT_MOST: SignedDuration = SignedDuration::from_mins(1);
/// The kubelet forgets a container's crashes once it has run for this long.
const RECOVERED_AFTER: SignedDuration = SignedDuration::from_mins(10);

/// What has been seen of one workload's new pods. A pod's status tells only how it is now, and its last end.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HealthLog {
    /// With none, every end in a pod's life counts.
    changed_at: Option<Timestamp>,
    /// By the pod's id.
    pods: BTreeMap<String, PodLog>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct PodLog {
    /// How often each container had ended before the change.
    earlier_ends: BTreeMap<String, u32>,
    /// The same when we first saw the pod.
    first_seen_ends: BTreeMap<String, u32>,
    /// The latest `ready_since` of the pod, and when we first saw that.
    ready: Option<(Option<Timestamp>, Timestamp)>,
    has_lost_readiness: bool,
}

/// The default is that of a workload with no new pod.
#[derive(Default)]
pub struct Health<'a> {
    pub crash: Option<Crash<'a>>,
    /// A new pod has had a container end or has lost its readiness, and has not settled since.
    pub has_setback: bool,
    pub settled: Vec<&'a Pod>,
    unready: Vec<&'a Pod>,
    /// Ready, but not for long enough yet.
    settling: Vec<&'a Pod>,
    /// When each of those will have settled.
    settle_times: Vec<Timestamp>,
    /// The longest time that one of the pods needs to settle.
    pub settle: SignedDuration,
}

pub struct Crash<'a> {
    pub pod: &'a Pod,
    container: &'a EndedContainer,
    ends: u32,
    /// It has ended while we watched. The kubelet may start it again so soon that it is never seen down.
    was_witnessed: bool,
}

impl HealthLog {
    pub fn new(changed_at: Option<Timestamp>) -> Self {
        Self {
            changed_at,
            pods: BTreeMap::new(),
        }
    }

    pub fn see(&mut self, pods: &[&Pod], now: Timestamp) {
        let log = |pod: &&Pod| (pod.id.clone(), self.log_of(pod, now));
        self.pods = pods.iter().map(log).collect();
    }

    /// The pod's log, with its present state in it.
    fn log_of(&self, pod: &Pod, now: Timestamp) -> PodLog {
        let mut log = match self.pods.get(&pod.id) {
            Some(log) => log.clone(),
            None => PodLog {
                earlier_ends: self.earlier_ends(pod),
                first_seen_ends: pod
                    .ended_containers
                    .iter()
                    .map(|it| (it.name.clone(), it.ends))
                    .collect(),
                ..PodLog::default()
            },
        };
        if !pod.is_ready() {
            log.has_lost_readiness |= log.ready.take().is_some();
        } else if log.ready.is_none_or(|(since, _)| since != pod.ready_since) {
            log.ready = Some((pod.ready_since, now));
        }
        log
    }

    /// Of a pod that is older than the change, only the last run can be placed before the change or after it.
    fn earlier_ends(&self, pod: &Pod) -> BTreeMap<String, u32> {
        let Some(changed_at) = self.changed_at.filter(|time| pod.is_older_than(*time)) else {
            return BTreeMap::new();
        };
        let earlier = pod.ended_containers.iter().map(|container| {
            let is_last_run_later = container.last_start() >= Some(changed_at);
            let ends = container.ends - u32::from(is_last_run_later);
            (container.name.clone(), ends)
        });
        earlier.collect()
    }

    /// `settle` is the time that the user gave.
    pub fn health<'a>(
        &self,
        pods: &[&'a Pod],
        settle: Option<SignedDuration>,
        now: Timestamp,
    ) -> Health<'a> {
        let mut health = Health::default();
        for pod in pods {
            let log = self.log_of(pod, now);
            let crashes = log.crashes(pod);
            let settle = settle.unwrap_or(DEFAULT_SETTLE.max(pod.liveness_time));
            health.settle = health.settle.max(settle);
            match log.settles_at(pod, settle, &crashes) {
                Some(time) if time <= now => {
                    health.settled.push(pod);
                    continue;
                }
                Some(time) => {
                    health.settling.push(pod);
                    health.settle_times.push(time);
                }
                None => health.unready.push(pod),
            }
            health.has_setback |= log.has_lost_readiness || !crashes.is_empty();
            if health.crash.is_none() {
                health.crash = crashes.into_iter().find(|crash| crash.is_fatal(now));
            }
        }
        health
    }
}

impl PodLog {
    /// None for a pod that is not ready.
    fn settles_at(
        &self,
        pod: &Pod,
        settle: SignedDuration,
        crashes: &[Crash],
    ) -> Option<Timestamp> {
        let (reported, first_seen) = self.ready?;
        if settle.is_zero() {
            return Some(first_seen);
        }
        // The reported time is cut to whole seconds, and a node's clock may be wrong in either direction.
        let ready_since = match reported {
            Some(reported) => {
                let reported = pod.created.map_or(reported, |it| it.max(reported));
                let end_of_that_second = reported.checked_add(SignedDuration::from_secs(1));
                end_of_that_second.map_or(first_seen, |it| it.min(first_seen))
            }
            None => first_seen,
        };
        let to_outlast = crashes.iter().filter_map(|it| it.container.last_duration());
        let to_outlast = to_outlast.map(|run| OUTLAST_AT_MOST.min(run + OUTLAST_BY));
        let settle = to_outlast.fold(settle, SignedDuration::max);
        Some(ready_since.checked_add(settle).unwrap_or(Timestamp::MAX))
    }

    /// The containers that have ended since the change.
    fn crashes<'a>(&self, pod: &'a Pod) -> Vec<Crash<'a>> {
        let mut crashes = Vec::new();
        for container in &pod.ended_containers {
            let earlier = self.earlier_ends.get(&container.name).unwrap_or(&0);
            if container.ends > *earlier {
                crashes.push(Crash {
                    pod,
                    container,
                    ends: container.ends - earlier,
                    was_witnessed: Some(&container.ends)
                        > self.first_seen_ends.get(&container.name),
                });
            }
        }
        crashes
    }
}

impl Health<'_> {
    pub fn is_settled(&self) -> bool {
        self.unready.is_empty() && self.settling.is_empty()
    }

    /// When the pods will have settled, if only time has to pass for that.
    pub fn settles_at(&self) -> Option<Timestamp> {
        if !self.unready.is_empty() {
            return None;
        }
        self.settle_times.iter().max().copied()
    }

    pub fn next_settles_at(&self) -> Option<Timestamp> {
        self.settle_times.iter().min().copied()
    }

    /// Whether a pod has run and has not settled. A pod that never started says nothing about what it would read.
    pub fn may_be_failing(&self) -> bool {
        !self.settling.is_empty() || self.unready.iter().any(|pod| pod.has_started())
    }

    /// Why the pods have not settled.
    pub fn explain(&self) -> String {
        if self.unready.is_empty() {
            format!("Settling: {}.", in_words(&self.settling))
        } else {
            format!("Not ready: {}.", with_trouble(&self.unready))
        }
    }

    pub fn pods_in_the_way(&self) -> Vec<String> {
        names_of(&[self.unready.as_slice(), &self.settling].concat())
    }
}

impl Crash<'_> {
    /// A container that was up again when we first saw it gets its chance to settle.
    fn is_fatal(&self, now: Timestamp) -> bool {
        let last_end = self.container.last_run.and_then(|run| run.finished_at);
        let has_recovered = last_end.is_some_and(|end| now.duration_since(end) > RECOVERED_AFTER);
        let is_failing = self.container.is_down || (!self.pod.is_ready() && !has_recovered);
        self.ends >= FATAL_ENDS && (is_failing || self.was_witnessed)
    }

    pub fn describe(&self) -> String {
        let (container, pod, ends) = (&self.container.name, self.pod.name(), self.ends);
        let exit_code = match self.container.last_run {
            Some(run) => format!(", last with exit code {}", run.exit_code),
            None => String::new(),
        };
        format!(
            "The container {container} of {pod} has ended {ends} times since the change{exit_code}."
        )
    }

    /// While a container is down, `--previous` means the run before the last, which the kubelet has removed.
    pub fn logs_command(&self) -> String {
        let [pod, namespace, container] =
            [self.pod.name(), self.pod.namespace(), &self.container.name].map(shell_word);
        let previous = if self.container.is_down {
            ""
        } else {
            " --previous"
        };
        format!("kubectl logs {pod} -n {namespace} -c {container}{previous}")
    }
}
