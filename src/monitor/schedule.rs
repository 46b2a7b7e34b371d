//! What the monitor does next, and when. kube's scheduler keeps each task once, at the earliest time that was asked for.

use std::time::Duration;

use futures::Stream;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use tokio::time::Instant;

/// Changes come in bursts, and the watches are not in step.
const GATHER: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Task {
    CheckWatches,
    Judge {
        namespace: String,
    },
    /// Nothing has changed there, but some results depend on the time alone.
    Revisit {
        namespace: String,
    },
    /// Every namespace of the scope that is about this one or, with none, about all.
    JudgeAll {
        scope: Option<String>,
    },
}

#[derive(Clone)]
pub struct Schedule(UnboundedSender<ScheduleRequest<Task>>);

impl Schedule {
    /// With the tasks as they come due.
    pub fn new() -> (Self, impl Stream<Item = Task>) {
        let (sender, requests) = unbounded();
        (Self(sender), scheduler(requests))
    }

    fn add(&self, task: Task, delay: Duration) {
        let request = ScheduleRequest {
            message: task,
            run_at: Instant::now() + delay,
        };
        // Nobody listens any more once the monitor is stopping.
        _ = self.0.unbounded_send(request);
    }

    pub fn check_watches_in(&self, delay: Duration) {
        self.add(Task::CheckWatches, delay);
    }

    pub fn judge_in(&self, namespace: String, delay: Duration) {
        self.add(Task::Judge { namespace }, delay);
    }

    pub fn revisit_in(&self, namespace: String, delay: Duration) {
        self.add(Task::Revisit { namespace }, delay);
    }

    pub fn judge_soon(&self, namespace: String) {
        self.judge_in(namespace, GATHER);
    }

    pub fn judge_all_soon(&self, scope: Option<String>) {
        self.add(Task::JudgeAll { scope }, GATHER);
    }
}
