//! The `rollout-guard` command. Its interface is the command line: see the README.

mod admission;
mod apply;
mod cli;
mod cluster;
mod engine;
mod history;
mod input;
mod monitor;
mod policy;
mod report;
mod restarter;
mod server;
mod tls;
#[cfg(feature = "workbench")]
#[doc(hidden)]
pub mod workbench;
mod workload;

/// Runs the command that the process's arguments name.
pub fn run() -> std::process::ExitCode {
    #[cfg(feature = "workbench")]
    if let Some(outcome) = workbench::serve_bare_if_asked() {
        return outcome;
    }
    cli::run()
}
