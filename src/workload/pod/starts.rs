//! When each container of a pod has read its variables and its files.

use jiff::Timestamp;

use super::spec::{Container, PodSpec, Role};
use super::status::{PodStatus, Run};
use crate::workload::sources::{ReadKind, ReadSpan, ReadSpans};

pub struct ContainerStarts<'p, 'a> {
    pub spec: &'p PodSpec<'a>,
    pub status: &'p PodStatus<'a>,
    pub pod_created: Option<Timestamp>,
    pub is_terminating: bool,
}

impl ContainerStarts<'_, '_> {
    /// Where the kubelet gives no time, the pod's creation errs towards stale.
    fn pod_start(&self) -> Option<Timestamp> {
        self.status.start_time.or(self.pod_created)
    }

    /// The start of the run whose reads are still held.
    pub fn start_of(&self, container: &Container, role: Role) -> Option<Timestamp> {
        let Some(status) = self.status.of(container) else {
            return if self.status.is_pending() {
                None
            } else {
                self.pod_start()
            };
        };
        let run = match role {
            Role::LongRunning | Role::Ephemeral => status.state.running?,
            Role::Init => status.state.running.or(status.state.terminated)?,
        };
        run.started_at.or(self.pod_start())
    }

    pub fn spans_of(&self, container: &Container, role: Role) -> ReadSpans {
        let started = self.start_of(container, role);
        if started.is_none() && !self.is_about_to_start(container, role) {
            return ReadSpans::default();
        }
        let Some(pod_start) = self.pod_start().or(started) else {
            return ReadSpans::default();
        };
        let span = |kind, not_before: Timestamp| ReadSpan {
            kind,
            // A node's clock may be behind the API server's.
            not_before: not_before.min(started.unwrap_or(Timestamp::MAX)),
            started,
        };
        let status = self.status.of(container);
        let previous_run = status.and_then(|it| match started {
            Some(_) => it.last_state.terminated,
            None => it.state.terminated.or(it.last_state.terminated),
        });
        let has_run_before =
            previous_run.is_some() || status.is_some_and(|it| it.restart_count > 0);
        let file_kind = if has_run_before {
            ReadKind::FileInLaterRun
        } else {
            ReadKind::FileInFirstRun
        };

        let init_runs = self.init_runs_before(container);
        let awaits_an_init_container = started.is_none() && init_runs.iter().any(Option::is_none);
        let ended_runs = init_runs.into_iter().chain([previous_run]).flatten();
        let ends = ended_runs.filter_map(|run| run.finished_at);
        let variables = span(ReadKind::Variable, ends.fold(pod_start, Timestamp::max));
        ReadSpans {
            variables: (!awaits_an_init_container).then_some(variables),
            files: Some(span(file_kind, pod_start)),
        }
    }

    /// For a container that does not run. The kubelet reports a start only some time after the container has read.
    fn is_about_to_start(&self, container: &Container, role: Role) -> bool {
        if role == Role::Ephemeral || self.is_terminating || self.spec.node().is_empty() {
            return false;
        }
        match self.status.of(container).and_then(|it| it.state.terminated) {
            Some(run) => self.spec.starts_again(container, run.exit_code),
            None => true,
        }
    }

    /// The runs of the ordinary init containers that it waits for. None for one that has not succeeded.
    fn init_runs_before(&self, container: &Container) -> Vec<Option<Run>> {
        let mut runs = Vec::new();
        for (init, role) in self.spec.init_containers() {
            if init.name() == container.name() {
                break;
            }
            if role == Role::Init {
                let run = self.status.of(init).and_then(|it| it.state.terminated);
                runs.push(run.filter(|run| run.exit_code == 0));
            }
        }
        runs
    }
}
