//! A `SourceRecord`: when each key of a source last changed, as the monitor has seen it.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::metadata::SourceMetadata;
use super::source::Source;
use crate::workload::api_kind::ApiKind;
use crate::workload::object::Object;
use crate::workload::text::hex;

pub const SOURCE_RECORD: ApiKind = ApiKind {
    group: "rollout-guard.dev",
    version: "v1alpha1",
    name: "SourceRecord",
};

const LONGEST_NAME: usize = 253;

/// The record's `spec`. This is a stored format: fields may be added, never changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceRecord {
    pub source: Source,
    pub uid: String,
    pub resource_version: String,
    /// The key of the fingerprints.
    pub key_id: String,
    pub first_seen: Timestamp,
    /// When the monitor first saw this `resourceVersion`.
    pub last_seen: Timestamp,
    #[serde(default)]
    pub keys: BTreeMap<String, KeyRecord>,
    /// The estimate of when a key may have been removed before the record began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_removal: Option<Timestamp>,
    /// Set while the source does not exist: when the monitor saw that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub absence: Option<Absence>,
    /// Set while no pod names the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unneeded_since: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KeyRecord {
    /// None for a key that was removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// When it was last added, changed or removed. None if the metadata could not tell at first sight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<Timestamp>,
    pub basis: TimeBasis,
}

/// Where a key's time comes from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TimeBasis {
    /// At first sight the key had not been written since the source's creation.
    Created,
    /// At first sight the metadata gave this time.
    Estimated,
    /// The monitor saw the change at this time.
    Observed,
}

/// A span that covers each time when the source had been deleted and not yet created again.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Absence {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl SourceRecord {
    /// `secret.db`. A name that is too long ends in a hash of itself.
    pub fn name_for(source: &Source) -> String {
        let name = source.kubectl_name().replace('/', ".");
        if name.len() <= LONGEST_NAME {
            return name;
        }
        let hash = hex(digest(&SHA256, name.as_bytes()).as_ref());
        let start = &name[..name.floor_char_boundary(LONGEST_NAME - hash.len())];
        format!("{start}{hash}")
    }

    /// None for one that is damaged, or is not under its source's name.
    pub fn read(object: &Object) -> Option<Self> {
        let record: Self = object.spec?.parse().ok()?;
        (Self::name_for(&record.source) == object.name()).then_some(record)
    }

    /// `replaces` is the `resourceVersion` of the record that is stored.
    pub fn to_object(&self, replaces: Option<&str>) -> Value {
        json!({
            "apiVersion": SOURCE_RECORD.api_version(),
            "kind": SOURCE_RECORD.name,
            "metadata": {"name": Self::name_for(&self.source), "resourceVersion": replaces},
            "spec": self,
        })
    }

    /// Whether it is about the source as that is now. None stands for a source that does not exist.
    pub fn is_current(&self, source: Option<&SourceMetadata>) -> bool {
        match source {
            Some(source) => {
                self.deleted.is_none()
                    && self.uid == source.uid
                    && self.resource_version == source.resource_version
            }
            None => self.deleted.is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_names_of_sources_get_records_of_their_own() {
        let [one, other] = ["a", "b"].map(|last| {
            let source = format!("configmap/{}{last}", "x".repeat(252));
            SourceRecord::name_for(&source.parse().unwrap())
        });
        assert_eq!(one.len(), 253);
        assert_ne!(one, other);
    }
}
