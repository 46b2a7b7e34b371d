//! What the commands that keep running share: a log, and a port.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::report::Spool;

/// The last step of a stop.
pub const FLUSH_LOG: Duration = Duration::from_secs(1);

/// Sends the log to standard error, through a spool so that a blocked pipe holds up no work.
pub fn start_log(level: LevelFilter) -> Spool {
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
