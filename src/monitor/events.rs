//! Writes one Event for each problem on the board.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::sleep;

use super::board::{Board, Part};
use super::problem::{Problem, ProblemId};
use crate::cluster::Cluster;
use crate::engine::{EventType, NewEvent, Publisher};

/// So there are five Events a second at most. Nothing queues: a problem that ends before its turn gets none.
const PAUSE_AFTER_A_WRITE: Duration = Duration::from_millis(200);
const PAUSE_AFTER_A_FAILURE: Duration = Duration::from_secs(10);
const PAUSE_WHEN_IDLE: Duration = Duration::from_secs(1);
/// The board is read again after this many.
const WRITES_PER_ROUND: usize = 25;

pub async fn announce_problems(cluster: &Cluster, board: &Board) {
    let mut announced: HashSet<ProblemId> = HashSet::new();
    loop {
        let mut problems = board.problems();
        let present: HashSet<_> = problems.iter().map(|it| &it.id).collect();
        announced.retain(|id| present.contains(id));
        let is_due = |problem: &Problem| problem.event_due.is_some_and(|due| due <= cluster.now());
        problems.retain(|it| is_due(it) && !announced.contains(&it.id));
        // A namespace that refuses Events must not hold the others up for ever.
        fastrand::shuffle(&mut problems);

        let mut failure = None;
        for problem in problems.iter().take(WRITES_PER_ROUND) {
            match event_for(problem).write(cluster).await {
                Ok(()) => _ = announced.insert(problem.id.clone()),
                Err(gap) => failure = Some(gap),
            }
            sleep(PAUSE_AFTER_A_WRITE).await;
        }
        let pause = if failure.is_some() {
            PAUSE_AFTER_A_FAILURE
        } else {
            PAUSE_WHEN_IDLE
        };
        board.post_gaps(Part::Events, failure);
        sleep(pause).await;
    }
}

/// The same problem gives the same name, so a monitor that starts again makes no second Event.
fn event_for(problem: &Problem) -> NewEvent {
    NewEvent {
        publisher: Publisher::Monitor,
        event_type: EventType::Warning,
        reason: problem.id.topic.event_reason(),
        regarding: problem.id.workload.clone(),
        id: NewEvent::id_of((&problem.id, problem.since)),
        note: problem.message.clone(),
    }
}
