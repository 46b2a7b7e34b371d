//! Keeps two runs from evicting the pods of one workload at once. Each would see it whole, and take a pod.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::lease::LeaseClaim;
use crate::cluster::{Cluster, Error};
use crate::engine::progress::{OnProgress, Progress};
use crate::workload::WorkloadRef;

/// How long a dead run keeps the others waiting.
const DURATION: Duration = Duration::from_secs(15);
const RENEW_EVERY: Duration = Duration::from_secs(4);
/// Leaves an eviction the time to arrive before the Lease expires.
const TRUSTED_FOR: Duration = Duration::from_secs(10);
/// A Lease that cannot be deleted in this time is left to expire.
const TIME_TO_RELEASE: Duration = Duration::from_secs(3);

pub struct EvictionLease {
    claim: LeaseClaim,
    /// It runs while we hold the Lease, also during a request that takes long.
    renewal: Option<AbortOnDropHandle<()>>,
    /// When the last claim or renewal that worked was sent.
    renewed: Arc<Mutex<Instant>>,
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
            renewed: Arc::new(Mutex::new(Instant::now())),
            is_forbidden: false,
        }
    }

    pub fn name(&self) -> &str {
        &self.claim.name
    }

    /// Whether it has been ours ever since the last claim, or cannot be had.
    pub fn is_held(&self) -> bool {
        let is_renewed = self.renewal.as_ref().is_some_and(|it| !it.is_finished());
        self.is_forbidden || (is_renewed && self.renewed.lock().elapsed() < TRUSTED_FOR)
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
        // A renewal at the same moment would conflict with the claim.
        self.renewal = None;
        *self.renewed.lock() = Instant::now();
        match cluster.claim_lease(&self.claim).await {
            Ok(false) => return Ok(false),
            Ok(true) => {
                let renew =
                    keep_renewing(cluster.clone(), self.claim.clone(), self.renewed.clone());
                self.renewal = Some(AbortOnDropHandle::new(tokio::spawn(renew)));
            }
            Err(error) if error.is_forbidden() => {
                self.is_forbidden = true;
                on_progress(Progress::Remark(format!(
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

/// It ends once the Lease may have been another's.
async fn keep_renewing(cluster: Cluster, claim: LeaseClaim, renewed: Arc<Mutex<Instant>>) {
    loop {
        tokio::time::sleep(RENEW_EVERY).await;
        let sent = Instant::now();
        let answer = cluster.claim_lease(&claim).await;
        let mut renewed = renewed.lock();
        match answer {
            _ if renewed.elapsed() >= DURATION => return,
            Ok(false) => return,
            Ok(true) => *renewed = sent,
            Err(_may_pass) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use hyper::{Request, Response};
    use kube::client::Body;

    use super::*;

    /// An API server that grants every claim of an empty Lease, until it is broken.
    fn connect(is_broken: &Arc<AtomicBool>) -> Cluster {
        let is_broken = is_broken.clone();
        let service = tower::service_fn(move |_: Request<Body>| {
            let code = if is_broken.load(Relaxed) { 500 } else { 200 };
            let response = Response::builder()
                .status(code)
                .body(Body::from(br#"{"metadata": {}}"#.to_vec()));
            async { Ok::<_, kube::Error>(response.unwrap()) }
        });
        Cluster::over(kube::Client::new(service, "shop"), "mock".to_owned())
    }

    #[tokio::test(start_paused = true)]
    async fn a_lease_that_could_not_be_renewed_is_not_held_until_it_is_claimed_again() {
        let is_broken = Arc::new(AtomicBool::new(false));
        let cluster = connect(&is_broken);
        let mut lease = EvictionLease::of(&WorkloadRef {
            namespace: "shop".to_owned(),
            uid: "web".to_owned(),
            ..WorkloadRef::default()
        });
        assert!(!lease.is_held());
        assert!(lease.claim(&cluster, &mut |_| {}).await.unwrap());
        for (breaks, time, is_held) in [
            (false, 60, true),
            (true, 12, false),
            (true, 30, false),
            (false, 60, false),
        ] {
            is_broken.store(breaks, Relaxed);
            tokio::time::sleep(Duration::from_secs(time)).await;
            assert_eq!(lease.is_held(), is_held, "{breaks} {time}");
        }
        assert!(lease.claim(&cluster, &mut |_| {}).await.unwrap() && lease.is_held());
    }
}
