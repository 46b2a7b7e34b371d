//! What an output format has to do.

use anyhow::Result;

use super::entry::Entry;
use super::gap::Gap;

pub trait Printer {
    fn result(&mut self, entry: &Entry) -> Result<()>;

    /// A closing line for people, such as how many workloads were scanned. There may be several.
    fn summary(&mut self, _text: &str) -> Result<()> {
        Ok(())
    }

    /// Standard error has every gap too, which is enough for people and for JSON.
    fn gap(&mut self, _gap: &Gap) -> Result<()> {
        Ok(())
    }

    /// Called once at the end, however the command has ended.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
