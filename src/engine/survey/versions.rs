//! Whether sources and pods take their `resourceVersion` from one counter. With one etcd they do, but the API does not promise it.

use crate::cluster::{Cluster, Error, Query};
use crate::workload::api_kind::POD;
use crate::workload::sources::SourceKind;

/// They do if a list of sources, taken between two lists of pods, has a version between theirs.
///
/// `newest` is the highest version among the sources that were read. It stands in for an account that may not list them.
pub async fn are_shared(
    cluster: &Cluster,
    namespace: Option<&str>,
    kind: SourceKind,
    newest: u64,
) -> Result<bool, Error> {
    let version_of = async |kind| {
        let query = Query::all(kind, namespace);
        cluster.list_version(&query).await
    };
    let before = version_of(POD).await?;
    let between = version_of(kind.api()).await;
    let after = version_of(POD).await?;
    match between {
        Err(error) if error.is_forbidden() => Ok(Some(newest) <= after),
        between => Ok(before.is_some() && (before..=after).contains(&between?)),
    }
}
