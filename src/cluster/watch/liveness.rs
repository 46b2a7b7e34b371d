//! Whether a watch is current. kube's watcher tells when one fails, but not when it is back, nor when it falls silent.

use std::sync::Arc;
use std::time::Duration;

use hyper::{Request, Response};
use kube::Client;
use kube::client::Body;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use tower::BoxError;

use crate::cluster::error::Error;

/// The API server ends each watch after this long, which shows that it was alive. kube then begins the next.
pub(super) const WATCH_SECONDS: u32 = 40;
/// kube replaces a watch that has not ended five seconds after its time.
const ENDS_BY_ITSELF_WITHIN: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 4);
const SILENT_AFTER: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 10);

#[derive(Debug, Clone)]
pub enum WatchStatus {
    /// Until the API server has accepted the watch that follows a list.
    Listing,
    Current,
    /// Until it works again.
    Failed(Error),
}

#[derive(Clone)]
pub(super) struct Liveness {
    url: Arc<str>,
    state: Arc<Mutex<State>>,
}

struct State {
    status: WatchStatus,
    /// The last sign of life.
    heard: Instant,
    /// When the API server accepted the watch that is open.
    accepted: Option<Instant>,
}

impl Liveness {
    pub fn new(url: &str) -> Self {
        let state = State {
            status: WatchStatus::Listing,
            heard: Instant::now(),
            accepted: None,
        };
        Self {
            url: url.into(),
            state: Arc::new(Mutex::new(state)),
        }
    }

    pub fn status(&self) -> WatchStatus {
        let state = self.state.lock();
        if state.heard.elapsed() > SILENT_AFTER && !matches!(state.status, WatchStatus::Failed(_)) {
            let cause = "the watch has fallen silent".to_owned();
            return WatchStatus::Failed(Error::unreachable(&self.url, cause));
        }
        state.status.clone()
    }

    pub fn note_event<K>(&self, event: &Event<K>) {
        // `Init` comes from kube, before any request.
        if matches!(event, Event::Init) {
            return;
        }
        let mut state = self.state.lock();
        state.heard = Instant::now();
        if matches!(event, Event::InitDone) {
            state.status = WatchStatus::Listing;
        }
    }

    pub fn note_failure(&self, error: Error) {
        let mut state = self.state.lock();
        state.status = WatchStatus::Failed(error);
        state.accepted = None;
    }

    /// A client whose requests are noted here.
    pub fn observe(&self, client: Client) -> Client {
        let (liveness, namespace) = (self.clone(), client.default_namespace().to_owned());
        let send = move |request: Request<Body>| {
            let (client, liveness) = (client.clone(), liveness.clone());
            async move {
                let query = request.uri().query().unwrap_or_default();
                if query.split('&').any(|it| it == "watch=true") {
                    return liveness.send_watch(&client, request).await;
                }
                send_list(&client, request).await
            }
        };
        Client::new(tower::service_fn(send), namespace)
    }

    async fn send_watch(
        &self,
        client: &Client,
        request: Request<Body>,
    ) -> Result<Response<Body>, BoxError> {
        self.note_the_end_of_a_watch();
        let response = client.send(request).await?;
        if response.status().is_success() {
            let mut state = self.state.lock();
            // After a silent watch, an answer proves nothing: the next one may be just as silent.
            if !matches!(state.status, WatchStatus::Current) {
                state.heard = Instant::now();
            }
            state.status = WatchStatus::Current;
            state.accepted = Some(Instant::now());
        }
        Ok(response)
    }

    fn note_the_end_of_a_watch(&self) {
        let mut state = self.state.lock();
        let accepted = state.accepted.take();
        if accepted.is_some_and(|it| it.elapsed() < ENDS_BY_ITSELF_WITHIN) {
            state.heard = Instant::now();
        }
    }
}

/// kube would wait for a page for ever.
async fn send_list(client: &Client, request: Request<Body>) -> Result<Response<Body>, BoxError> {
    let whole_page = async {
        let (head, body) = client.send(request).await?.into_parts();
        let page = Vec::from(body.collect_bytes().await?);
        Ok(Response::from_parts(head, page.into()))
    };
    let answer = timeout(SILENT_AFTER, whole_page).await;
    answer.unwrap_or_else(|_| Err(format!("no answer to a list in {SILENT_AFTER:?}").into()))
}
