//! The guard's Events, as either of Kubernetes' two APIs serves them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::recorded_finding::RecordedFinding;
use crate::cluster::Query;
use crate::policy::{EVENT_ANNOTATION, EVENT_CONTROLLER, Finding};
use crate::workload::{ApiKind, WorkloadRef};

/// Both APIs show the same Events, under other field names, and RBAC grants each on its own.
pub struct EventApi {
    kind: ApiKind,
    controller_field: &'static str,
    workload_uid_field: &'static str,
}

/// The API that the built-in `view`, `edit` and `admin` roles may read.
pub const CORE_API: EventApi = EventApi {
    kind: ApiKind::v1("", "Event"),
    controller_field: "reportingComponent",
    workload_uid_field: "involvedObject.uid",
};

pub const EVENTS_API: EventApi = EventApi {
    kind: ApiKind::v1("events.k8s.io", "Event"),
    controller_field: "reportingController",
    workload_uid_field: "regarding.uid",
};

impl EventApi {
    /// The guard's Events in a namespace or, with none, in all.
    pub fn query(&self, namespace: Option<&str>) -> Query {
        let fields = format!("{}={EVENT_CONTROLLER}", self.controller_field);
        Query::all(self.kind, namespace).with_fields(fields)
    }

    pub fn query_about(&self, workload: &WorkloadRef) -> Query {
        let query = self.query(Some(&workload.namespace));
        let fields = format!(
            "{},{}={}",
            query.fields, self.workload_uid_field, workload.uid
        );
        query.with_fields(fields)
    }
}

/// The fields that both APIs share.
#[derive(Deserialize)]
struct Event {
    metadata: Metadata,
    r#type: String,
    series: Option<Series>,
}

#[derive(Deserialize)]
struct Metadata {
    uid: String,
    annotations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Series {
    count: u32,
    last_observed_time: Timestamp,
}

/// An Event that holds a finding.
pub struct FindingEvent {
    pub uid: String,
    pub record: RecordedFinding,
}

impl FindingEvent {
    /// `None` for an Event with no finding, such as a `RepairFight`. Anyone may write an Event, so that is no error.
    pub fn read(json: &str) -> Option<Self> {
        let event: Event = serde_json::from_str(json).ok()?;
        let annotation = event.metadata.annotations.get(EVENT_ANNOTATION)?;
        let mut finding: Finding = serde_json::from_str(annotation).ok()?;
        // The first release says so only in the Event's type.
        finding.violation = event.r#type == "Warning";
        let (count, last_seen) = match event.series {
            Some(series) => (series.count, series.last_observed_time),
            None => (1, finding.time),
        };
        Some(Self {
            uid: event.metadata.uid,
            record: RecordedFinding {
                finding,
                count,
                last_seen,
            },
        })
    }
}
