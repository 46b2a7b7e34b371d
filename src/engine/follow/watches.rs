//! The watches behind a wait, and what they have seen.

use std::collections::HashMap;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{BoxStream, SelectAll};
use tokio::time::{Instant, timeout, timeout_at};

use super::view::{View, summarize};
use crate::cluster::{Cluster, Error, Query, Update};
use crate::workload::markers::Markers;
use crate::workload::{ApiKind, Object, Summary};

/// Changes come in bursts.
const GATHER: Duration = Duration::from_millis(50);
/// A status also depends on the time and on the Events, which no watch brings.
pub(super) const TICK: Duration = Duration::from_secs(2);

/// What one watch has seen.
struct Store {
    kind: ApiKind,
    /// By uid. None until the first list has come.
    summaries: Option<HashMap<String, Summary>>,
}

pub(super) struct Watches<'a> {
    markers: &'a Markers,
    /// Each update comes with the index of its store.
    updates: SelectAll<BoxStream<'static, (usize, Result<Update, Error>)>>,
    stores: Vec<Store>,
}

impl<'a> Watches<'a> {
    pub fn open(
        cluster: &Cluster,
        markers: &'a Markers,
        queries: impl IntoIterator<Item = Query>,
    ) -> Self {
        let mut updates = SelectAll::new();
        let mut stores = Vec::new();
        for (index, query) in queries.into_iter().enumerate() {
            let watch = cluster.watch(&query);
            updates.push(watch.map(move |update| (index, update)).boxed());
            stores.push(Store {
                kind: query.kind,
                summaries: None,
            });
        }
        Self {
            markers,
            updates,
            stores,
        }
    }

    /// Waits until every watch has begun, and then for a change or this time. A dropped watch comes back by itself.
    pub async fn changed(&mut self, longest: Duration) -> Result<(), Error> {
        loop {
            let mut next = timeout(longest.max(GATHER), self.updates.next())
                .await
                .unwrap_or(None);
            let burst_ends = Instant::now() + GATHER;
            while let Some((index, update)) = next {
                match update {
                    Ok(update) => self.stores[index].apply(update, self.markers)?,
                    Err(error) if error.is_transient() => {}
                    Err(error) => return Err(error),
                }
                // A watch hands over its backlog one update at a time, so taking only what is ready would fall behind.
                next = timeout_at(burst_ends, self.updates.next())
                    .await
                    .unwrap_or(None);
            }
            if self.stores.iter().all(|store| store.summaries.is_some()) {
                return Ok(());
            }
        }
    }

    pub fn view(&self) -> View<'_> {
        let stores = self.stores.iter().flat_map(|store| &store.summaries);
        View::of(stores.flat_map(HashMap::values))
    }
}

impl Store {
    fn apply(&mut self, update: Update, markers: &Markers) -> Result<(), Error> {
        let summaries = self.summaries.get_or_insert_default();
        let objects = match update {
            Update::All(objects) => {
                summaries.clear();
                objects
            }
            Update::Changed(object) => vec![object],
            Update::Deleted { uid } => {
                summaries.remove(&uid);
                Vec::new()
            }
        };
        for json in objects {
            if let Some(summary) = summarize(self.kind, &Object::parse(&json)?, markers)? {
                summaries.insert(summary.id().to_owned(), summary);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures::stream;
    use serde_json::json;

    use super::*;
    use crate::workload::api_kind::POD;

    #[tokio::test(start_paused = true)]
    async fn one_call_takes_the_whole_backlog_of_a_watch() {
        let backlog = stream::iter(0..100).then(async |number| {
            tokio::task::yield_now().await;
            let name = format!("web-{number}");
            let pod = json!({"metadata": {"name": name, "uid": name}});
            (0, Ok(Update::Changed(pod.to_string())))
        });
        let mut watches = Watches {
            markers: &Markers::default(),
            updates: stream::select_all([backlog.chain(stream::pending()).boxed()]),
            stores: vec![Store {
                kind: POD,
                summaries: None,
            }],
        };
        watches.changed(TICK).await.unwrap();
        assert_eq!(watches.stores[0].summaries.as_ref().unwrap().len(), 100);
    }
}
