//! Keeps two runs from evicting the pods of one workload at once. Each would see it whole, and take a pod.

use crate::cluster::{Cluster, Error, HeldLease};
use crate::engine::progress::{OnProgress, Progress};
use crate::workload::WorkloadRef;

pub struct EvictionLease {
    pub lease: HeldLease,
    workload: WorkloadRef,
    is_forbidden: bool,
}

impl EvictionLease {
    pub fn of(workload: &WorkloadRef) -> Self {
        let name = format!("rollout-guard-evict-{}", workload.uid);
        Self {
            lease: HeldLease::new(&workload.namespace, &name, Some(workload)),
            workload: workload.clone(),
            is_forbidden: false,
        }
    }

    /// Whether it has been ours ever since the last claim, or cannot be had.
    pub fn is_held(&self) -> bool {
        self.is_forbidden || self.lease.is_held()
    }

    /// Whether we may evict now. An account with no right on Leases always may.
    pub async fn claim(
        &mut self,
        cluster: &Cluster,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<bool, Error> {
        if self.is_forbidden {
            return Ok(true);
        }
        match self.lease.claim(cluster).await {
            Err(error) if error.is_forbidden() => {
                self.is_forbidden = true;
                on_progress(Progress::Remark(format!(
                    "not checked: whether another run is evicting the pods of {}: {error}",
                    self.workload
                )));
                Ok(true)
            }
            answer => answer,
        }
    }
}
