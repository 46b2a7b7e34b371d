//! Sends every request, and notes what its answer shows of the API server. kube's retry policy sends it again.

use std::sync::Arc;
use std::time::Duration;

use hyper::header::DATE;
use hyper::{Method, Request, Response, StatusCode};
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kube::client::Body;
use kube::client::retry::RetryPolicy;
use parking_lot::Mutex;
use tokio::time::Instant;
use tower::retry::Retry;
use tower::{BoxError, service_fn};

use super::clock::ClockSkew;
use super::error::root_cause;

/// A request is repeated for about 20 seconds while the API server is throttling or unavailable.
const RETRIES: u32 = 22;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How long a 403 may be put down to an API server that has not loaded its RBAC rules yet.
const STARTING_FOR: Duration = Duration::from_secs(10);
/// How long the answer that the API server is ready is believed.
const READY_FOR: Duration = Duration::from_secs(1);

/// Why the API server is not answering requests.
#[derive(Debug, Clone)]
pub(super) enum Trouble {
    Throttling,
    Away { cause: String },
}

/// What the latest answers have shown of the API server.
#[derive(Default)]
struct ServerState {
    trouble: Option<Trouble>,
    ready_at: Option<Instant>,
    /// Since when it has answered 403 without being ready.
    starting_since: Option<Instant>,
    clock_skew: ClockSkew,
}

pub(super) struct Transport {
    client: Client,
    server: Mutex<ServerState>,
}

impl Transport {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            server: Mutex::default(),
        }
    }

    pub fn trouble(&self) -> Option<Trouble> {
        self.server.lock().trouble.clone()
    }

    pub fn clock_skew(&self) -> SignedDuration {
        self.server.lock().clock_skew.estimate()
    }

    pub fn plain_client(&self) -> &Client {
        &self.client
    }

    /// A client that repeats a request which is answered with 429, 503 or 504.
    pub fn retrying_client(self: Arc<Self>) -> Client {
        let namespace = self.client.default_namespace().to_owned();
        let service = service_fn(move |request| self.clone().send(request));
        let policy = RetryPolicy::new(FIRST_PAUSE, LONGEST_PAUSE, RETRIES, true)
            .expect("the pauses are valid");
        Client::new(Retry::new(policy, service), namespace)
    }

    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let (is_a_read, sent) = (request.method() == Method::GET, Instant::now());
        let mut response = self.send_once(request).await?;
        match response.status() {
            StatusCode::FORBIDDEN if self.may_have_been_starting(is_a_read, sent).await => {
                *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
            }
            StatusCode::TOO_MANY_REQUESTS => self.server.lock().trouble = Some(Trouble::Throttling),
            status @ (StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT) => {
                let cause = format!("it answers {status}");
                self.server.lock().trouble = Some(Trouble::Away { cause });
            }
            _ => {}
        }
        Ok(response)
    }

    pub async fn send_once(&self, request: Request<Body>) -> kube::Result<Response<Body>> {
        let sent = Timestamp::now();
        let answer = self.client.send(request).await;
        let mut server = self.server.lock();
        match &answer {
            Ok(response) => {
                server.trouble = None;
                if response.status().is_success() {
                    server.starting_since = None;
                }
                if let Some(date) = date_of(response) {
                    server.clock_skew.observe(date, sent, Timestamp::now());
                }
            }
            Err(error) => {
                let cause = root_cause(error);
                server.trouble = Some(Trouble::Away { cause });
                server.ready_at = None;
                server.starting_since = None;
            }
        }
        answer
    }

    /// A starting API server answers 403 to all but its administrators. Only `/readyz` tells that from a missing right.
    async fn may_have_been_starting(&self, is_a_read: bool, sent: Instant) -> bool {
        let ready_at = self.server.lock().ready_at;
        if ready_at.is_some_and(|ready_at| (ready_at..ready_at + READY_FOR).contains(&sent)) {
            return false;
        }
        let is_ready = self.is_ready().await;
        let mut server = self.server.lock();
        if is_ready {
            server.ready_at = Some(Instant::now());
            // It may have become ready a moment ago. A write is not repeated, since a webhook may have denied it.
            return is_a_read;
        }
        if server.starting_since.get_or_insert(sent).elapsed() > STARTING_FOR {
            return false;
        }
        let cause = "it answers 403 and is not ready".to_owned();
        server.trouble = Some(Trouble::Away { cause });
        true
    }

    async fn is_ready(&self) -> bool {
        let request = Request::get("/readyz").body(Body::empty());
        let request = request.expect("the path is valid");
        let Ok(response) = self.client.send(request).await else {
            return false;
        };
        // A proxy may not pass this path on, and its 404 must not hold a refusal back.
        response.status() != StatusCode::FORBIDDEN && !response.status().is_server_error()
    }
}

/// A gateway that cannot reach the API server answers by its own clock.
fn date_of(response: &Response<Body>) -> Option<Timestamp> {
    if response.status().is_server_error() {
        return None;
    }
    let date = jiff::fmt::rfc2822::parse(response.headers().get(DATE)?.to_str().ok()?).ok()?;
    Some(date.timestamp())
}
