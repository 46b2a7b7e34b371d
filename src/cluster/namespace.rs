//! Whether a namespace exists. A list in one that does not is empty, which would pass for good news.

use super::client::Cluster;
use super::error::Error;
use super::events::{CORE_API, EVENTS_API};
use super::query::Query;
use crate::workload::ApiKind;
use crate::workload::api_kind::{DEPLOYMENT, NAMESPACE, POD};

/// The API server creates these, and refuses to delete them.
const PERMANENT: [&str; 3] = ["default", "kube-public", "kube-system"];

/// Every namespace has an object of the first two kinds. The commands' users may list one of the others.
const WITNESSES: [ApiKind; 6] = [
    ApiKind::v1("", "ServiceAccount"),
    ApiKind::v1("", "ConfigMap"),
    POD,
    DEPLOYMENT,
    CORE_API.kind,
    EVENTS_API.kind,
];

impl Cluster {
    /// Fails unless the namespace is known to exist. Many users may not read a namespace that they work in.
    pub async fn ensure_namespace(&self, namespace: Option<&str>) -> Result<(), Error> {
        let Some(namespace) = namespace.filter(|name| !PERMANENT.contains(name)) else {
            return Ok(());
        };
        match self.get_json(NAMESPACE, None, namespace).await {
            Err(error) if error.is_forbidden() => {}
            answer => return answer.map(drop),
        }
        for kind in WITNESSES {
            if self.shows_that_it_exists(kind, namespace).await? {
                return Ok(());
            }
        }
        Err(Error::Impossible(format!(
            "cannot check that the namespace {namespace} exists: nothing was found in it, and you may not get it. \
             Check its spelling"
        )))
    }

    /// An object shows it, and so does a right that holds there and not everywhere: its RoleBinding is there.
    async fn shows_that_it_exists(&self, kind: ApiKind, namespace: &str) -> Result<bool, Error> {
        match self.has_any(&Query::all(kind, Some(namespace))).await {
            Err(error) if error.is_forbidden() => return Ok(false),
            Ok(false) => {}
            answer => return answer,
        }
        match self.has_any(&Query::all(kind, None)).await {
            Err(error) if error.is_forbidden() => Ok(true),
            answer => answer.map(|_| false),
        }
    }
}
