//! Which lists or watches cover some workloads, their revisions and their pods.

use std::collections::{BTreeSet, HashSet};

use crate::cluster::{Cluster, Error, Query};
use crate::workload::Target;
use crate::workload::api_kind::{DEPLOYMENT, POD, REPLICA_SET};
use crate::workload::{ApiKind, Object, Pod, REVISION_HASH, Revision, Workload};

/// Up to this many workloads are read one by one.
const FEW_WORKLOADS: usize = 10;
/// A namespace with no more pods than this is small: one page holds them all.
const FEW_PODS: u64 = 500;

#[derive(Clone)]
pub(super) enum Scope {
    /// One request for each namespace and kind, however many workloads there are.
    Namespaces,
    /// Requests for each workload, by its name and its selector, however large its namespace is.
    Workloads {
        /// Here all pods are read even so. A workload is often replaced because its selector has to change, and the
        /// new selector does not find the old pods.
        small_namespaces: HashSet<String>,
    },
}

impl Scope {
    pub async fn choose(cluster: &Cluster, targets: &[Target]) -> Result<Self, Error> {
        if targets.len() > FEW_WORKLOADS {
            return Ok(Self::Namespaces);
        }
        let namespaces: BTreeSet<_> = targets.iter().flat_map(|it| &it.namespace).collect();
        let mut small_namespaces = HashSet::new();
        for namespace in namespaces {
            if has_orphans(cluster, namespace, targets).await? {
                return Ok(Self::Namespaces);
            }
            let pods = cluster.count(&Query::all(POD, Some(namespace))).await?;
            if pods.is_some_and(|pods| pods <= FEW_PODS) {
                small_namespaces.insert(namespace.clone());
            }
        }
        Ok(Self::Workloads { small_namespaces })
    }

    /// The scope in which to confirm what the watches have shown of this many workloads.
    pub fn for_confirming(&self, workloads: usize) -> Self {
        if workloads > FEW_WORKLOADS {
            return self.clone();
        }
        Self::Workloads {
            small_namespaces: HashSet::new(),
        }
    }

    pub fn workload_queries(&self, targets: &[Target]) -> Result<HashSet<Query>, Error> {
        let query = |it: &Target| self.query_for(it.kind.api, it.namespace.as_deref(), &it.name);
        targets.iter().map(query).collect()
    }

    /// The queries for the workloads' revisions and pods, and for the Deployments that hold their templates.
    pub fn dependent_queries(&self, workloads: &[&Workload]) -> Result<HashSet<Query>, Error> {
        let mut queries = HashSet::new();
        for workload in workloads {
            let namespace = &workload.reference.namespace;
            let mut revisions = Query::all(workload.kind.revisions, Some(namespace));
            let mut pods = Query::all(POD, Some(namespace));
            if let Self::Workloads { small_namespaces } = self {
                revisions = revisions.with_labels(&workload.selector);
                if !small_namespaces.contains(namespace) {
                    pods = pods.with_labels(&workload.selector);
                }
            }
            queries.extend([revisions, pods]);
            if let Some(deployment) = &workload.template_from {
                queries.insert(self.query_for(DEPLOYMENT, Some(namespace), deployment)?);
            }
        }
        Ok(queries)
    }

    fn query_for(
        &self,
        kind: ApiKind,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Query, Error> {
        let all = Query::all(kind, namespace);
        match self {
            Self::Namespaces => Ok(all),
            Self::Workloads { .. } => all.named(name),
        }
    }
}

/// Whether an earlier workload with a target's name has left something behind, which the target's selector need not
/// find. No selector picks such objects, so it reads the metadata of all that could be one.
async fn has_orphans(
    cluster: &Cluster,
    namespace: &str,
    targets: &[Target],
) -> Result<bool, Error> {
    let here = || {
        targets
            .iter()
            .filter(|it| it.namespace.as_deref() == Some(namespace))
    };
    let queries: HashSet<_> = here()
        .map(|target| match target.kind.hash_label {
            Some(label) => Query::all(REPLICA_SET, Some(namespace)).with_labels(label),
            None => Query::all(POD, Some(namespace)).with_labels(REVISION_HASH),
        })
        .collect();
    let mut has_orphans = false;
    for query in queries {
        let look = |object: &Object| {
            let maker = match query.kind {
                REPLICA_SET => Revision::workload_by_name(object.name(), object),
                _ => Pod::former_workload_of(object),
            };
            if let (None, Some((kind, name))) = (object.controller(), maker) {
                has_orphans |= here().any(|it| it.kind == kind && it.name == name);
            }
            Ok(())
        };
        cluster.for_each_metadata(&query, look).await?;
    }
    Ok(has_orphans)
}
