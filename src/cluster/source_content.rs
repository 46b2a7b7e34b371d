//! Reads a whole source, where its metadata does not tell enough. No value is copied.

use super::client::Cluster;
use super::error::Error;
use super::query::Query;
use crate::workload::sources::{Source, SourceContent, SourceData};

impl Cluster {
    /// None if the source is not there.
    pub async fn source_content(
        &self,
        namespace: &str,
        source: &Source,
    ) -> Result<Option<SourceContent>, Error> {
        let (kind, name) = (source.kind.api(), &source.name);
        let json = match self.get_json(kind, Some(namespace), name).await {
            Err(error) if error.is_not_found() => None,
            // `stale -n` needs the right to get a source and `stale -A` the right to list it, so an account may have either.
            Err(error) if error.is_forbidden() => {
                let by_name = Query::all(kind, Some(namespace)).named(name)?;
                self.first(&by_name).await?
            }
            answer => Some(answer?),
        };
        let Some(json) = json else {
            return Ok(None);
        };
        match SourceData::parse(&json) {
            Some(data) => Ok(Some(data.without_values())),
            None => Err(Error::Impossible(format!(
                "cannot read {}",
                source.in_namespace(namespace)
            ))),
        }
    }
}
