//! The Secrets and ConfigMaps that a pod reads, which are called its sources, and what their metadata tells.

mod metadata;
mod reloads;
mod source;

pub use metadata::{SourceMetadata, Writer};
pub use reloads::{RELOADS, Reloads};
pub use source::{Source, SourceKind, SourceRead, Via};
