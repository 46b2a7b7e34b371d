//! The Secrets and ConfigMaps that a pod reads, which are called its sources, and when each was last written.

mod last_write;
mod source;

pub use last_write::LastWrite;
pub use source::{Source, SourceKind, SourceRead, Via};
