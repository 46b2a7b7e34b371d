//! The watches behind a wait, and what they have seen.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::SelectAll;
use tokio::time::{Instant, timeout, timeout_at};

use crate::cluster::{Changes, Cluster, Error, Pace, Query, Store};
use crate::engine::snapshot::{Snapshot, Summarized, View, summarize};
use crate::workload::Object;
use crate::workload::markers::Markers;

/// Changes come in bursts.
const GATHER: Duration = Duration::from_millis(50);
/// A status also depends on the time and on the Events, which no watch brings.
pub(super) const TICK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Watches {
    changes: SelectAll<Changes>,
    /// The API server sends nothing that is no object.
    stores: Vec<Store<Option<Summarized>>>,
    /// The stores as they were when `changed` last returned.
    snapshot: Snapshot,
}

impl Watches {
    pub fn open(
        cluster: &Cluster,
        markers: &Markers,
        queries: impl IntoIterator<Item = Query>,
    ) -> Self {
        let (mut watches, markers) = (Self::default(), Arc::new(markers.clone()));
        for query in queries {
            let (kind, markers) = (query.kind, markers.clone());
            let keep =
                move |json: &str| Some(summarize(kind, &Object::parse(json).ok()?, &markers));
            let (store, changes) = cluster.watch(&query, Pace::OF_A_COMMAND, keep);
            watches.stores.push(store);
            watches.changes.push(changes);
        }
        watches
    }

    /// Waits until every watch has begun, and then for a change or this time. A dropped watch comes back by itself.
    pub async fn changed(&mut self, longest: Duration) -> Result<(), Error> {
        self.take_a_burst(longest).await?;
        while !self.stores.iter().all(Store::is_ready) {
            self.take_a_burst(longest).await?;
        }
        self.snapshot = Snapshot::default();
        for object in self.stores.iter().flat_map(Store::objects) {
            if let Some(summarized) = &object.value {
                self.snapshot.add(summarized.clone());
            }
        }
        self.snapshot.ensure_rollouts_were_read()
    }

    async fn take_a_burst(&mut self, longest: Duration) -> Result<(), Error> {
        let mut next = timeout(longest.max(GATHER), self.changes.next()).await;
        let burst_ends = Instant::now() + GATHER;
        while let Ok(Some(change)) = next {
            if let Err(error) = change
                && !error.is_transient()
            {
                return Err(error);
            }
            // A watch hands over its backlog one change at a time, so taking only what is ready would fall behind.
            next = timeout_at(burst_ends, self.changes.next()).await;
        }
        Ok(())
    }

    pub fn view(&self) -> View<'_> {
        self.snapshot.view()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use futures::stream;

    use super::*;
    use crate::cluster::Changed;

    #[tokio::test(start_paused = true)]
    async fn one_call_takes_the_whole_backlog_of_a_watch() {
        static TAKEN: AtomicUsize = AtomicUsize::new(0);
        let backlog = stream::iter(0..100).then(async |_| {
            tokio::task::yield_now().await;
            TAKEN.fetch_add(1, Relaxed);
            Ok(Changed::Everything)
        });
        let mut watches = Watches::default();
        watches
            .changes
            .push(backlog.chain(stream::pending()).boxed());
        watches.changed(TICK).await.unwrap();
        assert_eq!(TAKEN.load(Relaxed), 100);
    }
}
