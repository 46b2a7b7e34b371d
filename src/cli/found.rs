//! What a command has found, which decides its exit code.

use anyhow::{Error, Result, bail};

use super::output::{Gap, Printer, remark};

/// The exit codes 0 and 1. A command that could not do its job returns an error instead, which is 2.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Found {
    AllWell,
    Problem,
}

impl Found {
    pub fn problem_if(found: bool) -> Self {
        if found { Self::Problem } else { Self::AllWell }
    }

    /// Ends a command that has printed its results, and names each object or file that it could not read.
    ///
    /// A problem stays a problem. All is well only if nothing was left unread.
    pub fn despite(self, mut unread: Vec<Error>) -> Result<Self> {
        if self.fails_with_the_only(&unread) {
            return Err(unread.remove(0));
        }
        for error in &unread {
            remark(&format!("rollout-guard: {error:#}"));
        }
        if self == Self::AllWell && !unread.is_empty() {
            bail!(
                "the result is incomplete: {} objects or files could not be read",
                unread.len()
            );
        }
        Ok(self)
    }

    /// The same, and the printer shows each gap beside the results.
    pub fn despite_in(self, unread: Vec<Error>, printer: &mut dyn Printer) -> Result<Self> {
        // The printer gets the command's own error in any case.
        if !self.fails_with_the_only(&unread) {
            for error in &unread {
                printer.gap(&Gap::of(error))?;
            }
        }
        self.despite(unread)
    }

    fn fails_with_the_only(self, unread: &[Error]) -> bool {
        self == Self::AllWell && unread.len() == 1
    }
}
