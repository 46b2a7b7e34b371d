//! The watches on one namespace, or on all: whether they work, and where something has changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::cluster::{Changed, Cluster, Error, Kept, Pace, Query, Store};
use crate::engine::watched::{ObjectReader, WatchedObject};
use crate::workload::kinds;

/// A kind that is not installed is asked for at this pace for ever.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const PAGE_SIZE: u32 = 250;
/// A Secret may have a megabyte, as Helm's own often nearly do.
const PAGE_SIZE_OF_SOURCES: u32 = 25;

/// By namespace. A Node is under the empty name.
pub type Objects = HashMap<String, Vec<Arc<Kept<WatchedObject>>>>;

/// The namespaces that are to be judged again.
#[derive(Default)]
pub struct Due {
    pub all: bool,
    pub namespaces: BTreeSet<String>,
}

pub struct Watches {
    cluster: Cluster,
    /// With none, all namespaces.
    pub namespace: Option<String>,
    watches: Vec<Watch>,
    due: Arc<Mutex<Due>>,
}

struct Watch {
    reader: ObjectReader,
    query: Query,
    store: Store<WatchedObject>,
    /// Why it last failed, until it works again.
    failure: Arc<Mutex<Option<Error>>>,
}

/// What the watches are good for at one moment.
pub struct WatchHealth {
    pub can_scan: bool,
    pub can_sweep: bool,
    /// Some watch has neither listed nor failed yet.
    pub is_starting: bool,
    pub gaps: Vec<String>,
}

impl Watches {
    pub fn new(cluster: &Cluster, namespace: Option<String>) -> Self {
        Self {
            cluster: cluster.clone(),
            namespace,
            watches: Vec::new(),
            due: Arc::default(),
        }
    }

    /// Each watch is a task of its own, so that a change gets its time when it arrives and not after a judgement.
    pub fn open(&mut self, reader: ObjectReader, tasks: &mut JoinSet<()>) {
        let query = reader.query(self.namespace.as_deref());
        let pace = Pace {
            page_size: match reader {
                ObjectReader::Sources(..) => PAGE_SIZE_OF_SOURCES,
                _ => PAGE_SIZE,
            },
            longest_pause: LONGEST_PAUSE,
        };
        let (its_reader, clock) = (reader.clone(), self.cluster.clone());
        let keep = move |json: &str| its_reader.read(json, clock.now());
        let (store, mut changes) = self.cluster.watch(&query, pace, keep);

        let failure = Arc::new(Mutex::new(None));
        let (its_failure, due) = (failure.clone(), self.due.clone());
        // These only add words to a message, and come by the thousand.
        let changes_no_verdict = matches!(reader, ObjectReader::Warnings | ObjectReader::Nodes);
        tasks.spawn(async move {
            while let Some(change) = changes.next().await {
                match change {
                    Err(error) => *its_failure.lock() = Some(error),
                    Ok(_) if changes_no_verdict => {}
                    Ok(Changed::Everything) => due.lock().all = true,
                    Ok(Changed::Object { namespace }) => due.lock().namespaces.extend(namespace),
                }
            }
        });
        self.watches.push(Watch {
            reader,
            query,
            store,
            failure,
        });
    }

    pub fn health(&self) -> WatchHealth {
        let has_records = |watch: &Watch| matches!(watch.reader, ObjectReader::Records);
        let mut health = WatchHealth {
            can_scan: true,
            can_sweep: self.watches.iter().any(has_records),
            is_starting: false,
            gaps: Vec::new(),
        };
        for watch in &self.watches {
            let mut failure = watch.failure.lock();
            if watch.store.is_watching() {
                *failure = None;
                continue;
            }
            let is_custom = kinds::is_custom(watch.query.kind);
            match &*failure {
                Some(error) if error.is_not_found() && is_custom => continue,
                Some(error) => health.gaps.push(watch.describe_failure(error)),
                None => health.is_starting = true,
            }
            // As in `scan`, a custom kind that may not be read hides nothing else.
            if failure.is_some() && is_custom && !watch.store.is_ready() {
                continue;
            }
            match watch.reader {
                ObjectReader::Summaries(..) => (health.can_scan, health.can_sweep) = (false, false),
                ObjectReader::Sources(..) | ObjectReader::Records => health.can_sweep = false,
                ObjectReader::Findings | ObjectReader::Warnings | ObjectReader::Nodes => {}
            }
        }
        health
    }

    pub fn take_due(&self) -> Due {
        std::mem::take(&mut self.due.lock())
    }

    /// The objects in the namespaces that are due, and the Nodes.
    pub fn objects(&self, due: &Due) -> Objects {
        let mut objects = Objects::new();
        for object in self.watches.iter().flat_map(|it| it.store.objects()) {
            let namespace = object.namespace.as_deref().unwrap_or_default();
            if due.all || namespace.is_empty() || due.namespaces.contains(namespace) {
                objects
                    .entry(namespace.to_owned())
                    .or_default()
                    .push(object);
            }
        }
        objects
    }
}

impl Watch {
    fn describe_failure(&self, error: &Error) -> String {
        let place = match &self.query.namespace {
            Some(namespace) => format!(" in the namespace {namespace}"),
            None => String::new(),
        };
        let cause = if error.is_not_found() {
            "the cluster does not have that kind".to_owned()
        } else {
            error.to_string()
        };
        format!("cannot watch {}s{place}: {cause}", self.query.kind)
    }
}
