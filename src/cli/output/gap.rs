//! Something that a command should have checked and could not, in a form that every format can print.

use anyhow::Error;

use crate::input::{FileNames, Origin};
use crate::workload::text::printable;

/// The rule under which a format shows a gap.
pub(super) const INCOMPLETE: &str = "incomplete";

pub struct Gap {
    /// Printable text.
    pub(super) message: String,
    /// Where it is, if that is in a file.
    pub(super) origin: Option<Origin>,
}

impl Gap {
    pub fn of(error: &Error) -> Self {
        let in_file = || error.downcast_ref().map(FileNames::start);
        Self {
            message: printable(&format!("{error:#}")).into_owned(),
            origin: error.downcast_ref::<Origin>().cloned().or_else(in_file),
        }
    }
}
