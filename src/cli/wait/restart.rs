//! Restarts a workload, and says how far the restarts of several have come.

use std::fmt;
use std::num::NonZeroUsize;

use kube::api::PatchParams;

use crate::cluster::{Cluster, Error};
use crate::workload::markers::{MarkerValue, RESTART_MANAGER};
use crate::workload::{Object, Workload, WorkloadRef};

pub struct RestartOptions {
    pub field_manager: String,
    /// How many workloads roll out at once. The next is restarted when one has ended.
    pub parallel: NonZeroUsize,
}

/// Which workloads a waiter has restarted.
#[derive(Debug, Default)]
pub struct RestartProgress {
    pub restarted: Vec<WorkloadRef>,
    /// Their patch was sent, and no answer has come.
    pub unanswered: Vec<WorkloadRef>,
    pub left: Vec<WorkloadRef>,
}

/// A restart that the API server has stored.
pub(super) struct Restarted {
    pub marker: MarkerValue,
    /// The workload's generation after the patch.
    pub generation: i64,
}

impl RestartOptions {
    /// All workloads at once, under the field manager of `kubectl rollout restart`.
    pub fn as_kubectl() -> Self {
        Self {
            field_manager: RESTART_MANAGER.to_owned(),
            parallel: NonZeroUsize::MAX,
        }
    }

    pub(super) async fn restart(
        &self,
        cluster: &Cluster,
        workload: &Workload,
    ) -> Result<Restarted, Error> {
        let (marker, patch) = workload.restart_at(cluster.now());
        let params = PatchParams {
            field_manager: Some(self.field_manager.clone()),
            ..PatchParams::default()
        };
        let WorkloadRef {
            namespace, name, ..
        } = &workload.reference;
        let answer = cluster.patch(workload.kind.api, namespace, name, &params, patch);
        let stored = answer.await?.object?;
        let generation = Object::parse(&stored)?.metadata.generation;
        Ok(Restarted {
            marker,
            generation: generation.unwrap_or_default(),
        })
    }
}

impl RestartProgress {
    pub fn has_written(&self) -> bool {
        !self.restarted.is_empty() || !self.unanswered.is_empty()
    }
}

/// `Restarted: Deployment shop/web. Not restarted: DaemonSet shop/agent.`
impl fmt::Display for RestartProgress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let groups = [
            ("Restarted", &self.restarted),
            ("Perhaps restarted", &self.unanswered),
            ("Not restarted", &self.left),
        ];
        let mut sentences = Vec::new();
        for (title, workloads) in groups {
            if !workloads.is_empty() {
                let names: Vec<_> = workloads.iter().map(WorkloadRef::to_string).collect();
                sentences.push(format!("{title}: {}.", names.join(", ")));
            }
        }
        f.write_str(&sentences.join(" "))
    }
}
