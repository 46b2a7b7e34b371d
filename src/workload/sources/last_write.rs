//! When a Secret or ConfigMap was last written. The API has no such field, so this is an estimate from `managedFields`.

use jiff::Timestamp;

use crate::workload::managed_fields::ManagedFieldsEntry;
use crate::workload::object::Object;
use crate::workload::unreadable::Unreadable;

const DATA_FIELDS: [&str; 3] = ["f:data", "f:binaryData", "f:stringData"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LastWrite {
    /// None when `managedFields` have been cleared, or a writer of the data has no time in them.
    pub time: Option<Timestamp>,
    pub created: Option<Timestamp>,
    /// Metadata shows that `immutable` is set, but not its value.
    pub sets_immutable: bool,
}

impl LastWrite {
    pub fn of(source: &Object) -> Result<Self, Unreadable> {
        let entries = source.managed_fields()?;
        let created = source.created()?;
        Ok(Self {
            time: newest_write(&entries, created),
            created,
            sets_immutable: entries.iter().any(|entry| owns(entry, "f:immutable")),
        })
    }
}

fn owns(entry: &ManagedFieldsEntry, field: &str) -> bool {
    entry.fields_at(&[field]).is_some()
}

fn newest_write(entries: &[ManagedFieldsEntry], created: Option<Timestamp>) -> Option<Timestamp> {
    if entries.is_empty() {
        return None;
    }
    // An object that was restored from a backup keeps entries that are older than itself.
    let mut newest = created?;
    for entry in entries {
        if DATA_FIELDS.iter().any(|field| owns(entry, field)) {
            newest = newest.max(entry.time.as_deref()?.parse().ok()?);
        }
    }
    Some(newest)
}
