//! A Lease that one run at a time can hold. It expires by the API server's clock, so clients need not agree on the time.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, OwnerReference};
use kube::Api;
use kube::api::{DeleteParams, ObjectMeta, Preconditions};

use super::client::{Cluster, checked};
use super::error::Error;
use super::writes::post_params;
use crate::workload::WorkloadRef;

#[derive(Clone)]
pub struct LeaseClaim {
    pub namespace: String,
    pub name: String,
    pub owner: Option<WorkloadRef>,
    pub holder: String,
    pub duration: Duration,
}

impl LeaseClaim {
    fn is_holder_of(&self, lease: &Lease) -> bool {
        let spec = lease.spec.as_ref();
        spec.is_some_and(|spec| spec.holder_identity.as_ref() == Some(&self.holder))
    }

    fn metadata(&self) -> ObjectMeta {
        let reference = |owner: WorkloadRef| OwnerReference {
            api_version: owner.api_version,
            kind: owner.kind,
            name: owner.name,
            uid: owner.uid,
            ..OwnerReference::default()
        };
        ObjectMeta {
            name: Some(self.name.clone()),
            owner_references: self.owner.clone().map(|it| vec![reference(it)]),
            ..ObjectMeta::default()
        }
    }
}

impl Cluster {
    fn leases_beside(&self, claim: &LeaseClaim) -> Result<Api<Lease>, Error> {
        let namespace = checked(&claim.namespace)?;
        Ok(Api::namespaced(self.client.clone(), namespace))
    }

    /// Takes or renews the Lease. It says false while another holder has it.
    pub async fn claim_lease(&self, claim: &LeaseClaim) -> Result<bool, Error> {
        let leases = self.leases_beside(claim)?;
        let stored = self
            .within_time(leases.get_opt(checked(&claim.name)?))
            .await?;
        let spec = Some(LeaseSpec {
            holder_identity: Some(claim.holder.clone()),
            lease_duration_seconds: claim.duration.as_secs().try_into().ok(),
            renew_time: Some(MicroTime(self.now())),
            ..LeaseSpec::default()
        });
        let written = match stored {
            None => {
                let metadata = claim.metadata();
                self.within_time(leases.create(&post_params(), &Lease { metadata, spec }))
                    .await
            }
            // The stored `resourceVersion` lets only one of two claimants win.
            Some(stored) if claim.is_holder_of(&stored) || self.has_expired(&stored) => {
                let lease = Lease { spec, ..stored };
                self.within_time(leases.replace(&claim.name, &post_params(), &lease))
                    .await
            }
            Some(_) => return Ok(false),
        };
        match written {
            Ok(_) => Ok(true),
            Err(error) if error.is_conflict() => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn has_expired(&self, lease: &Lease) -> bool {
        let Some(LeaseSpec {
            renew_time: Some(MicroTime(renewed)),
            lease_duration_seconds: Some(seconds),
            ..
        }) = lease.spec
        else {
            return true;
        };
        self.now().duration_since(renewed).as_secs() >= i64::from(seconds)
    }

    /// Deletes the Lease, unless another holder has it by now.
    pub async fn release_lease(&self, claim: &LeaseClaim) -> Result<(), Error> {
        let leases = self.leases_beside(claim)?;
        let stored = self
            .within_time(leases.get_opt(checked(&claim.name)?))
            .await?;
        if let Some(stored) = stored.filter(|lease| claim.is_holder_of(lease)) {
            let unchanged = DeleteParams::default().preconditions(Preconditions {
                resource_version: stored.metadata.resource_version,
                uid: stored.metadata.uid,
            });
            self.within_time(leases.delete(&claim.name, &unchanged))
                .await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use hyper::{Method, Request, Response};
    use jiff::{SignedDuration, Timestamp};
    use kube::client::Body;
    use parking_lot::Mutex;
    use serde_json::{Value, json};

    use super::*;

    /// An API server that stores one Lease. Its clock is ahead of ours by `skew`.
    #[derive(Default)]
    struct Server {
        lease: Option<Value>,
        skew: SignedDuration,
        /// Another claimant's write comes between each read and write.
        is_contested: bool,
    }

    impl Server {
        fn answer(&mut self, method: &Method, body: &[u8]) -> Response<Body> {
            let failure = |code: u16, reason| {
                (
                    code,
                    json!({"status": "Failure", "code": code, "reason": reason}),
                )
            };
            let (code, answer) = match (method, &self.lease) {
                (&Method::GET, None) => failure(404, "NotFound"),
                (&Method::GET, Some(lease)) => (200, lease.clone()),
                _ if self.is_contested => failure(409, "Conflict"),
                (&Method::DELETE, _) => (200, self.lease.take().unwrap()),
                _ => (
                    200,
                    self.lease
                        .insert(serde_json::from_slice(body).unwrap())
                        .clone(),
                ),
            };
            let date = (Timestamp::now() + self.skew).strftime("%a, %d %b %Y %T GMT");
            let response = Response::builder()
                .status(code)
                .header("date", date.to_string());
            response
                .body(answer.to_string().into_bytes().into())
                .unwrap()
        }
    }

    fn connect(server: &Arc<Mutex<Server>>) -> Cluster {
        let server = server.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let server = server.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = body.collect_bytes().await?;
                Ok::<_, kube::Error>(server.lock().answer(&head.method, &body))
            }
        });
        Cluster::over(kube::Client::new(service, "shop"), "mock".to_owned())
    }

    fn claim_of(holder: &str) -> LeaseClaim {
        LeaseClaim {
            name: "web".to_owned(),
            namespace: "shop".to_owned(),
            owner: None,
            holder: holder.to_owned(),
            duration: Duration::from_secs(60),
        }
    }

    #[tokio::test]
    async fn a_second_run_waits_until_the_first_lets_go_or_dies() {
        let server = Arc::default();
        let cluster = connect(&server);
        let [first, second] = ["first", "second"].map(claim_of);
        let claim = async |claim| cluster.claim_lease(claim).await.unwrap();

        assert!(claim(&first).await && claim(&first).await);
        assert!(!claim(&second).await);
        cluster.release_lease(&second).await.unwrap();
        assert!(!claim(&second).await);
        cluster.release_lease(&first).await.unwrap();
        assert!(claim(&second).await);

        // Only the API server's clock moves on.
        server.lock().skew = SignedDuration::from_secs(65);
        server.lock().is_contested = true;
        assert!(!claim(&first).await);
        server.lock().is_contested = false;
        assert!(claim(&first).await);
        assert!(!claim(&second).await);
    }
}
