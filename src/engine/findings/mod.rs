//! Lists the findings that the cluster's Events hold.

mod event;
mod recorded_finding;

pub use self::event::{FindingEvent, UnreadableFinding, query};
pub use self::recorded_finding::{RecordedFinding, sum_repeats};
use crate::cluster::events::EventApi;
use crate::cluster::{Cluster, Error, Query};
use crate::workload::WorkloadRef;

#[derive(Default)]
pub struct FindingList {
    /// Oldest first.
    pub records: Vec<RecordedFinding>,
    pub unreadable: Vec<UnreadableFinding>,
}

/// The findings in a namespace or, with none, in all.
pub async fn list(cluster: &Cluster, namespace: Option<&str>) -> Result<FindingList, Error> {
    read(cluster, |api| query(api, namespace)).await
}

/// The findings about one workload.
pub async fn about(cluster: &Cluster, workload: &WorkloadRef) -> Result<FindingList, Error> {
    read(cluster, |api| event::query_about(api, workload)).await
}

async fn read(cluster: &Cluster, query: impl Fn(&EventApi) -> Query) -> Result<FindingList, Error> {
    let (mut records, mut unreadable) = (Vec::new(), Vec::new());
    for event in cluster.list_events(query, FindingEvent::read).await? {
        match event {
            Ok(event) => records.extend(event.map(|it| it.record)),
            Err(error) => unreadable.push(error),
        }
    }
    Ok(FindingList {
        records: sum_repeats(records),
        unreadable,
    })
}
