//! A Lease that is renewed for as long as it is held, and whether it can still be trusted.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::client::Cluster;
use super::error::Error;
use super::lease::LeaseClaim;
use crate::workload::WorkloadRef;

/// How long a dead holder keeps the others waiting.
const DURATION: Duration = Duration::from_secs(15);
const RENEW_EVERY: Duration = Duration::from_secs(4);
/// Leaves a write the time to arrive before the Lease expires.
const TRUSTED_FOR: Duration = Duration::from_secs(10);
/// A Lease that cannot be deleted in this time is left to expire.
const TIME_TO_RELEASE: Duration = Duration::from_secs(3);

pub struct HeldLease {
    claim: LeaseClaim,
    /// It runs while we hold the Lease, also during a request that takes long.
    renewal: Mutex<Option<AbortOnDropHandle<()>>>,
    /// When the last claim or renewal that worked was sent.
    renewed: Arc<Mutex<Instant>>,
}

impl HeldLease {
    /// It is not held until it is claimed. The Lease is collected with its owner.
    pub fn new(namespace: &str, name: &str, owner: Option<&WorkloadRef>) -> Self {
        Self {
            claim: LeaseClaim {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
                owner: owner.cloned(),
                holder: format!("rollout-guard-{:016x}", fastrand::u64(..)),
                duration: DURATION,
            },
            renewal: Mutex::default(),
            renewed: Arc::new(Mutex::new(Instant::now())),
        }
    }

    pub fn name(&self) -> &str {
        &self.claim.name
    }

    /// Whether it has been ours ever since the last claim.
    pub fn is_held(&self) -> bool {
        let renewal = self.renewal.lock();
        let is_renewed = renewal.as_ref().is_some_and(|it| !it.is_finished());
        is_renewed && self.renewed.lock().elapsed() < TRUSTED_FOR
    }

    /// It says false while another holder has it.
    pub async fn claim(&self, cluster: &Cluster) -> Result<bool, Error> {
        // A renewal at the same moment would conflict with the claim.
        *self.renewal.lock() = None;
        *self.renewed.lock() = Instant::now();
        if !cluster.claim_lease(&self.claim).await? {
            return Ok(false);
        }
        let renew = keep_renewing(cluster.clone(), self.claim.clone(), self.renewed.clone());
        *self.renewal.lock() = Some(AbortOnDropHandle::new(tokio::spawn(renew)));
        Ok(true)
    }

    pub async fn release(&self, cluster: &Cluster) {
        let was_held = self.renewal.lock().take().is_some();
        if was_held {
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
        let lease = HeldLease::new("shop", "web", None);
        assert!(!lease.is_held());
        assert!(lease.claim(&cluster).await.unwrap());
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
        assert!(lease.claim(&cluster).await.unwrap() && lease.is_held());
    }
}
