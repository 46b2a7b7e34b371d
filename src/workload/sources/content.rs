//! A whole Secret or ConfigMap, borrowed from its JSON text.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::workload::json::Text;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct SourceData<'a> {
    data: Option<BTreeMap<String, Text<'a>>>,
    binary_data: Option<BTreeMap<String, Text<'a>>>,
    immutable: Option<bool>,
}

/// What only the whole source tells, without its values.
#[derive(Debug, Clone, Default)]
pub struct SourceContent {
    pub keys: BTreeSet<String>,
    pub is_immutable: bool,
}

impl<'a> SourceData<'a> {
    /// None if it cannot be read. The parser's words are left out, since they can quote a value.
    pub fn parse(json: &'a str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// Each key with the field that it is in, and its value as the API has it.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, &String, &str)> {
        let fields = [("data", &self.data), ("binaryData", &self.binary_data)];
        fields.into_iter().flat_map(|(field, values)| {
            let values = values.iter().flatten();
            values.map(move |(key, value)| (field, key, &**value))
        })
    }

    pub fn is_immutable(&self) -> bool {
        self.immutable == Some(true)
    }

    pub fn without_values(&self) -> SourceContent {
        SourceContent {
            keys: self.entries().map(|(_, key, _)| key.clone()).collect(),
            is_immutable: self.is_immutable(),
        }
    }
}
