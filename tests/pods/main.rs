//! Tests on pods that really run, each with a cluster of its own. `scripts/pod-tests` runs them.
//!
//! The truth here is what the processes hold and how many pods are ready, never what a command says.

#![cfg(target_os = "linux")]

#[path = "../harness/mod.rs"]
mod harness;

mod app;
mod chart;
mod extra_pods;
mod hazards;
mod history;
mod monitor;
mod monitored;
mod proving;
mod races;
mod real_cluster;
mod restarter;
mod resuming;
mod rotation;
mod stale;
mod start_page;
