//! Lists the findings that the cluster's Events hold.

mod event;
mod recorded_finding;

use self::event::EventApi;
pub use self::event::{CORE_API, EVENTS_API, FindingEvent};
pub use self::recorded_finding::{RecordedFinding, sum_repeats};
use crate::cluster::{Cluster, Error, Query};
use crate::workload::WorkloadRef;

/// The findings in a namespace or, with none, in all. Oldest first.
pub async fn list(
    cluster: &Cluster,
    namespace: Option<&str>,
) -> Result<Vec<RecordedFinding>, Error> {
    let records = from_either_api(cluster, |api| api.query(namespace)).await?;
    if records.is_empty() {
        cluster.ensure_namespace(namespace).await?;
    }
    Ok(records)
}

/// The findings about one workload. Oldest first.
pub async fn about(
    cluster: &Cluster,
    workload: &WorkloadRef,
) -> Result<Vec<RecordedFinding>, Error> {
    from_either_api(cluster, |api| api.query_about(workload)).await
}

async fn from_either_api(
    cluster: &Cluster,
    query: impl Fn(&EventApi) -> Query,
) -> Result<Vec<RecordedFinding>, Error> {
    let core_refusal = match read(cluster, &query(&CORE_API)).await {
        Err(error) if error.is_forbidden() => error,
        answer => return answer,
    };
    match read(cluster, &query(&EVENTS_API)).await {
        // The right on core Events is the one to ask for.
        Err(error) if error.is_forbidden() => Err(core_refusal),
        answer => answer,
    }
}

async fn read(cluster: &Cluster, query: &Query) -> Result<Vec<RecordedFinding>, Error> {
    let events = cluster
        .list_json(query, |json| Ok(FindingEvent::read(json)))
        .await?;
    let records = events.into_iter().flatten().map(|event| event.record);
    Ok(sum_repeats(records))
}
