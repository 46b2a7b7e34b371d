//! The command line. One file per command: flags in, a report out.

mod check;
mod connection;
mod daemon;
mod diff;
mod doctor;
mod durations;
mod events;
mod interruption;
mod monitor;
mod output;
mod proof;
mod restart;
mod restarter;
mod scan;
mod selection;
mod serve;
mod settings;
mod stale;
mod standing;
mod wait;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::engine::Report;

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
    Serve(serve::ServeArgs),
    Monitor(monitor::MonitorArgs),
    Restarter(restarter::RestarterArgs),
    Scan(scan::ScanArgs),
    Wait(wait::WaitArgs),
    Stale(stale::StaleArgs),
    Restart(restart::RestartArgs),
    Diff(diff::DiffArgs),
    Events(events::EventsArgs),
    Doctor(doctor::DoctorArgs),
    Check(check::CheckArgs),
    /// Print a completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

pub fn run() -> ExitCode {
    let mut command = Cli::command();
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if is_kubectl_plugin(&arguments) {
        command = command.bin_name("kubectl rollout-guard");
    }
    // `kubectl diff` puts its two folders before the words of KUBECTL_EXTERNAL_DIFF.
    if let [_program, live, merged, word, ..] = &mut arguments[..]
        && word == "diff"
        && command.find_subcommand(&*live).is_none()
    {
        [*live, *merged, *word] = [word.clone(), live.clone(), merged.clone()];
    }
    let cli = Cli::from_arg_matches(&command.get_matches_from(arguments))
        .unwrap_or_else(|error| error.exit());
    match cli.command {
        Command::Serve(serve) => serve.run(),
        Command::Monitor(monitor) => monitor.run(),
        Command::Restarter(restarter) => restarter.run(),
        Command::Scan(scan) => scan.run(),
        Command::Wait(wait) => wait.run(),
        Command::Stale(stale) => stale.run(),
        Command::Restart(restart) => restart.run(),
        Command::Diff(diff) => diff.run(),
        Command::Events(events) => events.run(),
        Command::Doctor(doctor) => doctor.run(),
        Command::Check(check) => check.run(),
        Command::Completions { shell } => completions(shell),
    }
}

fn is_kubectl_plugin(arguments: &[OsString]) -> bool {
    let program = arguments
        .first()
        .and_then(|program| Path::new(program).file_stem());
    program.is_some_and(|name| name == "kubectl-rollout_guard")
}

fn completions(shell: clap_complete::Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "rollout-guard", &mut script);
    output::TEXT.run(|_| {
        output::print(String::from_utf8_lossy(&script).trim_end())?;
        Ok(Report::default())
    })
}

#[cfg(test)]
mod tests {
    use clap::{Arg, CommandFactory};

    use super::Cli;

    const TITLE: &str = "Command reference\n\n\
        The flags that [pick a cluster](cli.md#clusters) or [an output format](cli.md#output-formats) are left out here.";

    fn hide_if_shared(flag: Arg) -> Arg {
        let shared =
            flag.get_help_heading() == Some("Cluster") || flag.get_long() == Some("output");
        if shared { flag.hide(true) } else { flag }
    }

    /// `UPDATE_DOCS=1 cargo test` rewrites the page.
    #[test]
    fn the_command_reference_is_generated_from_the_code() {
        let options = clap_markdown::MarkdownOptions::new()
            .title(TITLE.to_owned())
            .show_table_of_contents(false)
            .show_footer(false);
        let command = Cli::command().mut_subcommands(|it| it.mut_args(hide_if_shared));
        let page = clap_markdown::help_markdown_command_custom(&command, &options)
            .trim_end()
            .to_owned()
            + "\n";
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == page,
            "docs/commands.md is stale: run UPDATE_DOCS=1 cargo test"
        );
    }
}
