//! What an output format is. Each format's file defines one, and `flags.rs` lists them.

use super::gap::Gap;
use super::printer::Printer;

/// What a command prints, which decides the formats that it offers. Each step adds to the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Records,
    /// Records that pass or fail.
    Results,
    /// Results that can point at a line of a file.
    FileResults,
}

pub struct Format {
    /// The value of `-o`.
    pub name: &'static str,
    pub help: Option<&'static str>,
    /// The least that a command must print to offer this format.
    pub needs: Content,
    pub printer: fn() -> Box<dyn Printer>,
}

impl Format {
    /// Runs a command with a printer of this format, and lets the printer finish however the command ends.
    pub fn print_with<T>(
        &self,
        command: impl FnOnce(&mut dyn Printer) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut printer = (self.printer)();
        let outcome = command(&mut *printer);
        if let Err(error) = &outcome {
            printer.gap(&Gap::of(error))?;
        }
        printer.finish()?;
        outcome
    }
}
