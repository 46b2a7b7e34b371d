//! Sends every request, and sends it again while the API server is starting or throttling.
//!
//! kube's own retries know nothing of a starting API server, and cannot say afterwards why a call took so long.

use std::time::Duration;

use hyper::header::{DATE, HeaderName, RETRY_AFTER};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode};
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kube::client::Body;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::clock::ClockSkew;
use super::error::root_cause;

/// How long a request is repeated for an API server that is throttling or unavailable.
const BUSY_FOR: Duration = Duration::from_secs(20);
/// How long a 403 may be put down to an API server that has not loaded its RBAC rules yet.
const STARTING_FOR: Duration = Duration::from_secs(10);
/// How long the answer that the API server is ready is believed.
const READY_FOR: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(500);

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

    pub async fn send(&self, request: Request<Body>) -> kube::Result<Response<Body>> {
        // Sent again later, an eviction could take a pod that its workload can no longer spare.
        if request.method() == Method::POST && request.uri().path().ends_with("/eviction") {
            return self.send_once(request).await;
        }
        let (head, body) = request.into_parts();
        let body = body.collect_bytes().await?;
        let first_sent = Instant::now();
        loop {
            let sent = Instant::now();
            let request = Request::from_parts(head.clone(), Body::from(body.clone()));
            let response = self.send_once(request).await?;
            let pause = match response.status() {
                StatusCode::FORBIDDEN => self.pause_if_starting(&head, sent).await,
                _ => self.pause_if_busy(&response),
            };
            match pause {
                Some(pause) if pause < BUSY_FOR.saturating_sub(first_sent.elapsed()) => {
                    tokio::time::sleep(pause).await;
                }
                _ => return Ok(response),
            }
        }
    }

    async fn send_once(&self, request: Request<Body>) -> kube::Result<Response<Body>> {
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

    fn pause_if_busy(&self, response: &Response<Body>) -> Option<Duration> {
        let trouble = match response.status() {
            StatusCode::TOO_MANY_REQUESTS => Trouble::Throttling,
            status @ (StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT) => {
                let cause = format!("it answers {status}");
                Trouble::Away { cause }
            }
            _ => return None,
        };
        self.server.lock().trouble = Some(trouble);
        let seconds = header(response, RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
        Some(seconds.map_or(PAUSE, Duration::from_secs).max(PAUSE))
    }

    /// A starting API server answers 403 to all but its administrators. Only `/readyz` tells that from a missing right.
    async fn pause_if_starting(&self, head: &Parts, sent: Instant) -> Option<Duration> {
        let ready_at = self.server.lock().ready_at;
        if ready_at.is_some_and(|ready_at| (ready_at..ready_at + READY_FOR).contains(&sent)) {
            return None;
        }
        let is_ready = self.is_ready().await;
        let mut server = self.server.lock();
        if is_ready {
            server.ready_at = Some(Instant::now());
            // It may have become ready a moment ago. A write is not repeated, since a webhook may have denied it.
            return (head.method == Method::GET).then_some(Duration::ZERO);
        }
        if server.starting_since.get_or_insert(sent).elapsed() > STARTING_FOR {
            return None;
        }
        let cause = "it answers 403 and is not ready".to_owned();
        server.trouble = Some(Trouble::Away { cause });
        Some(PAUSE)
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

fn header(response: &Response<Body>, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// A gateway that cannot reach the API server answers by its own clock.
fn date_of(response: &Response<Body>) -> Option<Timestamp> {
    if response.status().is_server_error() {
        return None;
    }
    let date = jiff::fmt::rfc2822::parse(header(response, DATE)?).ok()?;
    Some(date.timestamp())
}
