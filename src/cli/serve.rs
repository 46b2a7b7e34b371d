//! `rollout-guard serve`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use futures::FutureExt;
use futures::future::BoxFuture;
use kube::{Client, Config};

use super::daemon::{AdminPort, Daemon, bind};
use super::settings::Settings;
use crate::cluster::{connect, kubeconfig};
use crate::policy::{Mode, choose};
use crate::report::Spool;
use crate::server::{self, Server};
use crate::tls::{CertDir, SecretKeeper, ServedCertificate};

/// Run the webhook
///
/// Findings go to standard output as JSON lines, and logs to standard error.
#[derive(Args)]
pub struct ServeArgs {
    /// Where to answer reviews, over HTTPS. `:PORT` is every interface
    #[arg(
        long,
        env = "ROLLOUT_GUARD_LISTEN",
        value_name = "ADDRESS",
        default_value = "127.0.0.1:8443"
    )]
    listen: String,

    #[command(flatten)]
    admin_port: AdminPort,

    /// audit, warn, enforce or repair. Overrides the file, and a mode in the path overrides both [default: audit]
    #[arg(long, env = "ROLLOUT_GUARD_MODE", value_parser = |word: &str| choose::<Mode>("mode", word))]
    mode: Option<Mode>,

    #[command(flatten)]
    settings: Settings,

    /// Holds tls.crt and tls.key, which are reloaded when they change. With neither, a pair for localhost is made
    #[arg(
        long,
        env = "ROLLOUT_GUARD_CERT_DIR",
        value_name = "DIR",
        default_value = "certs"
    )]
    cert_dir: PathBuf,

    /// Manage certificates in this Secret, which the replicas share, in place of --cert-dir
    #[arg(long, env = "ROLLOUT_GUARD_CERT_SECRET", value_name = "NAME")]
    #[arg(requires_all = ["webhook_config", "service", "namespace"])]
    cert_secret: Option<String>,

    /// The validating and mutating webhook configurations whose caBundle to keep
    #[arg(
        long,
        env = "ROLLOUT_GUARD_WEBHOOK_CONFIG",
        value_name = "NAME",
        requires = "cert_secret"
    )]
    webhook_config: Option<String>,

    /// The Service that the certificate is for
    #[arg(
        long,
        env = "ROLLOUT_GUARD_SERVICE",
        value_name = "NAME",
        requires = "cert_secret"
    )]
    service: Option<String>,

    /// The namespace of that Secret and Service
    #[arg(
        long,
        env = "ROLLOUT_GUARD_NAMESPACE",
        value_name = "NAME",
        requires = "cert_secret"
    )]
    namespace: Option<String>,

    /// Accept only callers with a certificate from this CA
    #[arg(long, env = "ROLLOUT_GUARD_CLIENT_CA", value_name = "FILE")]
    client_ca: Option<PathBuf>,

    /// The cluster that Events go to. Without it they go to the pod's own, and outside a pod nowhere
    #[arg(long, env = "ROLLOUT_GUARD_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    #[command(flatten)]
    daemon: Daemon,
}

impl ServeArgs {
    pub fn run(self) -> ExitCode {
        self.daemon.start(async |log| self.serve(log).await)
    }

    async fn serve(self, log: Spool) -> Result<()> {
        let signals = server::stop_signals()?;
        let mut policy = self.settings.policy()?;
        if let Some(mode) = self.mode {
            policy.mode = mode;
        }
        let client = self.client().await?;
        let certificate = Arc::new(ServedCertificate::default());
        let tls = certificate.server_config(self.client_ca.as_deref())?;
        let webhook_socket = bind(&self.listen).await?;
        let admin_socket = self.admin_port.bind().await?;
        let certificate_keeper = self.certificate_keeper(client.clone(), certificate.clone())?;

        if client.is_none() {
            tracing::info!("writing no Events: this is no pod, and there is no --kubeconfig");
        }
        let webhook_address = webhook_socket.local_addr()?;
        let admin_address = admin_socket.local_addr()?;
        tracing::info!(
            "listening on https://{webhook_address} in {} mode, admin on http://{admin_address}",
            policy.mode
        );
        let server = Server {
            policy,
            webhook_socket,
            admin_socket,
            tls,
            certificate,
            certificate_keeper,
            events_client: client,
            output: Box::new(std::io::stdout()),
            log,
            signals,
        };
        Ok(server.run().await?)
    }

    /// Never the user's current context: a trial must not write to someone's cluster.
    async fn client(&self) -> Result<Option<Client>> {
        let config = match &self.kubeconfig {
            Some(path) => kubeconfig::read(std::slice::from_ref(path), None).await?,
            None if std::env::var_os("KUBERNETES_SERVICE_HOST").is_none() => return Ok(None),
            None => match Config::incluster() {
                Ok(config) => config,
                Err(error) => {
                    tracing::warn!("cannot use the pod's account: {error}");
                    return Ok(None);
                }
            },
        };
        let (client, _address) = connect(config)?;
        Ok(Some(client))
    }

    fn certificate_keeper(
        self,
        client: Option<Client>,
        served: Arc<ServedCertificate>,
    ) -> Result<BoxFuture<'static, ()>> {
        // clap accepts these four flags only together.
        let (Some(secret), Some(webhook_config), Some(service), Some(namespace)) = (
            self.cert_secret,
            self.webhook_config,
            self.service,
            self.namespace,
        ) else {
            return Ok(CertDir::open(self.cert_dir, served)?.run().boxed());
        };
        let client =
            client.context("--cert-secret needs a cluster: run in a pod, or give --kubeconfig")?;
        let keeper = SecretKeeper {
            client,
            namespace,
            secret,
            service,
            webhook_config,
            served,
        };
        Ok(keeper.run().boxed())
    }
}
