//! Tells whether a value has changed, without keeping the value.
//!
//! A plain hash of a password can be guessed offline. An HMAC cannot, without its key.

use std::collections::BTreeMap;

use aws_lc_rs::hmac;

use super::content::{SourceContent, SourceData};
use super::metadata::SourceMetadata;
use super::record::{SourceDetails, SourceRecord};
use super::reloader_marks::ReloaderMarks;
use super::source::Source;
use crate::workload::arrival::Arrival;
use crate::workload::object::Object;
use crate::workload::text::{hex, json_line};

const FINGERPRINT_BYTES: usize = 16;

pub struct FingerprintKey {
    key: hmac::Key,
    /// Tells keys apart, and nothing about them.
    id: String,
}

/// One version of a source, with a fingerprint in place of each value.
#[derive(Debug, Clone)]
pub struct SourceVersion {
    pub source: Source,
    pub metadata: SourceMetadata,
    pub is_immutable: bool,
    pub reloader: ReloaderMarks,
    pub fingerprints: BTreeMap<String, String>,
    pub key_id: String,
    pub arrival: Arrival,
    /// The `resourceVersion` that it came right after, if a watch delivered it as a change.
    pub replaces: Option<String>,
}

impl SourceVersion {
    pub fn details(&self) -> SourceDetails {
        SourceDetails {
            created: self.metadata.created,
            immutable: self.is_immutable,
            writers: self.metadata.writers.clone(),
            reloader: self.reloader,
        }
    }

    pub fn content(&self) -> SourceContent {
        SourceContent {
            keys: self.fingerprints.keys().cloned().collect(),
            is_immutable: self.is_immutable,
        }
    }
}

impl FingerprintKey {
    pub const BYTES: usize = 32;

    pub fn new(secret: &[u8; Self::BYTES]) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
        let id = sign(&key, &["key id"]);
        Self { key, id }
    }

    /// None if the source cannot be read.
    pub fn read(&self, source: Source, json: &str, arrival: Arrival) -> Option<SourceVersion> {
        let (object, data) = (Object::parse(json).ok()?, SourceData::parse(json)?);
        let name = source.kubectl_name();
        let mut fingerprints = BTreeMap::new();
        for (field, key, value) in data.entries() {
            let fingerprint = sign(&self.key, &[object.namespace(), &name, field, key, value]);
            fingerprints.insert(key.clone(), fingerprint);
        }
        Some(SourceVersion {
            source,
            metadata: SourceMetadata::of(&object).ok()?,
            is_immutable: data.is_immutable(),
            reloader: ReloaderMarks::of(&object),
            fingerprints,
            key_id: self.id.clone(),
            arrival,
            replaces: None,
        })
    }

    /// Shows that a monitor with this key wrote the record, and that nobody has edited it.
    pub fn seal(&self, record: &SourceRecord) -> String {
        // That time decides no verdict, and someone may set it to have a record deleted sooner.
        let sealed = SourceRecord {
            unneeded_since: None,
            ..record.clone()
        };
        sign(&self.key, &["seal", &json_line(&sealed)])
    }
}

/// Only the last part may hold a zero byte.
fn sign(key: &hmac::Key, parts: &[&str]) -> String {
    let mut context = hmac::Context::with_key(key);
    for part in parts {
        context.update(part.as_bytes());
        context.update(&[0]);
    }
    hex(&context.sign().as_ref()[..FINGERPRINT_BYTES])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;

    fn fingerprint(secret: u8, namespace: &str, source: &str, key: &str, value: &str) -> String {
        let object = json!({"metadata": {"namespace": namespace}, "data": {key: value}});
        let version = FingerprintKey::new(&[secret; 32])
            .read(
                source.parse().unwrap(),
                &object.to_string(),
                Arrival {
                    time: jiff::Timestamp::UNIX_EPOCH,
                    listed: None,
                },
            )
            .unwrap();
        assert!(!format!("{version:?}").contains(value));
        version.fingerprints[key].clone()
    }

    /// Stored records hold such fingerprints. The value is from `openssl dgst -sha256 -mac HMAC`.
    #[test]
    fn the_same_value_keeps_its_fingerprint() {
        assert_eq!(
            fingerprint(1, "shop", "secret/db", "password", "aHVudGVyMg=="),
            "b65c46aedd6bd38a129fc62223292abd"
        );
    }

    #[test]
    fn a_fingerprint_is_bound_to_the_key_the_source_and_the_name() {
        let all = BTreeSet::from([
            fingerprint(1, "shop", "secret/db", "password", "hunter2"),
            fingerprint(2, "shop", "secret/db", "password", "hunter2"),
            fingerprint(1, "bank", "secret/db", "password", "hunter2"),
            fingerprint(1, "shop", "secret/cache", "password", "hunter2"),
            fingerprint(1, "shop", "configmap/db", "password", "hunter2"),
            fingerprint(1, "shop", "secret/db", "token", "hunter2"),
            fingerprint(1, "shop", "secret/db", "password", "hunter3"),
        ]);
        assert_eq!(all.len(), 7);
    }
}
