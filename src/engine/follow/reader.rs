//! Reads workloads afresh, with their revisions and pods.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::scope::Scope;
use crate::cluster::{Cluster, Error, Query};
use crate::engine::snapshot::{Snapshot, View};
use crate::history::Consistency;
use crate::workload::Target;
use crate::workload::Workload;
use crate::workload::markers::Markers;

const LISTS_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub cluster: &'a Cluster,
    pub markers: &'a Markers,
}

pub struct Reading {
    snapshot: Snapshot,
    /// The ids of the workloads that changed while their revisions and pods were read.
    changed: HashSet<String>,
}

impl Reader<'_> {
    /// It fails if a target is not there.
    pub async fn read(self, scope: &Scope, targets: &[Target]) -> Result<Reading, Error> {
        let workload_queries = scope.workload_queries(targets)?;
        let targeted = self.list(&workload_queries).await?;
        targeted.ensure_rollouts_were_read()?;
        let before = targeted.view();
        let workloads = targets.iter().map(|target| before.workload(target));
        let workloads = workloads.collect::<Result<Vec<_>, _>>()?;

        let mut snapshot = self.list(&scope.dependent_queries(&workloads)?).await?;

        let listed_again = self.list(&workload_queries).await?;
        let after = listed_again.view();
        let mut changed = HashSet::new();
        for (target, was) in targets.iter().zip(workloads) {
            let is = after.workload(target)?;
            if is.id != was.id || is.generation != was.generation {
                changed.insert(was.id.clone());
            }
        }
        // A Deployment that holds a Rollout's template may be a target too, and a target counts as it was read first.
        snapshot.add_all(targeted);
        snapshot.ensure_rollouts_were_read()?;
        Ok(Reading { snapshot, changed })
    }

    async fn list(self, queries: &HashSet<Query>) -> Result<Snapshot, Error> {
        let lists = stream::iter(queries).map(async |query| {
            let mut snapshot = Snapshot::default();
            let listed = snapshot
                .list(self.cluster, query, self.markers, |_| {})
                .await;
            listed
                .map(|()| snapshot)
                .map_err(|error| error.of_list(query.kind))
        });
        let (mut lists, mut all) = (lists.buffer_unordered(LISTS_AT_ONCE), Snapshot::default());
        while let Some(snapshot) = lists.try_next().await? {
            all.add_all(snapshot);
        }
        Ok(all)
    }
}

impl Reading {
    pub fn view(&self) -> View<'_> {
        self.snapshot.view()
    }

    pub fn consistency_of(&self, workload: &Workload) -> Consistency {
        if self.changed.contains(&workload.id) {
            Consistency::Stale
        } else {
            Consistency::Consistent
        }
    }
}
