//! Keeps what a query finds current, with kube's reflector. It outlives the API server's restarts.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use backon::ExponentialBuilder;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt, future};
use hyper::Request;
use kube::client::Body;
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::{self, Lookup, store};
use kube::runtime::watcher::{self, Event, ExponentialBackoff};
use kube::{Api, Client};

use super::client::Cluster;
use super::error::Error;
use super::query::{Query, resource_of};
use super::raw_object::RawObject;

const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// How hard a watch presses the API server.
#[derive(Clone, Copy)]
pub struct Pace {
    /// How many objects of a list are in memory at once.
    pub page_size: u32,
    /// Between two tries that fail.
    pub longest_pause: Duration,
}

impl Pace {
    /// kube's own pauses grow to half a minute, which is long for someone who waits.
    pub const OF_A_COMMAND: Self = Self {
        page_size: 500,
        longest_pause: Duration::from_secs(2),
    };
}

/// An item for each change of a store. It never ends: after an error it goes on from where it was, or lists again.
pub type Changes = BoxStream<'static, Result<Changed, Error>>;

pub enum Changed {
    /// A list has replaced the store's objects.
    Everything,
    Object {
        namespace: Option<String>,
    },
}

/// What is kept of the objects that a query finds. It changes only while its [`Changes`] are polled.
pub struct Store<T: Clone + 'static> {
    objects: reflector::Store<Kept<T>>,
    is_watching: Arc<AtomicBool>,
}

/// What is kept of one object.
#[derive(Clone)]
pub struct Kept<T> {
    name: Option<String>,
    pub namespace: Option<String>,
    pub value: T,
}

impl<T: Clone> Store<T> {
    /// Whether the first list has come.
    pub fn is_ready(&self) -> bool {
        self.objects.wait_until_ready().now_or_never().is_some()
    }

    /// Whether the API server has accepted a watch, and nothing has failed since.
    pub fn is_watching(&self) -> bool {
        self.is_watching.load(Relaxed)
    }

    pub fn objects(&self) -> Vec<Arc<Kept<T>>> {
        self.objects.state()
    }
}

impl Cluster {
    /// `keep` makes what the store holds of an object's JSON.
    pub fn watch<T: Clone + Send + Sync>(
        &self,
        query: &Query,
        pace: Pace,
        keep: impl Fn(&str) -> T + Send + 'static,
    ) -> (Store<T>, Changes) {
        let is_watching = Arc::new(AtomicBool::new(false));
        let client = noting_watches(self.client.clone(), is_watching.clone());
        let resource = resource_of(query.kind);
        let api: Api<RawObject> = match &query.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let config = watcher::Config::default()
            .labels(&query.labels)
            .fields(&query.fields)
            .page_size(pace.page_size);
        let pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(pace.longest_pause)
            .without_max_times();
        let events = watcher::watcher(api, config)
            .backoff(ExponentialBackoff::from(pauses))
            .map_ok(move |event| shrink(event, &keep));

        let writer = store::Writer::default();
        let store = Store {
            objects: writer.as_reader(),
            is_watching: is_watching.clone(),
        };
        let cluster = self.clone();
        let changes = reflector::reflector(writer, events)
            .try_filter_map(|event| future::ok(change_in(event)))
            .map_err(move |error| {
                is_watching.store(false, Relaxed);
                cluster.explain_watch(error)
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

/// kube's watcher tells when a watch fails, but not when it is back. Only the answer to its request shows that.
fn noting_watches(client: Client, is_watching: Arc<AtomicBool>) -> Client {
    let namespace = client.default_namespace().to_owned();
    let send = move |request: Request<Body>| {
        let (client, is_watching) = (client.clone(), is_watching.clone());
        async move {
            let query = request.uri().query().unwrap_or_default();
            let is_a_watch = query.split('&').any(|it| it == "watch=true");
            let response = client.send(request).await?;
            is_watching.store(is_a_watch && response.status().is_success(), Relaxed);
            Ok::<_, kube::Error>(response)
        }
    };
    Client::new(tower::service_fn(send), namespace)
}

fn shrink<T>(event: Event<RawObject>, keep: impl Fn(&str) -> T) -> Event<Kept<T>> {
    let kept = |object: RawObject| Kept {
        value: keep(object.json.get()),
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

fn change_in<T>(event: Event<Kept<T>>) -> Option<Changed> {
    match event {
        Event::Init | Event::InitApply(_) => None,
        Event::InitDone => Some(Changed::Everything),
        Event::Apply(Kept { namespace, .. }) | Event::Delete(Kept { namespace, .. }) => {
            Some(Changed::Object { namespace })
        }
    }
}

/// The store goes by the name and the namespace alone.
impl<T> Lookup for Kept<T> {
    type DynamicType = ();

    fn kind((): &()) -> Cow<'_, str> {
        Cow::default()
    }

    fn group((): &()) -> Cow<'_, str> {
        Cow::default()
    }

    fn version((): &()) -> Cow<'_, str> {
        Cow::default()
    }

    fn plural((): &()) -> Cow<'_, str> {
        Cow::default()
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
