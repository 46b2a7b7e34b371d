//! Decides which record of a source the monitor goes on from, and which write brings the stored one up to date.

use std::sync::Arc;

use foldhash::HashMap;

use crate::engine::watched::{Seal, StoredRecord};
use crate::workload::sources::{Source, SourceRecord};

/// A namespace's records as they should be. The API server may not have them yet.
pub type Records = HashMap<Source, Arc<SourceRecord>>;

pub enum RecordWrite {
    Create(Arc<SourceRecord>),
    /// With the `resourceVersion` of the stored record.
    Replace(Arc<SourceRecord>, String),
    /// The same with a later `lastLook`, if a read shows that the source has not moved.
    Look(Arc<SourceRecord>, String),
    Delete {
        name: String,
    },
}

/// A monitor takes over what another has written, unless it knows of a later version. So two never fight.
///
/// Any other stored record counts only while the monitor has none of its own.
pub(super) fn starting_point(
    own: Option<Arc<SourceRecord>>,
    stored: Option<&StoredRecord>,
) -> Option<Arc<SourceRecord>> {
    let Some((content, seal)) = stored.and_then(|it| Some((it.content.clone()?, it.seal))) else {
        return own;
    };
    let position = |record: &SourceRecord| {
        let version = record.resource_version.parse::<u64>().ok();
        (version, record.deleted.is_some())
    };
    match (own, seal) {
        (None, Seal::Intact | Seal::Missing) => Some(content),
        (Some(own), Seal::Intact) if position(&content) >= position(&own) => Some(content),
        (own, _) => own,
    }
}

pub(super) fn write_for(
    wanted: Option<&Arc<SourceRecord>>,
    stored: Option<&StoredRecord>,
) -> Option<RecordWrite> {
    let (wanted, stored) = match (wanted, stored) {
        (Some(wanted), Some(stored)) => (wanted, stored),
        (None, None) => return None,
        (Some(wanted), None) => return Some(RecordWrite::Create(wanted.clone())),
        (None, Some(stored)) => {
            let name = stored.name.clone();
            return Some(RecordWrite::Delete { name });
        }
    };
    let is_as_good = stored.content.as_ref().is_some_and(|content| {
        (content == wanted && stored.seal != Seal::Broken) || is_of_a_successor(content, wanted)
    });
    (!is_as_good).then(|| RecordWrite::Replace(wanted.clone(), stored.resource_version.clone()))
}

/// A monitor that has made a new key cannot read the old one's records, so the old one gives way.
fn is_of_a_successor(stored: &SourceRecord, own: &SourceRecord) -> bool {
    stored.key_id != own.key_id
        && stored.first_seen > own.first_seen
        && stored.resource_version == own.resource_version
}
