//! Which containers hold something from a source, and under which owner their pods are listed.

use serde_json::{Value, json};

use super::setting::{
    AFTER, BEFORE, CREATED, WRITTEN, db, entry, first_line, from_db, lines, metadata, parse,
    pod_json, reader, rotation, running, time,
};
use crate::history::stale::{Owner, Owners, Rotation};
use crate::workload::{Object, WorkloadRef};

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
        let by_age = first_line(&Rotation::new(Vec::new(), Some(time(WRITTEN))), pod.clone());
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
fn a_whole_volume_is_never_stale_for_a_program_that_reloads_it() {
    let secret = json!({"secret": {"secretName": "db"}});
    let whole = json!({"volumeMounts": [{"name": "files"}]});
    let part = json!({"volumeMounts": [{"name": "files", "subPath": "a"}]});
    for (annotation, container, has_old_copy, is_stale) in [
        ("secret/db", &whole, false, false),
        (" configmap/app, Secret/DB,\n", &whole, false, false),
        ("configmap/db", &whole, false, true),
        ("db", &whole, false, true),
        ("secret/db", &part, false, true),
        ("secret/db", &from_db(), false, true),
        ("secret/db", &whole, true, true),
    ] {
        let mut pod = pod_json(
            "containers",
            container.clone(),
            running(BEFORE),
            secret.clone(),
        );
        pod["metadata"]["annotations"] = json!({"rollout-guard.dev/reloads": annotation});
        let (pods, owners) = (parse(std::slice::from_ref(&pod)), Owners::default());
        let mut change = rotation(vec![db()]);
        change.note_reloads(&pods, &owners);
        if has_old_copy {
            let known = change.source_mut("shop", &db()).unwrap();
            known.old_copies.nodes.insert(String::new());
        }
        assert_eq!(
            !first_line(&change, pod).is_null(),
            is_stale,
            "{annotation} {container}"
        );
        assert_eq!(
            owners.mistakes_in_reloads(&pods).is_empty(),
            annotation != "db"
        );
    }
}

#[test]
fn a_start_in_the_second_of_an_update_is_stale_and_in_that_of_the_creation_is_not() {
    for (created, is_stale) in [(CREATED, true), (WRITTEN, false)] {
        let mut change = Rotation::new(vec![db()], None);
        let fields = json!([entry(WRITTEN, "f:data")]);
        change.add_source("shop", db(), metadata(created, fields));
        assert_eq!(!first_line(&change, reader(WRITTEN)).is_null(), is_stale);
    }
}

#[test]
fn what_cannot_be_judged_is_named() {
    let mut optional = reader(BEFORE);
    optional["spec"]["containers"][0]["envFrom"][0]["secretRef"]["optional"] = json!(true);
    let waiting = pod_json("containers", from_db(), json!({"waiting": {}}), json!({}));
    let (nothing, mut cleared, mut elsewhere) = Default::default();
    Rotation::add_source(&mut cleared, "shop", db(), metadata(CREATED, Value::Null));
    Rotation::add_source(&mut elsewhere, "bank", db(), metadata(CREATED, Value::Null));
    let given_time = Rotation::new(vec![db()], Some(time(WRITTEN)));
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
        let object = owned(uid, BEFORE, controller).to_string();
        owners.add(uid, Owner::of(&Object::parse(&object).unwrap()));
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
