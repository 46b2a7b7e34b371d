//! kubectl's flags for picking a cluster and a namespace.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::input;
use crate::cluster::{Cluster, Session};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The user or service account to act as
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// A group to act as. Repeat it for several
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
    /// The namespace [default: the context's]
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
}

/// Of several files, the first to set something wins.
pub async fn config_from(paths: &[PathBuf], context: Option<String>) -> Result<Config> {
    let options = KubeConfigOptions {
        context,
        ..KubeConfigOptions::default()
    };
    let load = async {
        let merged = paths
            .iter()
            .try_fold(Kubeconfig::default(), |merged, path| {
                merged.merge(Kubeconfig::read_from(path)?)
            })?;
        Config::from_custom_kubeconfig(merged, &options).await
    };
    load.await
        .map_err(|error| unusable(&format!("the kubeconfig {}", input::names(paths)), &error))
}

/// A parser's message goes on to quote the file, which holds credentials.
fn unusable(what: &str, error: &dyn std::error::Error) -> anyhow::Error {
    anyhow!(
        "cannot use {what}: {}",
        error.to_string().lines().next().unwrap_or_default()
    )
}

impl Connection {
    /// The namespace of `-n`, unless `-A` overrides it.
    pub fn given_namespace(&self) -> Option<&str> {
        if self.all_namespaces {
            return None;
        }
        self.namespace.as_deref()
    }

    /// Connects, and does the work.
    pub fn with<T>(&self, work: impl AsyncFnOnce(Session) -> Result<T>) -> Result<T> {
        // The work runs on this thread. The worker receives a list's next page meanwhile.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let outcome = runtime.block_on(async { work(self.connect().await?).await });
        // A name lookup that hangs must not keep the command past its timeout.
        runtime.shutdown_background();
        outcome
    }

    async fn connect(&self) -> Result<Session> {
        let mut config = self.config().await?;
        if self.as_user.is_some() {
            config.auth_info.impersonate = self.as_user.clone();
        }
        if !self.as_groups.is_empty() {
            config.auth_info.impersonate_groups = Some(self.as_groups.clone());
        }
        let namespace = self.namespace.as_ref().unwrap_or(&config.default_namespace);
        Ok(Session {
            namespace: namespace.clone(),
            cluster: Cluster::new(config)?,
            all_namespaces: self.all_namespaces,
        })
    }

    async fn config(&self) -> Result<Config> {
        let variable = std::env::var_os("KUBECONFIG").unwrap_or_default();
        let mut paths: Vec<_> = match &self.kubeconfig {
            Some(path) => vec![path.clone()],
            None => std::env::split_paths(&variable)
                .filter(|path| path != "")
                .collect(),
        };
        // kubectl passes over a missing file in the list.
        if paths.iter().any(|path| path.exists()) {
            paths.retain(|path| path.exists());
        }
        if !paths.is_empty() {
            return config_from(&paths, self.context.clone()).await;
        }
        // A kubeconfig with a mistake, or a context that the user named, is never swapped for the pod's own cluster.
        let default = std::env::home_dir()
            .unwrap_or_default()
            .join(".kube/config");
        let is_absent = default
            .symlink_metadata()
            .is_err_and(|error| error.kind() == ErrorKind::NotFound);
        if is_absent
            && self.context.is_none()
            && let Ok(config) = Config::incluster()
        {
            return Ok(config);
        }
        config_from(&[default], self.context.clone()).await
    }
}
