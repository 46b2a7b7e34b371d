//! Starts the monitor's parts, and keeps them going.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::board::{Board, Part};
use super::events::announce_problems;
use super::judge::{Judge, JudgeContext};
use super::key_secret::KeySecret;
use super::record_writer::RecordWriter;
use super::watches::Watches;
use crate::cluster::Cluster;
use crate::engine::survey::versions;
use crate::engine::watched::ObjectReader;
use crate::policy::Policy;
use crate::workload::Summary;
use crate::workload::sources::{FingerprintKey, SourceKind};

const SHORTEST_REST: Duration = Duration::from_millis(500);
/// So judging takes a fifth of a core at most, however much changes.
const REST_PER_WORK: u32 = 4;
/// A watch on an API server that hangs stays open and says nothing. Only a request of its own shows that.
const PROBE_EVERY: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_KEY_AFTER: Duration = Duration::from_secs(5);

pub struct Monitor {
    pub cluster: Cluster,
    pub policy: Policy,
    /// With none, all namespaces.
    pub namespaces: Vec<String>,
    /// With none, it watches no source.
    pub key_secret: Option<KeySecret>,
    pub board: Arc<Board>,
}

/// What it takes to record sources.
struct Recording {
    key: Arc<FingerprintKey>,
    shared_versions: Vec<SourceKind>,
}

/// What the monitor's parts tell each other, beside the board.
#[derive(Default)]
struct Shared {
    record_writer: RecordWriter,
    recording: OnceLock<Recording>,
    has_failed_to_load_the_key: AtomicBool,
    is_api_server_away: AtomicBool,
}

impl Monitor {
    /// Returns only if one of its tasks has died.
    pub async fn run(&self) -> Error {
        let shared = Shared::default();
        let helpers = async {
            tokio::join!(
                self.prepare_recording(&shared),
                self.probe(&shared),
                announce_problems(&self.cluster, &self.board),
                shared.record_writer.run(&self.cluster, &self.board),
            )
        };
        tokio::select! {
            error = self.judge(&shared) => error,
            _ = helpers => unreachable!("the writers never end"),
        }
    }

    fn scopes(&self) -> Vec<Option<&str>> {
        if self.namespaces.is_empty() {
            return vec![None];
        }
        self.namespaces.iter().map(|it| Some(it.as_str())).collect()
    }

    fn open_watches(&self, tasks: &mut JoinSet<()>) -> Vec<Judge> {
        let markers = Arc::new(self.policy.markers.clone());
        let mut judges = Vec::new();
        for namespace in self.scopes() {
            let mut watches = Watches::new(&self.cluster, namespace.map(str::to_owned));
            for kind in Summary::kinds() {
                watches.open(ObjectReader::Summaries(kind, markers.clone()), tasks);
            }
            watches.open(ObjectReader::Findings, tasks);
            watches.open(ObjectReader::Warnings, tasks);
            // A Role cannot grant Nodes.
            if namespace.is_none() {
                watches.open(ObjectReader::Nodes, tasks);
            }
            judges.push(Judge::new(watches));
        }
        judges
    }

    async fn judge(&self, shared: &Shared) -> Error {
        let mut tasks = JoinSet::new();
        let mut judges = self.open_watches(&mut tasks);
        let mut recording = None;
        loop {
            if recording.is_none()
                && let Some(prepared) = shared.recording.get()
            {
                for judge in &mut judges {
                    watch_sources(&mut judge.watches, &prepared.key, &mut tasks);
                }
                recording = Some(prepared);
            }
            let began = Instant::now();
            self.judge_once(&mut judges, recording, shared);
            tokio::select! {
                () = sleep(SHORTEST_REST.max(began.elapsed() * REST_PER_WORK)) => {}
                Some(ended) = tasks.join_next() => return anyhow!("a watch has ended: {ended:?}"),
            }
        }
    }

    fn judge_once(&self, judges: &mut [Judge], recording: Option<&Recording>, shared: &Shared) {
        let context = JudgeContext {
            policy: &self.policy,
            board: &self.board,
            record_writer: &shared.record_writer,
            shared_versions: recording.map_or(&[], |it| &it.shared_versions),
            now: self.cluster.now(),
        };
        let mut is_starting = self.key_secret.is_some()
            && recording.is_none()
            && !shared.has_failed_to_load_the_key.load(Relaxed);
        let mut gaps = Vec::new();
        for judge in judges {
            let mut health = judge.watches.health();
            health.can_scan &= !shared.is_api_server_away.load(Relaxed);
            judge.judge_what_is_due(&health, &context);
            is_starting |= health.is_starting || judge.has_unconfirmed_problems();
            if health.is_starting && self.board.has_started() {
                gaps.push("a watch is listing its objects".to_owned());
            }
            gaps.extend(health.gaps);
        }
        self.board.post_gaps(Part::Watches, gaps);
        if !is_starting {
            self.board.note_started();
        }
    }

    async fn probe(&self, shared: &Shared) {
        loop {
            let failure = match timeout(PROBE_TIMEOUT, self.cluster.ask_the_time()).await {
                Ok(answer) => answer.err().map(|error| error.to_string()),
                Err(_) => Some("the API server does not answer".to_owned()),
            };
            shared.is_api_server_away.store(failure.is_some(), Relaxed);
            self.board.post_gaps(Part::ApiServer, failure);
            sleep(PROBE_EVERY).await;
        }
    }

    async fn prepare_recording(&self, shared: &Shared) {
        let Some(secret) = &self.key_secret else {
            return;
        };
        loop {
            match self.try_to_prepare_recording(secret).await {
                Ok(recording) => {
                    _ = shared.recording.set(recording);
                    self.board.post_gaps(Part::KeySecret, None);
                    return;
                }
                Err(error) => {
                    let gap = format!("no pod is checked for old values: {error:#}");
                    self.board.post_gaps(Part::KeySecret, [gap]);
                    shared.has_failed_to_load_the_key.store(true, Relaxed);
                    sleep(RETRY_KEY_AFTER).await;
                }
            }
        }
    }

    async fn try_to_prepare_recording(&self, secret: &KeySecret) -> Result<Recording> {
        let KeySecret { namespace, name } = secret;
        let key = secret.load(&self.cluster).await;
        let key = key.with_context(|| format!("cannot use the Secret {namespace}/{name}"))?;
        let mut shared_versions = Vec::new();
        for kind in SourceKind::ALL {
            if self.shares_versions_with_pods(kind).await? {
                shared_versions.push(kind);
            }
        }
        Ok(Recording {
            key: Arc::new(key),
            shared_versions,
        })
    }

    /// That is a fact about the cluster, so any namespace that may be read tells it.
    async fn shares_versions_with_pods(&self, kind: SourceKind) -> Result<bool> {
        let mut answer = Ok(false);
        for namespace in self.scopes() {
            answer = versions::are_shared(&self.cluster, namespace, kind, 0).await;
            if answer.is_ok() {
                break;
            }
        }
        Ok(answer?)
    }
}

fn watch_sources(watches: &mut Watches, key: &Arc<FingerprintKey>, tasks: &mut JoinSet<()>) {
    for kind in SourceKind::ALL {
        watches.open(ObjectReader::Sources(kind, key.clone()), tasks);
    }
    watches.open(ObjectReader::Records, tasks);
}
