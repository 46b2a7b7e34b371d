//! Adds the cause that the cluster gives to the result of a rollout that has stalled.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::follower::Follower;
use crate::engine::diagnostics;
use crate::history::Ending;

/// The time may be up already, and the results stand without a cause.
const PATIENCE: Duration = Duration::from_secs(2);

impl Follower<'_> {
    /// For the results from this index on.
    pub(super) async fn add_causes(&mut self, first: usize) {
        _ = tokio::time::timeout(PATIENCE, self.diagnose(first)).await;
    }

    async fn diagnose(&mut self, first: usize) {
        let mut by_namespace: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (place, result) in self.results.iter_mut().skip(first) {
            if matches!(result.result, Ending::Timeout | Ending::ProgressDeadline) {
                let followed = &self.workloads[*place];
                let stalled = by_namespace.entry(&followed.workload.reference.namespace);
                stalled
                    .or_default()
                    .push((&followed.tracker.last_seen.suspects, result));
            }
        }
        for (namespace, stalled) in by_namespace {
            let nodes: BTreeSet<_> = stalled.iter().flat_map(|(it, _)| it.nodes()).collect();
            let diagnostics = diagnostics::read(self.reader.cluster, Some(namespace), &nodes).await;
            for (suspects, result) in stalled {
                let diagnosis = suspects.diagnose(&diagnostics, &result.message);
                for sentence in &diagnosis.sentences {
                    result.add_sentence(sentence);
                }
                result.hint = diagnosis.fix.or(result.hint.take());
            }
        }
    }
}
