//! Reads workloads afresh, with their revisions and pods.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::scope::Scope;
use super::view::{View, summarize};
use crate::cluster::{Cluster, Error, Query};
use crate::history::Snapshot;
use crate::workload::Target;
use crate::workload::markers::Markers;
use crate::workload::{Object, Summary, Workload};

const LISTS_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub cluster: &'a Cluster,
    pub markers: &'a Markers,
}

pub struct Reading {
    summaries: Vec<Summary>,
    /// The ids of the workloads that changed while their revisions and pods were read.
    changed: HashSet<String>,
}

impl Reader<'_> {
    /// It fails if a target is not there.
    pub async fn read(self, scope: &Scope, targets: &[Target]) -> Result<Reading, Error> {
        let workload_queries = scope.workload_queries(targets)?;
        let mut summaries = self.list(&workload_queries).await?;
        let before = View::of(&summaries);
        let workloads = targets.iter().map(|target| before.workload(target));
        let workloads = workloads.collect::<Result<Vec<_>, _>>()?;

        let dependents = self.list(&scope.dependent_queries(&workloads)?).await?;

        let listed_again = self.list(&workload_queries).await?;
        let after = View::of(&listed_again);
        let mut changed = HashSet::new();
        for (target, was) in targets.iter().zip(workloads) {
            let is = after.workload(target)?;
            if is.id != was.id || is.generation != was.generation {
                changed.insert(was.id.clone());
            }
        }
        // A Deployment that holds a Rollout's template may be a target too, and a target counts as it was read first.
        summaries.splice(..0, dependents);
        Ok(Reading { summaries, changed })
    }

    async fn list(self, queries: &HashSet<Query>) -> Result<Vec<Summary>, Error> {
        let lists = stream::iter(queries).map(async |query| {
            let read = |object: &Object| summarize(query.kind, object, self.markers);
            let listed = self.cluster.list(query, read).await;
            listed.map_err(|error| error.of_list(query.kind))
        });
        let listed = lists.buffer_unordered(LISTS_AT_ONCE).try_concat().await?;
        Ok(listed.into_iter().flatten().collect())
    }
}

impl Reading {
    pub fn view(&self) -> View<'_> {
        View::of(&self.summaries)
    }

    pub fn snapshot_of(&self, workload: &Workload) -> Snapshot {
        if self.changed.contains(&workload.id) {
            Snapshot::Stale
        } else {
            Snapshot::Consistent
        }
    }
}
