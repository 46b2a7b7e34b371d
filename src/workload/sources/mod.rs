//! The Secrets and ConfigMaps that a pod reads, which are called its sources: what their metadata tells, and what the
//! monitor records of them.

mod fingerprint;
mod metadata;
mod record;
mod reloads;
mod source;

pub use fingerprint::{FingerprintKey, SourceVersion};
pub use metadata::{SourceMetadata, Writer};
pub use record::{Absence, KeyRecord, SOURCE_RECORD, SourceRecord, TimeBasis};
pub use reloads::{RELOADS, Reloads};
pub use source::{Source, SourceKind, SourceRead, Via};
