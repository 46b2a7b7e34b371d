//! Which containers hold something from a source, and under which owner their pods are listed.

use serde_json::{Value, json};

use super::setting::{
    AFTER, BEFORE, CREATED, WRITTEN, asking, db, entry, first_line, from_db, lines, metadata,
    parse, pod_json, reader, rotation, running,
};
use crate::history::{Index, Ownership};
use crate::workload::{Object, Owner, Summary, WorkloadRef};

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
        let named = first_line(rotation(vec![db()]), pod.clone());
        assert_eq!(named["via"], via, "{pod}");
        assert_eq!(named["severity"] == "problem", !via.is_null(), "{pod}");
        let swept = first_line(rotation(Vec::new()), pod.clone());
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
        let line = first_line(rotation(vec![db()]), pod.clone());
        assert_eq!(line["via"][0], via, "{pod}");
        let by_age = first_line(asking(Vec::new(), Some(WRITTEN)), pod.clone());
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
        let line = first_line(rotation(vec![db()]), pod);
        assert_eq!(!line.is_null(), is_stale, "{status}");
    }
}

#[test]
fn the_annotation_settles_whether_a_whole_volume_is_stale() {
    let secret = json!({"secret": {"secretName": "db"}});
    let whole = json!({"volumeMounts": [{"name": "files"}]});
    let part = json!({"volumeMounts": [{"name": "files", "subPath": "a"}]});
    for (annotation, container, when_named, in_a_sweep) in [
        ("secret/db", &whole, None, None),
        (" configmap/app, Secret/DB,\n", &whole, None, None),
        ("configmap/db", &whole, Some("problem"), Some("info")),
        ("db", &whole, Some("problem"), Some("info")),
        ("None", &whole, Some("problem"), Some("problem")),
        ("secret/db", &part, Some("problem"), Some("problem")),
        ("secret/db", &from_db(), Some("problem"), Some("problem")),
    ] {
        let mut pod = pod_json(
            "containers",
            container.clone(),
            running(BEFORE),
            secret.clone(),
        );
        pod["metadata"]["annotations"] = json!({"rollout-guard.dev/reloads": annotation});
        let severities = [vec![db()], Vec::new()]
            .map(|it| first_line(rotation(it), pod.clone())["severity"].take());
        assert_eq!(
            json!(severities),
            json!([when_named, in_a_sweep]),
            "{annotation} {container}"
        );
        let reloads = parse(&[pod]).remove(0).reloads.unwrap();
        assert_eq!(reloads.mistakes.is_empty(), annotation != "db");
    }
}

#[test]
fn the_annotation_does_not_hold_for_a_kubelets_old_copy() {
    let whole = json!({"volumeMounts": [{"name": "files"}]});
    let mut pod = pod_json(
        "containers",
        whole,
        running(BEFORE),
        json!({"secret": {"secretName": "db"}}),
    );
    pod["metadata"]["annotations"] = json!({"rollout-guard.dev/reloads": "secret/db"});
    let mut evidence = asking(Vec::new(), None);
    let fields = json!([entry(WRITTEN, "f:data"), entry(WRITTEN, "f:immutable")]);
    evidence.add_source("shop", db(), metadata(WRITTEN, fields));
    assert_eq!(first_line(evidence, pod)["severity"], "problem");
}

#[test]
fn a_start_in_the_second_of_an_update_is_stale_and_in_that_of_the_creation_is_not() {
    for (created, is_stale) in [(CREATED, true), (WRITTEN, false)] {
        let mut evidence = asking(vec![db()], None);
        let fields = json!([entry(WRITTEN, "f:data")]);
        evidence.add_source("shop", db(), metadata(created, fields));
        assert_eq!(!first_line(evidence, reader(WRITTEN)).is_null(), is_stale);
    }
}

#[test]
fn a_reader_from_before_the_creation_shows_that_another_need_not_have_waited() {
    let mut evidence = asking(vec![db()], None);
    evidence.add_source(
        "shop",
        db(),
        metadata(WRITTEN, json!([entry(WRITTEN, "f:data")])),
    );
    let mut earlier = reader(BEFORE);
    earlier["metadata"]["name"] = json!("earlier");
    let lines = lines(&mut evidence, &[reader(WRITTEN), earlier], &[]);
    assert_eq!(lines.as_array().unwrap().len(), 2);
}

#[test]
fn what_cannot_be_judged_is_named() {
    let mut optional = reader(BEFORE);
    optional["spec"]["containers"][0]["envFrom"][0]["secretRef"]["optional"] = json!(true);
    let mut waiting = pod_json("containers", from_db(), json!({"waiting": {}}), json!({}));
    waiting["spec"]["nodeName"] = json!("node");
    let [nothing, mut cleared, mut elsewhere] = [(); 3].map(|()| asking(Vec::new(), None));
    cleared.add_source("shop", db(), metadata(CREATED, Value::Null));
    elsewhere.add_source("bank", db(), metadata(CREATED, Value::Null));
    let given_time = asking(vec![db()], Some(WRITTEN));
    for (evidence, pod, gap) in [
        (&nothing, reader(BEFORE), Some("is not found")),
        (&elsewhere, reader(BEFORE), Some("is not found")),
        (&nothing, optional.clone(), None),
        (&nothing, waiting, None),
        (&cleared, optional, Some("give the time with --since")),
        (&given_time, reader(BEFORE), None),
    ] {
        let gaps = evidence.gaps_in(&parse(&[pod])[0]);
        assert_eq!(gaps.len(), gap.iter().len(), "{gaps:?}");
        assert!(gaps.iter().zip(gap).all(|(it, gap)| it.contains(gap)));
    }
}

#[test]
fn a_given_time_settles_a_suspected_write_and_hides_no_later_one_of_the_data() {
    let mut with_labels = entry(AFTER, "f:data");
    with_labels["fieldsV1"]["f:metadata"] = json!({"f:labels": {"f:chart": {}}});
    for (writer, started, expected) in [
        (&with_labels, BEFORE, json!("given")),
        (&with_labels, "2026-03-02T09:30:00Z", Value::Null),
        (
            &entry(AFTER, "f:data"),
            "2026-03-02T09:30:00Z",
            json!("estimated"),
        ),
    ] {
        let mut evidence = asking(vec![db()], Some(WRITTEN));
        evidence.add_source("shop", db(), metadata(CREATED, json!([writer])));
        assert_eq!(first_line(evidence, reader(started))["evidence"], expected);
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
    let (mut evidence, mut owners) = (rotation(vec![db()]), Vec::new());
    let ownership = |owners: &[Summary]| match Index::of(owners).ownership(&parse(&pods)[0]) {
        Ownership::Workload(_, workload) => workload.uid.clone(),
        other => format!("{other:?}"),
    };
    assert_eq!(ownership(&owners), "Unresolved");
    for (read, controller, kind, total, workload) in [
        (&old, &deployment, "ReplicaSet", 1, "Unresolved"),
        (&new, &deployment, "ReplicaSet", 1, "Unresolved"),
        (&deployment, &resource, "Deployment", 2, "deployment"),
        (&resource, &resource, "Shop", 2, "deployment"),
    ] {
        let mut object = owned("web", BEFORE, controller);
        object["metadata"]["uid"] = json!(read.uid);
        let object = object.to_string();
        let owner = Owner::read(
            &read.api_version,
            &read.kind,
            &Object::parse(&object).unwrap(),
        );
        owners.push(Summary::Owner(owner.into()));
        let line = &lines(&mut evidence, &pods, &owners)[0];
        assert_eq!(line["workload"]["kind"], kind);
        assert_eq!(
            (&line["pods"], &line["total"]),
            (&json!(["a"]), &json!(total))
        );
        assert_eq!(ownership(&owners), workload);
    }

    let static_pod = owned("etcd", BEFORE, &owner("v1", "Node", "node"));
    assert_eq!(first_line(evidence, static_pod)["workload"]["kind"], "Pod");
}
