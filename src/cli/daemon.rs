//! What the commands that keep running share: a log, and a port.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use tokio::net::TcpListener;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::output;
use crate::engine::Report;
use crate::report::Spool;
use crate::server;

/// The last step of a stop.
const FLUSH_LOG: Duration = Duration::from_secs(1);

#[derive(Args, Clone, Copy)]
pub struct Daemon {
    /// error, warn, info or debug
    #[arg(
        long,
        env = "ROLLOUT_GUARD_LOG_LEVEL",
        value_name = "LEVEL",
        default_value = "info"
    )]
    log_level: LevelFilter,
}

impl Daemon {
    /// Starts the log and a runtime, and does the work until it ends.
    pub fn start(self, work: impl AsyncFnOnce(Spool) -> Result<()>) -> ExitCode {
        output::TEXT.run(|_| {
            let log = start_log(self.log_level);
            let runtime = server::runtime()?;
            let outcome = runtime.block_on(work(log.clone()));
            runtime.shutdown_background();
            log.flush_within(FLUSH_LOG);
            outcome.map(|()| Report::default())
        })
    }
}

#[derive(Args)]
pub struct AdminPort {
    /// Where to serve /healthz, /readyz and /metrics, over HTTP. `:PORT` is every interface
    #[arg(
        long,
        env = "ROLLOUT_GUARD_ADMIN_LISTEN",
        value_name = "ADDRESS",
        default_value = "127.0.0.1:9080"
    )]
    admin_listen: String,
}

impl AdminPort {
    pub async fn bind(&self) -> Result<TcpListener> {
        bind(&self.admin_listen).await
    }
}

/// Sends the log to standard error, through a spool so that a blocked pipe holds up no work.
fn start_log(level: LevelFilter) -> Spool {
    let log = Spool::start(std::io::stderr(), Default::default());
    let writer = log.clone();
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_writer(move || writer.clone());
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("rollout_guard", level))
        .init();
    log
}

pub async fn bind(address: &str) -> Result<TcpListener> {
    let bound = match address.strip_prefix(':').and_then(|port| port.parse().ok()) {
        // `:8443` is every interface, as in Go: dual-stack where the machine has IPv6, else IPv4.
        Some(port) => {
            let every_interface = [
                SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)),
                SocketAddr::from((Ipv4Addr::UNSPECIFIED, port)),
            ];
            TcpListener::bind(&every_interface[..]).await
        }
        None => TcpListener::bind(address).await,
    };
    bound.with_context(|| format!("cannot listen on {address}"))
}
