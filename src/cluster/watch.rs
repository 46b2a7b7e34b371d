//! Keeps what a query finds current, with kube's reflector. It outlives the API server's restarts.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use backon::ExponentialBuilder;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt, future};
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::{self, Lookup, store};
use kube::runtime::watcher::{self, Event, ExponentialBackoff};
use kube::{Api, Resource};

use super::client::Cluster;
use super::error::Error;
use super::query::{Query, resource_of};

/// kube's own backoff grows to half a minute, which is long for someone who waits.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// An item for each change of a store. It never ends: after an error it goes on from where it was, or lists again.
pub type Changes = BoxStream<'static, Result<(), Error>>;

/// What is kept of the objects that a query finds. It changes only while its [`Changes`] are polled.
pub struct Store<T: Clone + 'static>(reflector::Store<Kept<T>>);

/// What is kept of one object.
#[derive(Clone)]
pub struct Kept<T> {
    name: Option<String>,
    namespace: Option<String>,
    pub value: T,
}

impl<T: Clone> Store<T> {
    /// Whether the first list has come.
    pub fn is_ready(&self) -> bool {
        self.0.wait_until_ready().now_or_never().is_some()
    }

    pub fn objects(&self) -> Vec<Arc<Kept<T>>> {
        self.0.state()
    }
}

impl Cluster {
    /// `keep` makes what the store holds of an object's JSON.
    pub fn watch<T: Clone + Send + Sync>(
        &self,
        query: &Query,
        keep: impl Fn(&str) -> T + Send + 'static,
    ) -> (Store<T>, Changes) {
        let (client, resource) = (self.client.clone(), resource_of(query.kind));
        let api: Api<DynamicObject> = match &query.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let config = watcher::Config::default()
            .labels(&query.labels)
            .fields(&query.fields);
        let pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(LONGEST_PAUSE)
            .without_max_times();
        let events = watcher::watcher(api, config)
            .backoff(ExponentialBackoff::from(pauses))
            .map_ok(move |event| shrink(event, &keep));

        let writer = store::Writer::new(resource);
        let (store, cluster) = (Store(writer.as_reader()), self.clone());
        let changes = reflector::reflector(writer, events)
            .try_filter(|event| future::ready(!matches!(event, Event::Init | Event::InitApply(_))))
            .map(move |event| {
                event
                    .map(drop)
                    .map_err(|error| cluster.explain_watch(error))
            });
        (store, changes.boxed())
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

fn shrink<T>(event: Event<DynamicObject>, keep: impl Fn(&str) -> T) -> Event<Kept<T>> {
    let kept = |object: DynamicObject| Kept {
        value: keep(&serde_json::json!(object).to_string()),
        name: object.metadata.name,
        namespace: object.metadata.namespace,
    };
    match event {
        Event::Init => Event::Init,
        Event::InitApply(object) => Event::InitApply(kept(object)),
        Event::InitDone => Event::InitDone,
        Event::Apply(object) => Event::Apply(kept(object)),
        Event::Delete(object) => Event::Delete(kept(object)),
    }
}

/// The store goes by the name and the namespace alone.
impl<T> Lookup for Kept<T> {
    type DynamicType = ApiResource;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        <DynamicObject as Resource>::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        <DynamicObject as Resource>::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        <DynamicObject as Resource>::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        <DynamicObject as Resource>::plural(resource)
    }

    fn name(&self) -> Option<Cow<'_, str>> {
        self.name.as_deref().map(Cow::from)
    }

    fn namespace(&self) -> Option<Cow<'_, str>> {
        self.namespace.as_deref().map(Cow::from)
    }

    fn resource_version(&self) -> Option<Cow<'_, str>> {
        None
    }

    fn uid(&self) -> Option<Cow<'_, str>> {
        None
    }
}
