//! Everything that a command prints. Text from a file or a cluster is made printable here.

mod entry;
pub mod finding_tables;
mod flags;
mod format;
mod gap;
mod github;
mod json;
mod junit;
mod live;
mod printer;
mod progress;
mod sarif;
mod streams;
mod table;
mod text;

pub use entry::{Entry, Tone};
pub use flags::{FileOutput, Output, ResultOutput};
pub use format::Format;
pub use live::LiveOutput;
pub use printer::Printer;
pub use streams::{print, reader_left, remark};
pub use text::FORMAT as TEXT;
