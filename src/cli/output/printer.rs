//! What an output format has to do.

use anyhow::{Error, Result};

use super::entry::Entry;

pub trait Printer {
    fn result(&mut self, entry: &Entry) -> Result<()>;

    /// A closing line for people, such as how many workloads were scanned. There may be several.
    fn summary(&mut self, _text: &str) -> Result<()> {
        Ok(())
    }

    /// Called once at the end, with the error of a command that could not do all of its job.
    fn finish(&mut self, _failure: Option<&Error>) -> Result<()> {
        Ok(())
    }
}
