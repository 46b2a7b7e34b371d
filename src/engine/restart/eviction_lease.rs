//! Keeps two runs from evicting the pods of one workload at once. Each would see it whole, and take a pod.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use crate::cluster::lease::LeaseClaim;
use crate::cluster::{Cluster, Error};
use crate::engine::progress::{Progress, Tell};
use crate::workload::WorkloadRef;

/// How long a dead run keeps the others waiting.
const DURATION: Duration = Duration::from_secs(15);
const RENEW_EVERY: Duration = Duration::from_secs(4);
/// A Lease that cannot be deleted in this time is left to expire.
const TIME_TO_RELEASE: Duration = Duration::from_secs(3);

pub struct EvictionLease {
    claim: LeaseClaim,
    /// It runs while we hold the Lease, also during a request that takes long.
    renewal: Option<AbortOnDropHandle<()>>,
    is_forbidden: bool,
}

impl EvictionLease {
    pub fn of(workload: &WorkloadRef) -> Self {
        Self {
            claim: LeaseClaim {
                name: format!("rollout-guard-evict-{}", workload.uid),
                owner: workload.clone(),
                holder: format!("rollout-guard-{:016x}", fastrand::u64(..)),
                duration: DURATION,
            },
            renewal: None,
            is_forbidden: false,
        }
    }

    pub fn name(&self) -> &str {
        &self.claim.name
    }

    /// Whether it has been claimed, or cannot be.
    pub fn is_claimed(&self) -> bool {
        self.renewal.is_some() || self.is_forbidden
    }

    /// Whether we may evict now. An account with no right on Leases always may.
    pub async fn claim(&mut self, cluster: &Cluster, tell: &mut Tell<'_>) -> Result<bool, Error> {
        if self.is_forbidden {
            return Ok(true);
        }
        // A renewal at the same moment would conflict with the claim.
        self.renewal = None;
        match cluster.claim_lease(&self.claim).await {
            Ok(false) => return Ok(false),
            Ok(true) => {
                let renew = keep_renewing(cluster.clone(), self.claim.clone());
                self.renewal = Some(AbortOnDropHandle::new(tokio::spawn(renew)));
            }
            Err(error) if error.is_forbidden() => {
                self.is_forbidden = true;
                tell(Progress::Remark(format!(
                    "not checked: whether another run is evicting the pods of {}: {error}",
                    self.claim.owner
                )));
            }
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    pub async fn release(&mut self, cluster: &Cluster) {
        if self.renewal.take().is_some() {
            let release = cluster.release_lease(&self.claim);
            let _expires_otherwise = tokio::time::timeout(TIME_TO_RELEASE, release).await;
        }
    }
}

async fn keep_renewing(cluster: Cluster, claim: LeaseClaim) {
    loop {
        tokio::time::sleep(RENEW_EVERY).await;
        let _is_checked_before_each_eviction = cluster.claim_lease(&claim).await;
    }
}
