//! The snapshot that a wait keeps current with watches.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::cluster::{Cluster, Error, Query, Watch, WatchOptions, WatchStatus};
use crate::engine::snapshot::{Snapshot, Summarized, summarize};
use crate::workload::Object;
use crate::workload::markers::Markers;

/// Changes come in bursts.
const GATHER: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct LiveSnapshot {
    /// The API server sends nothing that is no object.
    watches: Vec<Watch<Option<Summarized>>>,
    change: Arc<Notify>,
}

impl LiveSnapshot {
    pub fn open(
        cluster: &Cluster,
        markers: &Markers,
        queries: impl IntoIterator<Item = Query>,
    ) -> Self {
        let (mut live, markers) = (Self::default(), Arc::new(markers.clone()));
        for query in queries {
            let (kind, markers, change) = (query.kind, markers.clone(), live.change.clone());
            live.watches.push(cluster.watch(
                query,
                WatchOptions::OF_A_COMMAND,
                move |json, _, _| Some(summarize(kind, &Object::parse(json).ok()?, &markers)),
                move |_| change.notify_one(),
            ));
        }
        live
    }

    /// Waits until every watch has begun, and then for a change or this time. A dropped watch comes back by itself.
    pub async fn changed(&self, longest: Duration) -> Result<Snapshot, Error> {
        self.await_a_burst(longest).await?;
        while self.watches.iter().any(|it| it.listed().is_none()) {
            self.await_a_burst(longest).await?;
        }
        let mut snapshot = Snapshot::default();
        for object in self.watches.iter().flat_map(Watch::objects) {
            if let Some(summarized) = &object.value {
                snapshot.add(summarized.clone());
            }
        }
        snapshot.ensure_rollouts_were_read()?;
        Ok(snapshot)
    }

    async fn await_a_burst(&self, longest: Duration) -> Result<(), Error> {
        let change = timeout(longest.max(GATHER), self.change.notified());
        if change.await.is_ok() {
            sleep(GATHER).await;
        }
        for watch in &self.watches {
            if let WatchStatus::Failed(error) = watch.status()
                && !error.is_transient()
            {
                return Err(error);
            }
        }
        Ok(())
    }
}
