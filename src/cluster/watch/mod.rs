//! Keeps what a query finds current, and knows whether it is. This is the one wrapper around kube's watcher and stores.

mod liveness;
mod stores;

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use jiff::Timestamp;
use kube::Api;
use kube::runtime::watcher::{self, Event};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

pub use self::liveness::WatchStatus;
use self::liveness::{Liveness, WATCH_SECONDS};
use self::stores::Stores;
pub use self::stores::{Changed, Delivery, Kept, NamespaceObjects};
use super::client::Cluster;
use super::error::Error;
use super::query::{Query, resource_of};
use super::raw_object::RawObject;
use crate::workload::api_kind::NAMESPACE;
use crate::workload::{ApiKind, Arrival};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A missing right or kind can stay missing for ever.
const LONGEST_PAUSE_AFTER_A_REFUSAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct WatchOptions {
    /// How many objects of a list are in memory at once.
    pub page_size: u32,
    /// Between two tries while the API server is away.
    pub longest_pause: Duration,
    /// Whether [`Watch::take`] gives each version that was delivered, beside the newest.
    pub keeps_deliveries: bool,
}

impl WatchOptions {
    /// kube's own pauses grow to half a minute, which is long for someone who waits.
    pub const OF_A_COMMAND: Self = Self {
        page_size: 500,
        longest_pause: Duration::from_secs(2),
        keeps_deliveries: false,
    };
}

/// It runs as a task of its own until it is dropped, so that each change gets the time of its arrival.
pub struct Watch<T: Clone + 'static> {
    pub query: Query,
    stores: Arc<Mutex<Stores<T>>>,
    liveness: Liveness,
    task: AbortOnDropHandle<()>,
}

impl<T: Clone> Watch<T> {
    pub fn status(&self) -> WatchStatus {
        self.liveness.status()
    }

    /// Only a panic ends its task.
    pub fn has_died(&self) -> bool {
        self.task.is_finished()
    }

    /// When the latest whole list was asked for. None until the first has come.
    pub fn listed(&self) -> Option<Timestamp> {
        self.stores.lock().listed
    }

    /// Those that have objects, or deliveries that were not taken.
    pub fn namespaces(&self) -> Vec<String> {
        self.stores.lock().namespaces()
    }

    pub fn objects(&self) -> Vec<Arc<Kept<T>>> {
        self.stores.lock().all_objects()
    }

    pub fn objects_in(&self, namespace: &str) -> Vec<Arc<Kept<T>>> {
        self.stores.lock().objects_in(namespace)
    }

    /// The namespace's objects, and the deliveries that have led to them since the last call.
    pub fn take(&self, namespace: &str) -> NamespaceObjects<T> {
        self.stores.lock().take(namespace)
    }
}

impl Cluster {
    /// `keep` makes what the watch holds of an object, from its JSON and from what it held of that name before.
    pub fn watch<T: Clone + Send + Sync>(
        &self,
        query: Query,
        options: WatchOptions,
        keep: impl Fn(&str, Arrival, Option<&T>) -> T + Send + 'static,
        on_change: impl Fn(Changed) + Send + 'static,
    ) -> Watch<T> {
        let liveness = Liveness::new(self.url());
        let (client, resource) = (
            liveness.observe(self.client.clone()),
            resource_of(query.kind),
        );
        let api: Api<RawObject> = match &query.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let config = watcher::Config::default()
            .labels(&query.labels)
            .fields(&query.fields)
            .timeout(WATCH_SECONDS)
            .page_size(options.page_size);
        let mut events = watcher::watcher(api, config).boxed();
        let stores = Arc::new(Mutex::new(Stores::new(options.keeps_deliveries)));

        let (cluster, its_stores, its_liveness) = (self.clone(), stores.clone(), liveness.clone());
        let kind = query.kind;
        let task = tokio::spawn(async move {
            // kube's own backoff starts again at each `Init`, which comes before every list, also one that fails.
            let backoff = ExponentialBuilder::new()
                .with_min_delay(FIRST_PAUSE)
                .with_max_delay(LONGEST_PAUSE_AFTER_A_REFUSAL)
                .without_max_times();
            let mut pauses = backoff.build();
            while let Some(event) = events.next().await {
                match event {
                    Ok(event) => {
                        if !matches!(event, Event::Init | Event::InitApply(_)) {
                            pauses = backoff.build();
                        }
                        its_liveness.note_event(&event);
                        let event = event.modify(|object| file_in_a_namespace(object, kind));
                        let changed = its_stores.lock().apply(event, cluster.now(), &keep);
                        if let Some(changed) = changed {
                            on_change(changed);
                        }
                    }
                    Err(error) => {
                        let error = cluster.explain_watch(error);
                        let mut pause = pauses.next().expect("the pauses never end");
                        if error.is_transient() {
                            pause = pause.min(options.longest_pause);
                        }
                        its_liveness.note_failure(error);
                        on_change(Changed::Status);
                        tokio::time::sleep(pause).await;
                    }
                }
            }
        });
        Watch {
            query,
            stores,
            liveness,
            task: AbortOnDropHandle::new(task),
        }
    }

    fn explain_watch(&self, error: watcher::Error) -> Error {
        match error {
            watcher::Error::InitialListFailed(error)
            | watcher::Error::WatchStartFailed(error)
            | watcher::Error::WatchFailed(error) => self.explain(error),
            watcher::Error::WatchError(status) => self.explain(kube::Error::Api(status)),
            other => Error::Impossible(other.to_string()),
        }
    }
}

/// A Namespace is kept with the objects that are in it.
fn file_in_a_namespace(object: &mut RawObject, kind: ApiKind) {
    if kind == NAMESPACE {
        object.metadata.namespace = object.metadata.name.clone();
    }
}
