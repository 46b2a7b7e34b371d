//! Evictions.

use hyper::StatusCode;
use kube::api::{DeleteParams, EvictParams, Preconditions};
use kube::core::Status;

use super::client::{Cluster, checked, request};
use super::error::Error;
use crate::workload::WorkloadRef;
use crate::workload::api_kind::POD;

pub enum Eviction {
    Accepted,
    /// The pod is gone, or another pod has its name.
    AlreadyGone,
    /// Not now, usually because of a disruption budget. These are the API server's words.
    HeldBack(String),
    /// The API server answers with 500, which no retry mends.
    UnderTwoBudgets(String),
}

impl Cluster {
    /// Asks once, and only for the pod with this uid: a StatefulSet gives a replacement the same name.
    pub async fn evict(&self, pod: &WorkloadRef) -> Result<Eviction, Error> {
        let preconditions = Preconditions {
            uid: Some(pod.uid.clone()),
            resource_version: None,
        };
        let params = EvictParams {
            delete_options: Some(DeleteParams::default().preconditions(preconditions)),
            ..EvictParams::default()
        };
        let request = request(POD, Some(&pod.namespace))?.evict(checked(&pod.name)?, &params);
        let call = async {
            let request = request.map_err(kube::Error::BuildRequest)?.map(Into::into);
            // Sent again later, an eviction could take a pod that its workload can no longer spare.
            let (head, body) = self.transport.send_once(request).await?.into_parts();
            Ok((head.status, body.collect_bytes().await?))
        };
        let (code, body) = self.within_time(call).await?;
        match code {
            _ if code.is_success() => Ok(Eviction::Accepted),
            StatusCode::NOT_FOUND | StatusCode::CONFLICT => Ok(Eviction::AlreadyGone),
            StatusCode::TOO_MANY_REQUESTS => Ok(Eviction::HeldBack(explanation(&body))),
            _ if explanation(&body).contains("more than one PodDisruptionBudget") => {
                Ok(Eviction::UnderTwoBudgets(explanation(&body)))
            }
            _ => Err(Error::Refused {
                code: code.as_u16(),
                message: explanation(&body),
                causes: Vec::new(),
            }),
        }
    }
}

/// A refusal's message, with the causes that name the budget.
fn explanation(body: &[u8]) -> String {
    let Ok(status) = serde_json::from_slice::<Status>(body) else {
        return String::from_utf8_lossy(body).trim().to_owned();
    };
    let mut sentences = vec![status.message];
    for cause in status.details.into_iter().flat_map(|it| it.causes) {
        if !sentences[0].contains(&cause.message) {
            sentences.push(cause.message);
        }
    }
    sentences.join(" ")
}
