//! Watches the guard's Events, and gives each new finding and repeat once.

use std::collections::{HashMap, HashSet};

use futures::StreamExt;
use futures::stream::BoxStream;

use crate::cli::output::remark;
use crate::cluster::events::{CORE_API, EVENTS_API};
use crate::cluster::{Cluster, Error, Update};
use crate::engine::findings::{FindingEvent, RecordedFinding, query, sum_repeats};

type Watch = BoxStream<'static, Result<Update, Error>>;

pub struct Follower {
    watch: Watch,
    /// The watch to turn to if core Events are forbidden. A watch asks for nothing until it is polled.
    fallback: Option<Watch>,
    /// The count that has been given of each Event, by the Event's uid.
    given: HashMap<String, u32>,
}

impl Follower {
    /// The watch would wait for ever for a cluster or a namespace that is not there, so list the Events first.
    pub fn new(cluster: &Cluster, namespace: Option<&str>) -> Self {
        Self {
            watch: cluster.watch(&query(&CORE_API, namespace)),
            fallback: Some(cluster.watch(&query(&EVENTS_API, namespace))),
            given: HashMap::new(),
        }
    }

    /// First the findings that there are, and then what each change adds, which may be nothing.
    pub async fn next(&mut self) -> Result<Vec<RecordedFinding>, Error> {
        let events = match self.next_update().await? {
            Update::All(events) => events,
            Update::Changed(event) => {
                let event = read(&event);
                return Ok(self.new_repeats(event));
            }
            Update::Deleted { uid } => {
                self.given.remove(&uid);
                return Ok(Vec::new());
            }
        };
        let events: Vec<_> = events.iter().filter_map(|event| read(event)).collect();
        let listed: HashSet<_> = events.iter().map(|event| &event.uid).collect();
        self.given.retain(|uid, _| listed.contains(uid));
        Ok(self.new_repeats(events))
    }

    /// Waits out an outage, and remarks on it once.
    async fn next_update(&mut self) -> Result<Update, Error> {
        let mut has_remarked = false;
        loop {
            let error = match self.watch.next().await.expect("a watch never ends") {
                Ok(update) => return Ok(update),
                Err(error) => error,
            };
            if error.is_forbidden()
                && let Some(fallback) = self.fallback.take()
            {
                self.watch = fallback;
            } else if !error.is_transient() {
                return Err(error);
            } else if !has_remarked {
                remark(&format!(
                    "rollout-guard: lost the watch, and will resume it: {error}"
                ));
                has_remarked = true;
            }
        }
    }

    /// What these Events count beyond what has been given of them.
    fn new_repeats(
        &mut self,
        events: impl IntoIterator<Item = FindingEvent>,
    ) -> Vec<RecordedFinding> {
        let mut repeats = Vec::new();
        for FindingEvent { uid, mut record } in events {
            let given = self.given.entry(uid).or_default();
            if record.count > *given {
                record.count -= *given;
                *given += record.count;
                repeats.push(record);
            }
        }
        sum_repeats(repeats)
    }
}

/// A stream has no end at which to fail, so an unreadable finding is named at once.
fn read(event: &str) -> Option<FindingEvent> {
    FindingEvent::read(event).unwrap_or_else(|error| {
        remark(&format!("rollout-guard: {error}"));
        None
    })
}
