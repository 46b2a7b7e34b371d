//! `rollout-guard restarter`

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use jiff::SignedDuration;

use super::daemon::Daemon;
use super::durations::duration;
use super::settings::ConfigFile;
use super::standing::{Standing, namespace_and_name};
use crate::cluster::HeldLease;
use crate::history::rotation::RestarterSettings;
use crate::restarter::Restarter;
use crate::workload::opt_in::RestarterMode;

/// Do what `restart SOURCE` does, by itself, for the workloads that ask for it
///
/// It learns of changes from a monitor with --serve-restarter, and never reads a Secret or ConfigMap. The chart runs it.
#[derive(Args)]
pub struct RestarterArgs {
    #[command(flatten)]
    standing: Standing,

    /// auto, manual or disabled. A namespace's label rollout-guard.dev/restarter overrides it
    #[arg(long, value_parser = RestarterMode::parse, default_value = "auto")]
    mode: RestarterMode,

    /// How long a source must have kept its value
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30s")]
    quiet_period: SignedDuration,

    /// How many namespaces may have a restart under way at once
    #[arg(long, value_name = "N", default_value = "5")]
    parallel: NonZeroUsize,

    /// Evict the pods of workloads that allow it, where a marker does not work
    #[arg(long)]
    may_evict: bool,

    /// Let Reloader's annotations opt a workload in too
    #[arg(long)]
    reloader_annotations: bool,

    /// Only the replica that holds this Lease acts
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = namespace_and_name)]
    #[arg(default_value = "rollout-guard/rollout-guard-restarter")]
    lease: (String, String),

    #[command(flatten)]
    config: ConfigFile,

    #[command(flatten)]
    daemon: Daemon,
}

impl RestarterArgs {
    pub fn run(self) -> ExitCode {
        self.daemon.start(async |_| self.work_until_stopped().await)
    }

    async fn work_until_stopped(self) -> Result<()> {
        let (namespace, name) = &self.lease;
        let restarter = Restarter {
            namespaces: self.standing.namespaces()?,
            markers: Arc::new(self.config.policy()?.markers),
            cluster: self.standing.cluster().await?,
            settings: RestarterSettings {
                mode: self.mode,
                quiet_period: self.quiet_period,
                may_evict: self.may_evict,
                reads_reloader: self.reloader_annotations,
            },
            parallel: self.parallel,
            leadership: HeldLease::new(namespace, name, None),
            board: Arc::default(),
        };
        let outcome = self
            .standing
            .serve(restarter.board.clone(), restarter.run())
            .await;
        restarter.step_down().await;
        outcome
    }
}
