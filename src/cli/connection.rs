//! kubectl's flags for picking a cluster and a namespace.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::cluster::{Cluster, Session, kubeconfig};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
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

impl ClusterFlags {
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
        let mut config = kubeconfig::find(self.kubeconfig.as_deref(), self.context.clone()).await?;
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
}
