//! `rollout-guard monitor`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::Args;
use futures::StreamExt;

use super::daemon::{AdminPort, Daemon};
use super::settings::ConfigFile;
use crate::cluster::{Cluster, checked, kubeconfig};
use crate::monitor::{self, KeySecret, Monitor};
use crate::server::{self, Listener, Shutdown};

/// Answer the questions of `scan` and `stale` all the time, as metrics and Events
///
/// It never writes to a workload, a pod, or a Secret or ConfigMap that a pod reads. The chart runs it.
#[derive(Args)]
pub struct MonitorArgs {
    #[command(flatten)]
    admin_port: AdminPort,

    /// Watch only these namespaces, separated by commas [default: all]
    #[arg(
        short,
        long,
        alias = "namespace",
        value_name = "NAMES",
        value_delimiter = ','
    )]
    namespaces: Vec<String>,

    /// Also watch Secrets and ConfigMaps, find stale pods, and keep a SourceRecord of each source that a pod reads
    #[arg(long)]
    record_sources: bool,

    /// The Secret with the key of the records' fingerprints. It is made if there is none
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = key_secret)]
    #[arg(default_value = "rollout-guard/rollout-guard-monitor")]
    key_secret: KeySecret,

    #[command(flatten)]
    config: ConfigFile,

    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's account]
    #[arg(long, env = "ROLLOUT_GUARD_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    #[command(flatten)]
    daemon: Daemon,
}

fn key_secret(text: &str) -> Result<KeySecret> {
    let (namespace, name) = text
        .split_once('/')
        .ok_or(anyhow!("expected NAMESPACE/NAME"))?;
    Ok(KeySecret {
        namespace: checked(namespace)?.to_owned(),
        name: checked(name)?.to_owned(),
    })
}

impl MonitorArgs {
    pub fn run(self) -> ExitCode {
        self.daemon
            .start(async |_| self.watch_until_stopped().await)
    }

    async fn watch_until_stopped(mut self) -> Result<()> {
        let mut signals = server::stop_signals()?;
        for namespace in &self.namespaces {
            checked(namespace)?;
        }
        self.namespaces.sort();
        self.namespaces.dedup();
        let monitor = Monitor {
            policy: self.config.policy()?,
            cluster: Cluster::new(
                kubeconfig::find(self.kubeconfig.as_deref(), self.context).await?,
            )?,
            namespaces: self.namespaces,
            key_secret: self.record_sources.then_some(self.key_secret),
            board: Arc::default(),
        };
        let socket = self.admin_port.bind().await?;
        tracing::info!("monitoring, admin on http://{}", socket.local_addr()?);
        let routes = monitor::router(monitor.board.clone());
        let admin = tokio::spawn(Listener::http(socket).serve(routes, Shutdown::default()));
        tokio::select! {
            _ = signals.next() => Ok(()),
            error = monitor.run() => Err(error),
            ended = admin => Err(anyhow!("the admin port has closed: {ended:?}")),
        }
    }
}
