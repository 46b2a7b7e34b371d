//! `rollout-guard monitor`

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use super::daemon::Daemon;
use super::settings::ConfigFile;
use super::standing::{Standing, namespace_and_name};
use crate::monitor::{KeySecret, Monitor};

/// Answer the questions of `scan` and `stale` all the time, as metrics and Events
///
/// It never writes to a workload, a pod, or a Secret or ConfigMap that a pod reads. The chart runs it.
#[derive(Args)]
pub struct MonitorArgs {
    #[command(flatten)]
    standing: Standing,

    /// Also watch Secrets and ConfigMaps, find stale pods, and keep a SourceRecord of each source that a pod reads
    #[arg(long)]
    record_sources: bool,

    /// Also watch Namespaces and Rotations, and keep the records as the restarter needs them
    #[arg(long, requires = "record_sources")]
    serve_restarter: bool,

    /// The Secret with the key of the records' fingerprints. It is made if there is none
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = namespace_and_name)]
    #[arg(default_value = "rollout-guard/rollout-guard-monitor")]
    key_secret: (String, String),

    #[command(flatten)]
    config: ConfigFile,

    #[command(flatten)]
    daemon: Daemon,
}

impl MonitorArgs {
    pub fn run(self) -> ExitCode {
        self.daemon
            .start(async |_| self.watch_until_stopped().await)
    }

    async fn watch_until_stopped(self) -> Result<()> {
        let (namespace, name) = self.key_secret;
        let monitor = Monitor {
            namespaces: self.standing.namespaces()?,
            policy: self.config.policy()?,
            cluster: self.standing.cluster().await?,
            key_secret: self.record_sources.then_some(KeySecret { namespace, name }),
            serves_restarter: self.serve_restarter,
            board: Arc::default(),
        };
        self.standing
            .serve(monitor.board.clone(), monitor.run())
            .await
    }
}
