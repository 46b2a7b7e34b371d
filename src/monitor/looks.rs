//! Answers the restarter, which asks for a look at a source before it acts on that source's record.
//!
//! It reads both afresh, so an answer waits for no sweep and rests on no watch.

use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::unbounded;
use jiff::Timestamp;
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use tokio::time::{Instant, sleep};

use super::board::{Board, Part};
use super::record_writer::send;
use crate::cluster::{Changed, Cluster, Error, Query};
use crate::engine::survey::RecordWrite;
use crate::engine::watched::{ObjectReader, Seal, WatchedObject, read_record};
use crate::engine::watches::Watches;
use crate::workload::Object;
use crate::workload::sources::{FingerprintKey, SOURCE_RECORD, Source, SourceRecord};

/// The record may be out of date until the next sweep.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(2);
const CHECK_WATCHES_EVERY: Duration = Duration::from_secs(2);
const LONGEST_TIMER: Duration = Duration::from_hours(1);
const NAMESPACES_AT_ONCE: usize = 8;

/// It never returns.
pub async fn answer_requests(
    cluster: &Cluster,
    namespaces: &[String],
    key: &FingerprintKey,
    board: &Board,
) {
    let (sender, requests) = unbounded();
    // With no namespace, each that has Rotations.
    let schedule = move |namespace: Option<String>, delay| {
        _ = sender.unbounded_send(ScheduleRequest {
            message: namespace,
            run_at: Instant::now() + delay,
        });
    };
    let mut all = Watches::for_each(namespaces);
    for watches in &mut all {
        let schedule = schedule.clone();
        watches.add(
            ObjectReader::LookRequests,
            cluster,
            move |changed| match changed {
                Changed::Namespace(namespace) => schedule(Some(namespace), Duration::ZERO),
                Changed::Everything => schedule(None, Duration::ZERO),
                Changed::Status => {}
            },
        );
    }
    let answer = async |due: Option<String>| {
        let Some(namespace) = due else {
            for namespace in all.iter().flat_map(Watches::namespaces) {
                schedule(Some(namespace), Duration::ZERO);
            }
            return;
        };
        let mut failure = None;
        for (source, time) in requests_in(&all, &namespace) {
            let delay = match time.duration_since(cluster.now()).try_into() {
                Ok(delay) => LONGEST_TIMER.min(delay),
                Err(_has_come) => match look(cluster, key, &namespace, &source, time).await {
                    Ok(true) => continue,
                    Err(error) if !error.is_conflict() => {
                        failure = Some(format!(
                            "cannot look at {}: {error}",
                            source.in_namespace(&namespace)
                        ));
                        LOOK_AGAIN_AFTER
                    }
                    _ => LOOK_AGAIN_AFTER,
                },
            };
            schedule(Some(namespace.clone()), delay);
        }
        board.post_gaps(Part::Looks(namespace), failure);
    };
    let check_watches = async {
        loop {
            board.post_gaps(
                Part::LookRequests,
                all.iter().flat_map(|it| it.coverage().gaps),
            );
            sleep(CHECK_WATCHES_EVERY).await;
        }
    };
    tokio::join!(
        scheduler(requests).for_each_concurrent(NAMESPACES_AT_ONCE, &answer),
        check_watches
    );
}

fn requests_in(all: &[Watches], namespace: &str) -> Vec<(Source, Timestamp)> {
    let mut requests = Vec::new();
    for object in all
        .iter()
        .flat_map(|it| it.contents_of(namespace, false).objects)
    {
        if let WatchedObject::LookRequest(source, time) = &object.value {
            requests.push((Source::clone(source), *time));
        }
    }
    requests
}

/// Says whether the record had a look from that time or later already. If not, it tries to give it one.
async fn look(
    cluster: &Cluster,
    key: &FingerprintKey,
    namespace: &str,
    source: &Source,
    time: Timestamp,
) -> Result<bool, Error> {
    let query =
        Query::all(SOURCE_RECORD, Some(namespace)).named(&SourceRecord::name_for(source))?;
    let read = |object: &Object| Ok(read_record(object, Some(key)));
    let stored = cluster.list(&query, read).await?.pop();
    // A look would seal what someone else has written.
    let Some(stored) = stored.filter(|it| it.seal == Seal::Intact) else {
        return Ok(false);
    };
    match stored.content {
        Some(record) if record.last_look() >= time => return Ok(true),
        Some(record) => {
            let look = RecordWrite::Look(record, stored.resource_version);
            send(cluster, key, namespace, &look).await?;
        }
        None => {}
    }
    Ok(false)
}
