//! The command line. One file per command: arguments in, text out.

mod check;
mod input;
mod output;
mod serve;
mod settings;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::policy::text::printable;

/// Catches the write that undoes a rollout restart, and names its writer.
#[derive(Parser)]
#[command(name = "rollout-guard", version, max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 when all is well, 1 when a problem was found, 2 when the command could not do its job."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Serve),
    Check(check::Check),
    /// Print a completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// What a command that did its job has found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Found {
    AllWell,
    Problem,
}

impl Found {
    fn problem_if(found: bool) -> Self {
        if found { Self::Problem } else { Self::AllWell }
    }
}

pub fn run() -> ExitCode {
    let mut command = Cli::command();
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    if program.file_stem().is_some_and(|name| name == "kubectl-rollout_guard") {
        command = command.bin_name("kubectl rollout-guard");
    }
    let cli = Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit());
    let outcome = match cli.command {
        Command::Serve(serve) => serve.run(),
        Command::Check(check) => check.run(),
        Command::Completions { shell } => completions(shell),
    };
    match outcome {
        Ok(Found::AllWell) => ExitCode::SUCCESS,
        Ok(Found::Problem) => ExitCode::from(1),
        Err(error) => {
            _ = writeln!(std::io::stderr(), "rollout-guard: {}", printable(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Found> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "rollout-guard", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Found::AllWell)
}
