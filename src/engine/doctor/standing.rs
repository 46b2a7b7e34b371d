//! Does the monitor or the restarter run, and can it do all its work?

use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use tokio::time::timeout;

use super::diagnosis::{Diagnosis, DoctorCheck};
use crate::cluster::Cluster;
use crate::workload::api_kind::DEPLOYMENT;
use crate::workload::text::{count, excerpt, shell_word};

/// A firewall between the API server and the pod may drop the call without a word.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_GAP_BYTES: usize = 400;

/// `process` is the check that is named after it.
pub async fn check(cluster: &Cluster, namespace: &str, process: DoctorCheck) -> Diagnosis {
    let name = format!("rollout-guard-{process}");
    let place = format!("deployment/{name} -n {}", shell_word(namespace));
    let deployment: Deployment = match cluster.get(DEPLOYMENT, Some(namespace), &name).await {
        Ok(deployment) => deployment,
        Err(error) if error.is_not_found() => {
            return process.problem(
                format!(
                    "The {process} is enabled, but the Deployment {namespace}/{name} is missing."
                ),
                "Upgrade the chart, which creates it again.",
            );
        }
        Err(error) => {
            return process.skipped(format!("The {process} was not checked: {error}"));
        }
    };
    let ready_pods = deployment.status.and_then(|status| status.ready_replicas);
    if ready_pods.unwrap_or_default() == 0 {
        return process.problem(
            format!("The {process} has no ready pod, so its metrics say nothing."),
            format!("Look at its pod and its log: kubectl describe {place}"),
        );
    }

    let service = format!("{name}:admin");
    let asked = timeout(
        PATIENCE,
        cluster.get_through_proxy(namespace, &service, "/gaps"),
    );
    let unread = |cause: String| {
        process.skipped(format!(
            "The {process} is ready, but its gaps could not be read: {cause}"
        ))
    };
    let gaps = match asked.await {
        Ok(Ok(gaps)) => gaps,
        Ok(Err(error)) => return unread(error.to_string()),
        Err(_) => return unread("the API server's call to it got no answer".to_owned()),
    };
    let Some(first) = gaps.lines().next() else {
        return process.ok(format!("The {process} runs, and has no gap."));
    };
    process.warning(
        format!(
            "The {process} has {}, such as: {}",
            count(gaps.lines().count(), "gap"),
            excerpt(first, MAX_GAP_BYTES)
        ),
        format!("List them all: kubectl get --raw /api/v1/namespaces/{namespace}/services/{service}/proxy/gaps"),
    )
}
