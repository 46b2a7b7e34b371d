//! The keys of a source, as far as its metadata shows them.

use std::collections::BTreeSet;

use crate::workload::object::Object;
use crate::workload::unreadable::Unreadable;

/// Keys that the source is sure to have. It may have more, since a key need not have an owner.
///
/// `f:stringData` does not count: it stays when someone else deletes the key from `data`.
pub fn keys_in_managed_fields(source: &Object) -> Result<BTreeSet<String>, Unreadable> {
    let mut keys = BTreeSet::new();
    for entry in source.managed_fields()? {
        for field in ["f:data", "f:binaryData"] {
            if let Some(owned) = entry.fields_at(&[field]) {
                owned.for_each_member(|key, _| {
                    keys.extend(key.strip_prefix("f:").map(str::to_owned))
                })?;
            }
        }
    }
    Ok(keys)
}
