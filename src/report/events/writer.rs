//! Writes the queued Events to the API server, one at a time and at a limited rate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use k8s_openapi::api::events::v1::Event;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::recorder::EventRecorder;
use super::resource;
use super::series::{EventWrite, WriteOutcome};
use crate::policy::Finding;
use crate::workload::text::excerpt;

/// At most 50 writes a second.
const WRITE_INTERVAL: Duration = Duration::from_millis(20);
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
const SHORTEST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(4);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// A failure is logged this often at most. The metric counts every dropped finding.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);
const MAX_WARNING_BYTES: usize = 1024;

pub struct EventWriter {
    recorder: Arc<EventRecorder>,
    client: Client,
    /// The Events' `reportingInstance`.
    replica: String,
    last_sweep: Instant,
    last_warning: Option<Instant>,
}

/// A write that did not succeed: what to do about it, and why it failed.
struct WriteFailure {
    outcome: WriteOutcome,
    cause: String,
}

impl EventWriter {
    pub fn new(recorder: Arc<EventRecorder>, client: Client, replica: String) -> Self {
        Self {
            recorder,
            client,
            replica,
            last_sweep: Instant::now(),
            last_warning: None,
        }
    }

    /// Writes Events as they fall due. After `stop` it writes all that is left, and returns.
    pub async fn run(mut self, stop: CancellationToken) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(SHORTEST_BACKOFF)
            .with_max_delay(LONGEST_BACKOFF)
            .without_max_times();
        let mut delays = backoff.build();
        while let Some(write) = self.wait_for_write(&stop).await {
            let started = Instant::now();
            if self.attempt(&write).await == WriteOutcome::ServerUnavailable {
                sleep(delays.next().unwrap_or(LONGEST_BACKOFF)).await;
            } else {
                delays = backoff.build();
                sleep(WRITE_INTERVAL.saturating_sub(started.elapsed())).await;
            }
        }
    }

    /// Gives `None` once `stop` is cancelled and nothing is left to write.
    async fn wait_for_write(&mut self, stop: &CancellationToken) -> Option<EventWrite> {
        loop {
            let is_stopping = stop.is_cancelled();
            if let Some(write) = self.next_write(is_stopping) {
                return Some(write);
            }
            if !is_stopping {
                let work = timeout(SWEEP_INTERVAL, self.recorder.work_arrived.notified());
                stop.run_until_cancelled(work).await;
                continue;
            }
            if !self.recorder.queue.lock().has_retries() {
                return None;
            }
            sleep(SHORTEST_BACKOFF).await;
        }
    }

    fn next_write(&mut self, is_stopping: bool) -> Option<EventWrite> {
        let now = Instant::now();
        let mut queue = self.recorder.queue.lock();
        if is_stopping {
            queue.make_all_due(now);
        }
        if is_stopping || now - self.last_sweep >= SWEEP_INTERVAL {
            queue.sweep(now);
            self.last_sweep = now;
        }
        queue.next_write(now)
    }

    async fn attempt(&mut self, write: &EventWrite) -> WriteOutcome {
        let finding = write.finding.to_finding();
        let outcome = match self.send(write, &finding).await {
            Ok(outcome) => outcome,
            Err(failure) => {
                self.warn(&finding, &failure.cause);
                failure.outcome
            }
        };
        let recorder = &self.recorder;
        recorder.queue.lock().finish(write, outcome, Instant::now());
        if outcome == WriteOutcome::Written {
            recorder.metrics.events_written.inc();
        }
        outcome
    }

    async fn send(
        &self,
        write: &EventWrite,
        finding: &Finding,
    ) -> Result<WriteOutcome, WriteFailure> {
        let Some(namespace) = resource::namespace(finding) else {
            return Err(WriteFailure {
                outcome: WriteOutcome::Rejected,
                cause: "its namespace is no valid name".to_owned(),
            });
        };
        let events = Api::<Event>::namespaced(self.client.clone(), namespace);
        let call = self.create_or_patch(&events, write, finding);
        let (outcome, cause) = match timeout(WRITE_TIMEOUT, call).await {
            Ok(Ok(_)) => return Ok(WriteOutcome::Written),
            Ok(Err(kube::Error::Api(status))) => match status.code {
                404 if write.event_exists => return Ok(WriteOutcome::Expired),
                403 => (WriteOutcome::Forbidden, status.message),
                401 | 408 | 409 | 429 | 500.. => (WriteOutcome::ServerUnavailable, status.message),
                _ => (WriteOutcome::Rejected, status.message),
            },
            Ok(Err(error)) => (WriteOutcome::ServerUnavailable, error.to_string()),
            Err(_timed_out) => (
                WriteOutcome::ServerUnavailable,
                "the API server does not answer".to_owned(),
            ),
        };
        Err(WriteFailure { outcome, cause })
    }

    async fn create_or_patch(
        &self,
        events: &Api<Event>,
        write: &EventWrite,
        finding: &Finding,
    ) -> kube::Result<Event> {
        let event = resource::build(write, finding, &self.replica);
        if !write.event_exists {
            match events.create(&PostParams::default(), &event).await {
                // An earlier attempt got through after all, so only the count is left to write.
                Err(kube::Error::Api(status)) if status.is_already_exists() => {}
                created => return created,
            }
        }
        let name = resource::name(write, finding);
        let series = Patch::Merge(serde_json::json!({ "series": event.series }));
        events.patch(&name, &PatchParams::default(), &series).await
    }

    fn warn(&mut self, finding: &Finding, cause: &str) {
        if let Some(last_warning) = self.last_warning
            && last_warning.elapsed() < WARNING_INTERVAL
        {
            return;
        }
        let warning = format!("cannot write an Event for {}: {cause}", finding.workload);
        tracing::warn!("{}", excerpt(&warning, MAX_WARNING_BYTES));
        self.last_warning = Some(Instant::now());
    }
}
