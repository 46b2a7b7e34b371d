//! Watches the guard's Events, and gives each new finding and repeat once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::Notify;

use super::event::{FindingEvent, UnreadableFinding, query};
use super::recorded_finding::{RecordedFinding, sum_repeats};
use crate::cluster::events::{CORE_API, EVENTS_API};
use crate::cluster::{Cluster, Error, Query, Watch, WatchOptions, WatchStatus};
use crate::engine::progress::{OnProgress, Progress};

type EventWatch = Watch<Result<Option<FindingEvent>, UnreadableFinding>>;

pub struct FindingWatch {
    cluster: Cluster,
    watch: EventWatch,
    change: Arc<Notify>,
    /// What to watch if core Events are forbidden.
    fallback: Option<Query>,
    /// The count that has been given of each Event, by the Event's uid.
    given: HashMap<String, u32>,
    /// Each has had its remark. A stream has no end at which to fail.
    unreadable: HashSet<UnreadableFinding>,
}

impl FindingWatch {
    /// The watch would wait for ever for a cluster or a namespace that is not there, so list the Events first.
    pub fn new(cluster: &Cluster, namespace: Option<&str>) -> Self {
        let change = Arc::default();
        Self {
            cluster: cluster.clone(),
            watch: open(cluster, query(&CORE_API, namespace), &change),
            change,
            fallback: Some(query(&EVENTS_API, namespace)),
            given: HashMap::new(),
            unreadable: HashSet::new(),
        }
    }

    /// First the findings that there are, and then what each change adds, which may be nothing.
    pub async fn next(
        &mut self,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Vec<RecordedFinding>, Error> {
        self.await_a_change(on_progress).await?;
        let (given, mut repeats) = (std::mem::take(&mut self.given), Vec::new());
        for event in self.watch.objects() {
            match &event.value {
                Ok(Some(FindingEvent { uid, record })) => {
                    let known = given.get(uid).copied().unwrap_or_default();
                    if record.count > known {
                        let count = record.count - known;
                        repeats.push(RecordedFinding {
                            count,
                            ..record.clone()
                        });
                    }
                    self.given.insert(uid.clone(), known.max(record.count));
                }
                Err(error) if self.unreadable.insert(error.clone()) => {
                    on_progress(Progress::Remark(format!("rollout-guard: {error}")));
                }
                _ => {}
            }
        }
        Ok(sum_repeats(repeats))
    }

    /// Waits out an outage, and remarks on it once.
    async fn await_a_change(&mut self, on_progress: &mut OnProgress<'_>) -> Result<(), Error> {
        let mut has_remarked = false;
        loop {
            self.change.notified().await;
            let error = match self.watch.status() {
                WatchStatus::Failed(error) => error,
                _ if self.watch.listed().is_none() => continue,
                _ => return Ok(()),
            };
            if error.is_forbidden()
                && let Some(fallback) = self.fallback.take()
            {
                self.watch = open(&self.cluster, fallback, &self.change);
            } else if !error.is_transient() {
                return Err(error);
            } else if !has_remarked {
                on_progress(Progress::Remark(format!(
                    "rollout-guard: lost the watch, and will resume it: {error}"
                )));
                has_remarked = true;
            }
        }
    }
}

fn open(cluster: &Cluster, query: Query, change: &Arc<Notify>) -> EventWatch {
    let change = change.clone();
    cluster.watch(
        query,
        WatchOptions::OF_A_COMMAND,
        |json, _, _| FindingEvent::read(json),
        move |_| change.notify_one(),
    )
}
