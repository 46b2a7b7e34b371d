//! Reads a whole source, where its metadata does not tell enough. No value is copied.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::cluster::{Cluster, Error, Query};
use crate::workload::sources::Source;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SourceContent {
    data: BTreeMap<String, IgnoredAny>,
    binary_data: BTreeMap<String, IgnoredAny>,
    pub immutable: bool,
}

impl SourceContent {
    /// None if the source is not there.
    pub async fn read(
        cluster: &Cluster,
        namespace: &str,
        source: &Source,
    ) -> Result<Option<Self>, Error> {
        let (kind, name) = (source.kind.api(), &source.name);
        let json = match cluster.get_json(kind, Some(namespace), name).await {
            Err(error) if error.is_not_found() => None,
            // `stale -n` needs the right to get a source and `stale -A` the right to list it, so an account may have either.
            Err(error) if error.is_forbidden() => {
                let by_name = Query::all(kind, Some(namespace)).named(name)?;
                cluster.first(&by_name).await?
            }
            answer => Some(answer?),
        };
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub fn into_keys(self) -> BTreeSet<String> {
        let binary_keys = self.binary_data.into_keys();
        self.data.into_keys().chain(binary_keys).collect()
    }
}
