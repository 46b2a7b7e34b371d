use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Change, Owners, StaleWorkload};
use crate::workload::markers::Markers;
use crate::workload::sources::{LastWrite, Source};
use crate::workload::{Object, Pod, WorkloadRef};

const CREATED: &str = "2026-03-01T00:00:00Z";
const BEFORE: &str = "2026-03-02T08:00:00Z";
const WRITTEN: &str = "2026-03-02T09:00:00Z";
const AFTER: &str = "2026-03-02T10:00:00Z";

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn db() -> Source {
    "secret/db".parse().unwrap()
}

fn running(since: &str) -> Value {
    json!({"running": {"startedAt": since}})
}

fn from_db() -> Value {
    json!({"envFrom": [{"secretRef": {"name": "db"}}]})
}

/// A pod with one container in `list`, in this state, and with the volume `files`.
fn pod_json(list: &str, mut container: Value, state: Value, mut volume: Value) -> Value {
    container["name"] = json!("app");
    volume["name"] = json!("files");
    let statuses = format!("{}Statuses", list.trim_end_matches('s'));
    json!({
        "metadata": {"name": "web-1", "namespace": "shop", "uid": "web-1", "creationTimestamp": BEFORE},
        "spec": {list: [container], "volumes": [volume]},
        "status": {"phase": "Running", statuses: [{"name": "app", "state": state}]},
    })
}

fn reader(since: &str) -> Value {
    pod_json("containers", from_db(), running(since), json!({}))
}

fn parse(pods: &[Value]) -> Vec<Pod> {
    let read = |json: String| Pod::read(&Object::parse(&json).unwrap(), &Markers::default());
    let pods = pods.iter().map(|pod| read(pod.to_string()).unwrap());
    pods.filter(|pod| !pod.is_finished).collect()
}

fn last_write(created: &str, managed_fields: Value) -> LastWrite {
    let metadata = json!({"creationTimestamp": created, "managedFields": managed_fields});
    LastWrite::of(&Object::parse(&json!({ "metadata": metadata }).to_string()).unwrap()).unwrap()
}

fn entry(time: &str, field: &str) -> Value {
    json!({"time": time, "fieldsV1": {field: {}}})
}

fn rotation(sources: Vec<Source>) -> Change {
    let mut change = Change::new(sources, None);
    let write = last_write(CREATED, json!([entry(WRITTEN, "f:data")]));
    change.add_source("shop", db(), write);
    change
}

fn lines(change: &Change, pods: &[Value], owners: &Owners) -> Value {
    json!(StaleWorkload::find_all(change, &parse(pods), owners))
}

fn first_line(change: &Change, pod: Value) -> Value {
    lines(change, &[pod], &Owners::default())[0].clone()
}

#[test]
fn every_way_to_read_a_source_is_followed() {
    let secret = json!({"secret": {"secretName": "db"}});
    let projected = json!({"projected": {"sources": [{"serviceAccountToken": {}}, {"secret": {"name": "db"}}]}});
    let key = json!({"env": [{"name": "A", "value": "a"}, {"valueFrom": {"secretKeyRef": {"name": "db"}}}]});
    let mount = json!({"volumeMounts": [{"name": "files"}]});
    let sub_path = json!({"volumeMounts": [{"name": "files", "subPath": "a"}]});
    let expression = json!({"volumeMounts": [{"name": "files", "subPathExpr": "$(A)"}]});
    let both =
        json!({"volumeMounts": [{"name": "files"}], "envFrom": [{"secretRef": {"name": "db"}}]});
    let namesake = json!({"configMap": {"name": "db"}});
    for (container, volume, via, in_a_sweep) in [
        (&key, &secret, json!(["env"]), json!("problem")),
        (&from_db(), &secret, json!(["env"]), json!("problem")),
        (&mount, &secret, json!(["volume"]), json!("info")),
        (&mount, &projected, json!(["volume"]), json!("info")),
        (&sub_path, &secret, json!(["subPath"]), json!("problem")),
        (
            &expression,
            &projected,
            json!(["subPath"]),
            json!("problem"),
        ),
        (&both, &secret, json!(["env", "volume"]), json!("problem")),
        (&json!({}), &secret, Value::Null, Value::Null),
        (&mount, &namesake, Value::Null, Value::Null),
    ] {
        let pod = pod_json(
            "containers",
            container.clone(),
            running(BEFORE),
            volume.clone(),
        );
        let named = first_line(&rotation(vec![db()]), pod.clone());
        assert_eq!(named["via"], via, "{pod}");
        assert_eq!(named["severity"] == "problem", !via.is_null(), "{pod}");
        let swept = first_line(&rotation(Vec::new()), pod.clone());
        assert_eq!(swept["severity"], in_a_sweep, "{pod}");
    }
}

#[test]
fn each_container_is_judged_by_its_own_start() {
    let ended = |since: &str| json!({"terminated": {"startedAt": since}});
    let waiting = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    let (plain, mut sidecar) = (from_db(), from_db());
    sidecar["restartPolicy"] = json!("Always");
    for (list, container, state, via) in [
        ("containers", &plain, running(BEFORE), json!("env")),
        ("containers", &plain, running(WRITTEN), Value::Null),
        ("containers", &plain, running(AFTER), Value::Null),
        ("containers", &plain, json!({"running": {}}), json!("env")),
        ("containers", &plain, waiting.clone(), Value::Null),
        ("containers", &plain, ended(BEFORE), Value::Null),
        ("initContainers", &plain, ended(BEFORE), json!("init")),
        ("initContainers", &plain, running(BEFORE), json!("init")),
        ("initContainers", &plain, ended(AFTER), Value::Null),
        ("initContainers", &plain, waiting, Value::Null),
        ("initContainers", &sidecar, running(BEFORE), json!("env")),
        ("initContainers", &sidecar, running(AFTER), Value::Null),
        ("ephemeralContainers", &plain, running(BEFORE), json!("env")),
    ] {
        let pod = pod_json(list, container.clone(), state, json!({}));
        let line = first_line(&rotation(vec![db()]), pod.clone());
        assert_eq!(line["via"][0], via, "{pod}");
        let by_age = first_line(&Change::new(Vec::new(), Some(time(WRITTEN))), pod.clone());
        assert_eq!(by_age.is_null(), via.is_null(), "{pod}");
    }
}

#[test]
fn a_pod_with_no_container_status_is_judged_by_its_phase() {
    for (status, is_stale) in [
        (json!({"phase": "Running"}), true),
        (json!({"phase": "Unknown"}), true),
        (json!({"phase": "Running", "startTime": AFTER}), false),
        (json!({"phase": "Pending"}), false),
        (json!({"phase": "Succeeded"}), false),
        (json!({"phase": "Failed"}), false),
    ] {
        let mut pod = reader(BEFORE);
        pod["status"] = status.clone();
        let line = first_line(&rotation(vec![db()]), pod);
        assert_eq!(!line.is_null(), is_stale, "{status}");
    }
}

#[test]
fn the_last_write_is_that_of_the_newest_owner_of_data() {
    let older = entry(BEFORE, "f:data");
    for (managed_fields, expected) in [
        (json!([entry(WRITTEN, "f:data"), older]), Some(WRITTEN)),
        (
            json!([older, entry(WRITTEN, "f:binaryData")]),
            Some(WRITTEN),
        ),
        (json!([entry(WRITTEN, "f:stringData")]), Some(WRITTEN)),
        (json!([older, entry(AFTER, "f:metadata")]), Some(BEFORE)),
        (json!([entry(AFTER, "f:type")]), Some(CREATED)),
        (
            json!([entry("2020-01-01T00:00:00Z", "f:data")]),
            Some(CREATED),
        ),
        (json!([older, {"fieldsV1": {"f:data": {}}}]), None),
        (Value::Null, None),
    ] {
        let write = last_write(CREATED, managed_fields.clone());
        assert_eq!(write.time, expected.map(time), "{managed_fields}");
    }
}

#[test]
fn the_volume_of_a_replaced_immutable_source_is_a_problem_in_a_sweep() {
    let mount = json!({"volumeMounts": [{"name": "files"}]});
    let volume = json!({"secret": {"secretName": "db"}});
    let pod = pod_json("containers", mount, running(BEFORE), volume);
    let fields = json!([entry(WRITTEN, "f:data"), entry(WRITTEN, "f:immutable")]);
    for (created, severity) in [(WRITTEN, "problem"), (CREATED, "info")] {
        let mut sweep = Change::default();
        sweep.add_source("shop", db(), last_write(created, fields.clone()));
        assert_eq!(first_line(&sweep, pod.clone())["severity"], severity);
    }
}

#[test]
fn what_cannot_be_judged_is_named() {
    let mut optional = reader(BEFORE);
    optional["spec"]["containers"][0]["envFrom"][0]["secretRef"]["optional"] = json!(true);
    let waiting = pod_json("containers", from_db(), json!({"waiting": {}}), json!({}));
    let (nothing, mut cleared, mut elsewhere) = Default::default();
    Change::add_source(&mut cleared, "shop", db(), last_write(CREATED, Value::Null));
    Change::add_source(
        &mut elsewhere,
        "bank",
        db(),
        last_write(CREATED, Value::Null),
    );
    let given_time = Change::new(vec![db()], Some(time(WRITTEN)));
    for (change, pod, gap) in [
        (&nothing, reader(BEFORE), Some("is not found")),
        (&elsewhere, reader(BEFORE), Some("is not found")),
        (&nothing, optional.clone(), None),
        (&nothing, waiting, None),
        (&cleared, optional, Some("give the time with --since")),
        (&given_time, reader(BEFORE), None),
    ] {
        let gaps = change.gaps(&parse(&[pod]));
        assert_eq!(gaps.len(), gap.iter().len(), "{gaps:?}");
        assert!(gaps.iter().zip(gap).all(|(it, gap)| it.contains(gap)));
    }
    for (started, is_tied) in [(BEFORE, false), (WRITTEN, true), (AFTER, false)] {
        let pod = &parse(&[reader(started)])[0];
        assert_eq!(rotation(vec![db()]).is_too_close_to_call(pod), is_tied);
    }
}

fn owner(api_version: &str, kind: &str, uid: &str) -> WorkloadRef {
    WorkloadRef {
        api_version: api_version.to_owned(),
        kind: kind.to_owned(),
        namespace: "shop".to_owned(),
        name: "web".to_owned(),
        uid: uid.to_owned(),
    }
}

fn owned(name: &str, started: &str, owner: &WorkloadRef) -> Value {
    let mut pod = reader(started);
    pod["metadata"]["name"] = json!(name);
    pod["metadata"]["ownerReferences"] = json!([owner]);
    pod["metadata"]["ownerReferences"][0]["controller"] = json!(true);
    pod
}

#[test]
fn pods_are_grouped_under_the_topmost_owner_that_was_read() {
    let [old, new] = ["old", "new"].map(|uid| owner("apps/v1", "ReplicaSet", uid));
    let deployment = owner("apps/v1", "Deployment", "deployment");
    let resource = owner("lab.example/v1", "Shop", "resource");
    let pods = [owned("a", BEFORE, &old), owned("b", AFTER, &new)];
    let (change, mut owners) = (rotation(vec![db()]), Owners::default());
    for (uid, controller, kind, total) in [
        ("old", &deployment, "ReplicaSet", 1),
        ("new", &deployment, "ReplicaSet", 1),
        ("deployment", &resource, "Deployment", 2),
        ("resource", &resource, "Shop", 2),
    ] {
        owners.add(uid, Some(controller.clone()));
        let line = &lines(&change, &pods, &owners)[0];
        assert_eq!(line["workload"]["kind"], kind);
        assert_eq!(
            (&line["pods"], &line["total"]),
            (&json!(["a"]), &json!(total))
        );
    }
    assert_eq!(owners.restartable(&parse(&pods)[0]).unwrap().1, &deployment);

    let static_pod = owned("etcd", BEFORE, &owner("v1", "Node", "node"));
    assert_eq!(first_line(&change, static_pod)["workload"]["kind"], "Pod");
}
