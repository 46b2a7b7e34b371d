//! Tells whether a value has changed, without keeping the value.
//!
//! A plain hash of a password can be guessed offline. An HMAC cannot, without its key.

use std::collections::BTreeMap;

use aws_lc_rs::hmac;
use jiff::Timestamp;
use serde::Deserialize;

use super::metadata::SourceMetadata;
use super::source::Source;
use crate::workload::json::Text;
use crate::workload::object::Object;
use crate::workload::text::hex;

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
    pub fingerprints: BTreeMap<String, String>,
    pub key_id: String,
    /// When it arrived, and so no earlier than its write.
    pub seen: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Content<'a> {
    data: Option<BTreeMap<String, Text<'a>>>,
    binary_data: Option<BTreeMap<String, Text<'a>>>,
    immutable: Option<bool>,
}

impl FingerprintKey {
    pub const BYTES: usize = 32;

    pub fn new(secret: &[u8; Self::BYTES]) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
        let id = sign(&key, &["key id"]);
        Self { key, id }
    }

    /// None if the source cannot be read. The parser's words are left out, since they can quote a value.
    pub fn read(&self, source: Source, json: &str, seen: Timestamp) -> Option<SourceVersion> {
        let object = Object::parse(json).ok()?;
        let content: Content = serde_json::from_str(json).ok()?;
        let name = source.kubectl_name();
        let mut fingerprints = BTreeMap::new();
        for (field, values) in [("data", content.data), ("binaryData", content.binary_data)] {
            for (key, value) in values.unwrap_or_default() {
                let fingerprint =
                    sign(&self.key, &[object.namespace(), &name, field, &key, &value]);
                fingerprints.insert(key, fingerprint);
            }
        }
        Some(SourceVersion {
            source,
            metadata: SourceMetadata::of(&object).ok()?,
            is_immutable: content.immutable == Some(true),
            fingerprints,
            key_id: self.id.clone(),
            seen,
        })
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
                Timestamp::UNIX_EPOCH,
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
