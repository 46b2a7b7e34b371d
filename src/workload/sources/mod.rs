//! The Secrets and ConfigMaps that a pod reads, which are called its sources, and when each was last written.

mod keys;
mod last_write;
mod source;

pub use keys::keys_in_managed_fields;
pub use last_write::LastWrite;
pub use source::{Source, SourceKind, SourceRead, Via};
