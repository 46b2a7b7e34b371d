//! The Secret `db`, and pods that read it.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::history::Index;
use crate::history::stale::{Evidence, StaleWorkload};
use crate::workload::markers::Markers;
use crate::workload::sources::{Source, SourceMetadata};
use crate::workload::{Object, Pod, Summary};

pub const CREATED: &str = "2026-03-01T00:00:00Z";
pub const BEFORE: &str = "2026-03-02T08:00:00Z";
pub const WRITTEN: &str = "2026-03-02T09:00:00Z";
pub const AFTER: &str = "2026-03-02T10:00:00Z";

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub fn db() -> Source {
    "secret/db".parse().unwrap()
}

pub fn running(since: &str) -> Value {
    json!({"running": {"startedAt": since}})
}

pub fn from_db() -> Value {
    json!({"envFrom": [{"secretRef": {"name": "db"}}]})
}

/// A pod with one container in `list`, in this state, and with the volume `files`.
pub fn pod_json(list: &str, mut container: Value, state: Value, mut volume: Value) -> Value {
    container["name"] = json!("app");
    volume["name"] = json!("files");
    let statuses = format!("{}Statuses", list.trim_end_matches('s'));
    json!({
        "metadata": {"name": "web-1", "namespace": "shop", "uid": "web-1", "creationTimestamp": BEFORE},
        "spec": {list: [container], "volumes": [volume]},
        "status": {"phase": "Running", statuses: [{"name": "app", "state": state}]},
    })
}

pub fn reader(since: &str) -> Value {
    pod_json("containers", from_db(), running(since), json!({}))
}

pub fn parse(pods: &[Value]) -> Vec<Pod> {
    let read = |json: String| Pod::read(&Object::parse(&json).unwrap(), &Markers::default());
    let pods = pods.iter().map(|pod| read(pod.to_string()).unwrap());
    pods.filter(|pod| !pod.is_finished).collect()
}

pub fn metadata(created: &str, managed_fields: Value) -> SourceMetadata {
    let metadata = json!({"creationTimestamp": created, "managedFields": managed_fields});
    SourceMetadata::of(&Object::parse(&json!({ "metadata": metadata }).to_string()).unwrap())
        .unwrap()
}

pub fn entry(time: &str, field: &str) -> Value {
    json!({"time": time, "fieldsV1": {field: {}}})
}

/// Long after everything else.
pub fn asking(sources: Vec<Source>, since: Option<&str>) -> Evidence {
    Evidence::new(sources, since.map(time), time("2026-03-03T00:00:00Z"))
}

pub fn rotation(sources: Vec<Source>) -> Evidence {
    let mut evidence = asking(sources, None);
    let write = metadata(CREATED, json!([entry(WRITTEN, "f:data")]));
    evidence.add_source("shop", db(), write);
    evidence
}

pub fn lines(evidence: &mut Evidence, pods: &[Value], owners: &[Summary]) -> Value {
    let (pods, index) = (parse(pods), Index::of(owners));
    let pods = Vec::from_iter(&pods);
    evidence.examine(&pods, &index);
    json!(StaleWorkload::find_all(evidence, &pods, &index))
}

pub fn first_line(mut evidence: Evidence, pod: Value) -> Value {
    lines(&mut evidence, &[pod], &[])[0].clone()
}
