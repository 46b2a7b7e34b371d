//! Watches the guard's Events, and gives each new finding and repeat once.

use std::collections::{HashMap, HashSet};

use futures::StreamExt;

use super::event::{FindingEvent, UnreadableFinding, query};
use super::recorded_finding::{RecordedFinding, sum_repeats};
use crate::cluster::events::{CORE_API, EVENTS_API};
use crate::cluster::{Changes, Cluster, Error, Pace, Store};
use crate::engine::progress::{Progress, Tell};

type Watch = (
    Store<Result<Option<FindingEvent>, UnreadableFinding>>,
    Changes,
);

pub struct FindingWatch {
    watch: Watch,
    /// The watch to turn to if core Events are forbidden. A watch asks for nothing until it is polled.
    fallback: Option<Watch>,
    /// The count that has been given of each Event, by the Event's uid.
    given: HashMap<String, u32>,
    /// Each has had its remark. A stream has no end at which to fail.
    unreadable: HashSet<UnreadableFinding>,
}

impl FindingWatch {
    /// The watch would wait for ever for a cluster or a namespace that is not there, so list the Events first.
    pub fn new(cluster: &Cluster, namespace: Option<&str>) -> Self {
        let watch = |api| {
            cluster.watch(
                &query(api, namespace),
                Pace::OF_A_COMMAND,
                FindingEvent::read,
            )
        };
        Self {
            watch: watch(&CORE_API),
            fallback: Some(watch(&EVENTS_API)),
            given: HashMap::new(),
            unreadable: HashSet::new(),
        }
    }

    /// First the findings that there are, and then what each change adds, which may be nothing.
    pub async fn next(&mut self, tell: &mut Tell<'_>) -> Result<Vec<RecordedFinding>, Error> {
        self.await_a_change(tell).await?;
        let (given, mut repeats) = (std::mem::take(&mut self.given), Vec::new());
        for event in self.watch.0.objects() {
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
                    tell(Progress::Remark(format!("rollout-guard: {error}")));
                }
                _ => {}
            }
        }
        Ok(sum_repeats(repeats))
    }

    /// Waits out an outage, and remarks on it once.
    async fn await_a_change(&mut self, tell: &mut Tell<'_>) -> Result<(), Error> {
        let mut has_remarked = false;
        while let Err(error) = self.watch.1.next().await.expect("a watch never ends") {
            if error.is_forbidden()
                && let Some(fallback) = self.fallback.take()
            {
                self.watch = fallback;
            } else if !error.is_transient() {
                return Err(error);
            } else if !has_remarked {
                tell(Progress::Remark(format!(
                    "rollout-guard: lost the watch, and will resume it: {error}"
                )));
                has_remarked = true;
            }
        }
        Ok(())
    }
}
