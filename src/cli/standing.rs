//! What the monitor and the restarter share: the namespaces that they watch, their cluster and their admin port.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use clap::Args;
use futures::StreamExt;

use super::daemon::AdminPort;
use crate::cluster::{Cluster, checked, kubeconfig};
use crate::report::{ProcessStatus, admin_router};
use crate::server::{self, Listener, Shutdown};

#[derive(Args)]
pub struct Standing {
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

    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's account]
    #[arg(long, env = "ROLLOUT_GUARD_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

/// A value parser for clap.
pub fn namespace_and_name(text: &str) -> Result<(String, String)> {
    let (namespace, name) = text
        .split_once('/')
        .ok_or(anyhow!("expected NAMESPACE/NAME"))?;
    Ok((checked(namespace)?.to_owned(), checked(name)?.to_owned()))
}

impl Standing {
    pub fn namespaces(&self) -> Result<Vec<String>> {
        let mut namespaces = self.namespaces.clone();
        for namespace in &namespaces {
            checked(namespace)?;
        }
        namespaces.sort();
        namespaces.dedup();
        Ok(namespaces)
    }

    pub async fn cluster(&self) -> Result<Cluster> {
        let config = kubeconfig::find(self.kubeconfig.as_deref(), self.context.clone());
        Ok(Cluster::new(config.await?)?)
    }

    /// Serves the admin port beside the work, until a signal stops both.
    pub async fn serve(
        &self,
        status: Arc<dyn ProcessStatus>,
        work: impl Future<Output = Error>,
    ) -> Result<()> {
        let mut signals = server::stop_signals()?;
        let socket = self.admin_port.bind().await?;
        tracing::info!("admin on http://{}", socket.local_addr()?);
        let routes = admin_router(status);
        let admin = tokio::spawn(Listener::http(socket).serve(routes, Shutdown::default()));
        tokio::select! {
            _ = signals.next() => Ok(()),
            error = work => Err(error),
            ended = admin => Err(anyhow!("the admin port has closed: {ended:?}")),
        }
    }
}
