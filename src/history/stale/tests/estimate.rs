//! What `managedFields` and versions tell of a source's last write.

use serde_json::{Value, json};

use super::setting::{
    AFTER, BEFORE, CREATED, WRITTEN, asking, db, entry, lines, metadata, parse, pod_json, reader,
    running, time,
};
use crate::history::stale::estimate::Estimate;
use crate::workload::sources::{SourceKind, SourceMetadata};

const SOURCE_VERSION: u64 = 50;

fn owner_of(key: &str, time: Option<&str>) -> Value {
    json!({"time": time, "fieldsV1": {"f:data": {format!("f:{key}"): {}}}})
}

fn labeller(time: &str) -> Value {
    json!({"time": time, "fieldsV1": {"f:metadata": {"f:labels": {"f:team": {}}}}})
}

fn reader_of(key: &str, started: &str) -> Value {
    let env = json!({"env": [{"valueFrom": {"secretKeyRef": {"name": "db", "key": key}}}]});
    pod_json("containers", env, running(started), json!({}))
}

fn last_updated(mut pod: Value, version: u64, time: &str) -> Value {
    pod["metadata"]["resourceVersion"] = json!(version.to_string());
    pod["metadata"]["managedFields"] = json!([{ "time": time }]);
    pod
}

/// The first line of `stale secret/db`, and its remarks.
fn judge(managed_fields: &Value, pods: &[Value]) -> (Value, Vec<String>) {
    let mut evidence = asking(vec![db()], None);
    let source = SourceMetadata {
        version: Some(SOURCE_VERSION),
        ..metadata(CREATED, managed_fields.clone())
    };
    evidence.add_source("shop", db(), source);
    evidence.shared_versions.push(SourceKind::Secret);
    let line = lines(&mut evidence, pods, &[])[0].clone();
    let pods = parse(pods);
    assert!(
        pods.iter().all(|pod| evidence.gaps_in(pod).is_empty()),
        "{managed_fields}"
    );
    (line, evidence.blind_spots(&Vec::from_iter(&pods), false))
}

#[test]
fn the_last_write_is_that_of_the_newest_owner_of_the_keys() {
    let older = owner_of("a", Some(BEFORE));
    let newer = owner_of("b", Some(WRITTEN));
    let binary = entry(WRITTEN, "f:binaryData");
    let restored = owner_of("a", Some("2020-01-01T00:00:00Z"));
    for (managed_fields, key, expected) in [
        (json!([newer, older]), "", Some(WRITTEN)),
        (json!([newer, older]), "a", Some(BEFORE)),
        (json!([older, binary]), "", Some(WRITTEN)),
        (json!([entry(WRITTEN, "f:stringData")]), "", Some(WRITTEN)),
        (json!([older, labeller(AFTER)]), "", Some(BEFORE)),
        (json!([older, labeller(AFTER)]), "deleted", Some(AFTER)),
        (json!([entry(AFTER, "f:type")]), "", Some(AFTER)),
        (json!([restored]), "", Some(CREATED)),
        (json!([older, owner_of("a", None)]), "", Some(BEFORE)),
        (json!([older, owner_of("b", None)]), "a", Some(BEFORE)),
        (json!([older, owner_of("b", None)]), "", None),
        (Value::Null, "", None),
    ] {
        let keys = Vec::from_iter(key.split_terminator(' ').map(str::to_owned));
        let estimate = Estimate::new(metadata(CREATED, managed_fields.clone()));
        assert_eq!(
            estimate.last_write(&keys),
            expected.map(time),
            "{managed_fields} {key}"
        );
    }
}

#[test]
fn a_line_has_the_keys_that_may_have_changed() {
    let fields = json!([owner_of("a", Some(CREATED)), owner_of("b", Some(WRITTEN))]);
    let mount = |path: &str, items: Value| {
        let mounts = json!({"volumeMounts": [{"name": "files", "subPath": path}]});
        let volume = json!({"secret": {"secretName": "db", "items": items}});
        pod_json("containers", mounts, running(BEFORE), volume)
    };
    let items = json!([{"key": "a", "path": "conf/one"}, {"key": "b", "path": "conf/two"}]);
    for (pod, keys) in [
        (reader(BEFORE), json!(["b"])),
        (reader_of("b", BEFORE), json!(["b"])),
        (reader_of("a", BEFORE), Value::Null),
        (mount("a", Value::Null), Value::Null),
        (mount("b", Value::Null), json!(["b"])),
        (mount("..data", Value::Null), json!(["b"])),
        (mount("conf/one", items.clone()), Value::Null),
        (mount("conf", items), json!(["b"])),
    ] {
        let (line, _) = judge(&fields, std::slice::from_ref(&pod));
        assert_eq!(
            (&line["keys"], line.is_null()),
            (&keys, keys.is_null()),
            "{pod}"
        );
    }
}

#[test]
fn a_writer_that_owns_labels_too_may_have_changed_only_those() {
    let mut helm = owner_of("a", Some(WRITTEN));
    json_patch::merge(&mut helm, &labeller(WRITTEN));
    let mut kubectl = owner_of("a", Some(WRITTEN));
    kubectl["fieldsV1"]["f:metadata"] =
        json!({"f:annotations": {"f:kubectl.kubernetes.io/last-applied-configuration": {}}});
    for (writer, is_said) in [(helm, true), (kubectl, false)] {
        let (line, _) = judge(&json!([writer]), &[reader(BEFORE)]);
        let message = line["message"].as_str().unwrap();
        assert_eq!(message.contains("only those"), is_said, "{message}");
    }
}

#[test]
fn a_higher_version_that_no_time_explains_is_a_write() {
    let (below, above) = (SOURCE_VERSION - 1, SOURCE_VERSION + 1);
    let creator = owner_of("a", Some(CREATED));
    let plain = json!([creator]);
    let labelled = json!([creator, labeller(WRITTEN)]);
    let applied = json!([creator, owner_of("a", None)]);
    let untouched = |pod, started| vec![last_updated(pod, below, started)];
    let touched = |started| last_updated(reader(started), above, AFTER);
    let mut neighbour = pod_json("containers", json!({}), running(BEFORE), json!({}));
    neighbour["metadata"]["name"] = json!("neighbour");
    let neighbour = last_updated(neighbour, below, WRITTEN);
    for (case, fields, pods, is_stale) in [
        (
            "a deletion",
            &plain,
            untouched(reader(BEFORE), BEFORE),
            true,
        ),
        ("at once", &plain, untouched(reader(CREATED), CREATED), true),
        ("no write", &plain, vec![touched(CREATED)], false),
        (
            "a neighbour",
            &plain,
            vec![touched(BEFORE), neighbour.clone()],
            true,
        ),
        (
            "replaced since",
            &plain,
            vec![touched(AFTER), neighbour],
            false,
        ),
        (
            "a label",
            &labelled,
            untouched(reader(BEFORE), BEFORE),
            false,
        ),
        (
            "after a label",
            &labelled,
            untouched(reader(BEFORE), AFTER),
            true,
        ),
        (
            "an idle apply",
            &applied,
            untouched(reader_of("a", BEFORE), BEFORE),
            false,
        ),
        (
            "its key is gone",
            &applied,
            untouched(reader_of("b", BEFORE), BEFORE),
            true,
        ),
    ] {
        let (line, remarks) = judge(fields, &pods);
        assert_eq!(!line.is_null(), is_stale, "{case}");
        assert_eq!(remarks, [""; 0], "{case}");
    }
    let (line, remarks) = judge(&applied, &untouched(reader(BEFORE), BEFORE));
    assert!(line.is_null() && remarks[0].contains("an apply that changed nothing"));
}
