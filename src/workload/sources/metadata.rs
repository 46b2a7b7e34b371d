//! Who wrote which keys of a source, and when. The API has no such field, so this comes from `managedFields`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::workload::managed_fields::ManagedFieldsEntry;
use crate::workload::object::{LAST_APPLIED, Object};
use crate::workload::unreadable::Unreadable;

const DATA_FIELDS: [&str; 2] = ["f:data", "f:binaryData"];
const STRING_DATA: &str = "f:stringData";

#[derive(Debug, Clone)]
pub struct SourceMetadata {
    pub uid: String,
    pub resource_version: String,
    pub created: Option<Timestamp>,
    /// Its `resourceVersion` as a number.
    pub version: Option<u64>,
    /// Metadata shows that `immutable` is set, but not its value.
    pub sets_immutable: bool,
    /// Empty when `managedFields` have been cleared.
    pub writers: Vec<Writer>,
}

/// One entry of `managedFields`. A record stores it, so fields may be added, never changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Writer {
    pub manager: String,
    /// When it last set any of its fields. None if all that it has done is an apply that changed nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    pub owns_data: bool,
    pub owns_labels_or_annotations: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    data_keys: Vec<String>,
    /// These stay when someone else deletes the key from `data`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    string_data_keys: Vec<String>,
}

impl SourceMetadata {
    pub fn of(source: &Object) -> Result<Self, Unreadable> {
        let entries = source.managed_fields()?;
        Ok(Self {
            uid: source.uid().to_owned(),
            resource_version: source.resource_version().to_owned(),
            created: source.created()?,
            version: source.version_number(),
            sets_immutable: entries.iter().any(|entry| owns(entry, "f:immutable")),
            writers: entries.iter().map(Writer::of).collect::<Result<_, _>>()?,
        })
    }

    /// The latest time in it. The last write was no earlier.
    pub fn newest_time(&self) -> Option<Timestamp> {
        let times = self.writers.iter().map(|writer| writer.time);
        times.chain([self.created]).flatten().max()
    }

    /// Keys that the source is sure to have. It may have more, since a key need not have an owner.
    pub fn certain_keys(&self) -> BTreeSet<String> {
        let keys = self.writers.iter().flat_map(|writer| &writer.data_keys);
        keys.cloned().collect()
    }
}

impl Writer {
    fn of(entry: &ManagedFieldsEntry) -> Result<Self, Unreadable> {
        let mut data_keys = Vec::new();
        for field in DATA_FIELDS {
            data_keys.extend(names_under(entry, &[field])?);
        }
        // `kubectl apply` keeps a copy of the manifest there, which is never all that it changes.
        let mut annotations = names_under(entry, &["f:metadata", "f:annotations"])?;
        annotations.retain(|name| name != LAST_APPLIED);
        let labels = names_under(entry, &["f:metadata", "f:labels"])?;
        Ok(Self {
            manager: entry.manager().to_owned(),
            time: entry.parsed_time(),
            owns_data: owns(entry, STRING_DATA) || DATA_FIELDS.iter().any(|it| owns(entry, it)),
            owns_labels_or_annotations: !labels.is_empty() || !annotations.is_empty(),
            data_keys,
            string_data_keys: names_under(entry, &[STRING_DATA])?,
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.data_keys.iter().chain(&self.string_data_keys)
    }

    pub fn owns_key(&self, key: &str) -> bool {
        self.keys().any(|owned| owned == key)
    }
}

fn owns(entry: &ManagedFieldsEntry, field: &str) -> bool {
    entry.fields_at(&[field]).is_some()
}

fn names_under(entry: &ManagedFieldsEntry, path: &[&str]) -> Result<Vec<String>, Unreadable> {
    let mut names = Vec::new();
    if let Some(owned) = entry.fields_at(path) {
        owned
            .for_each_member(|name, _| names.extend(name.strip_prefix("f:").map(str::to_owned)))?;
    }
    Ok(names)
}
