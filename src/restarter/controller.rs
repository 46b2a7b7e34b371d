//! The leader's work, on kube's controller runtime. Its unit is the namespace, since one workload there at a time may
//! have pods that are not proven.

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use futures::{FutureExt, Stream, StreamExt};
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use kube::runtime::controller::{Action, Config, applier};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::Event;

use super::board::{Board, Part};
use super::turns::Turns;
use crate::engine::rotation::{NamespaceMemory, Reconciler};
use crate::engine::watches::Watches;

/// Changes come in bursts, and the watches are not in step. kube's debounce would never get to a busy namespace.
const GATHER: Duration = Duration::from_millis(250);
/// A namespace gets this long for each of its objects before it is looked at again, so a large one cannot fill a core.
const REST_PER_OBJECT: Duration = Duration::from_micros(10);
const NAMESPACES_AT_ONCE: u16 = 32;
const WHILE_A_WATCH_IS_DOWN: Duration = Duration::from_secs(2);
/// A timer does not follow the API server's clock.
const LONGEST_TIMER: Duration = Duration::from_hours(1);

pub struct Controller<'a> {
    pub reconciler: Reconciler<'a>,
    pub watches: &'a [Watches],
    pub board: &'a Board,
    pub turns: &'a RefCell<Turns>,
    /// Into the queue of namespaces.
    pub wake: &'a UnboundedSender<String>,
    pub memories: RefCell<HashMap<String, NamespaceMemory>>,
    /// The runtime wants an object for each name in its queue. Our watches hold the real ones.
    pub names: RefCell<Writer<Namespace>>,
}

fn named(name: &str) -> Namespace {
    let mut namespace = Namespace::default();
    namespace.metadata.name = Some(name.to_owned());
    namespace
}

impl Controller<'_> {
    /// It never ends.
    pub async fn run(&self, queue: impl Stream<Item = String>) {
        self.names
            .borrow_mut()
            .apply_watcher_event(&Event::InitDone);
        let requests = queue.map(|name| {
            self.names
                .borrow_mut()
                .apply_watcher_event(&Event::Apply(named(&name)));
            Ok::<_, Infallible>(ObjectRef::<Namespace>::new(&name))
        });
        let reconcile = |namespace: Arc<Namespace>, _| {
            let action = self.reconcile(namespace.name_any());
            action.map(Ok::<_, Infallible>).boxed_local()
        };
        let config = Config::default().concurrency(NAMESPACES_AT_ONCE);
        let store = self.names.borrow().as_reader();
        applier(
            reconcile,
            |_, never, _| match *never {},
            Arc::new(()),
            store,
            requests,
            config,
        )
        .for_each(async |_| {})
        .await;
    }

    async fn reconcile(&self, namespace: String) -> Action {
        tokio::time::sleep(GATHER).await;
        let mut all = self.watches.iter();
        let watches = all.find(|it| it.is_about(Some(&namespace)));
        let Some(watches) = watches.filter(|it| it.coverage().can_restart) else {
            return Action::requeue(WHILE_A_WATCH_IS_DOWN);
        };
        let objects = watches.contents_of(&namespace, false).objects;
        let number = objects.len();
        if number == 0 {
            self.names
                .borrow_mut()
                .apply_watcher_event(&Event::Delete(named(&namespace)));
        }
        let mut memory = self
            .memories
            .borrow_mut()
            .remove(&namespace)
            .unwrap_or_default();
        let outcome = self
            .reconciler
            .reconcile(objects.iter().map(|it| &it.value), &mut memory)
            .await;
        drop(objects);
        if !memory.is_empty() {
            self.memories.borrow_mut().insert(namespace.clone(), memory);
        }
        if !outcome.needs_its_turn {
            for next in self.turns.borrow_mut().leave(&namespace) {
                _ = self.wake.unbounded_send(next);
            }
        }
        self.board
            .gaps
            .post(Part::Namespace(namespace), outcome.gaps);

        tokio::time::sleep(REST_PER_OBJECT * number as u32).await;
        let Some(time) = outcome.next else {
            return Action::await_change();
        };
        let delay = time
            .duration_since(self.reconciler.cluster.now())
            .try_into();
        Action::requeue(delay.unwrap_or(Duration::ZERO).min(LONGEST_TIMER))
    }
}
