//! A record as the monitor makes it, and the verdicts that follow from it.

use serde_json::{Value, json};

use super::setting::*;
use crate::history::stale::{Evidence, NamespacePods, Recorder, SourceEvent};
use crate::workload::sources::{FingerprintKey, SourceRecord, SourceVersion};
use crate::workload::{Arrival, Object};

const LATER: &str = "2026-03-02T11:00:00Z";
const LATEST: &str = "2026-03-02T12:00:00Z";

/// The Secret `db`, whose one writer owns its keys and a label, as seen at the time of its write.
fn version(uid: &str, created: &str, written: &str, data: Value) -> SourceVersion {
    let keys = data.as_object().unwrap().keys();
    let owned = Value::from_iter(keys.map(|key| (format!("f:{key}"), json!({}))));
    let entry = json!({"time": written, "fieldsV1": {"f:data": owned, "f:metadata": {"f:labels": {"f:chart": {}}}}});
    let metadata = json!({"uid": uid, "resourceVersion": written, "creationTimestamp": created, "managedFields": [entry]});
    let secret = json!({"metadata": metadata, "data": data}).to_string();
    FingerprintKey::new(&[7; 32])
        .read(db(), &secret, delivered(written))
        .unwrap()
}

fn delivered(at: &str) -> Arrival {
    Arrival {
        time: time(at),
        listed: None,
    }
}

fn written(at: &str, data: Value) -> SourceVersion {
    version("first", CREATED, at, data)
}

fn both(password: &str) -> Value {
    json!({"user": "app", "password": password})
}

fn with_source(version: Option<&SourceVersion>) -> Evidence {
    let mut rotation = asking(vec![db()], None);
    if let Some(version) = version {
        rotation.add_source("shop", db(), version.metadata.clone());
    }
    rotation
}

/// The record after a watch has delivered this version, or the deletion.
fn look(
    record: Option<&SourceRecord>,
    version: Option<&SourceVersion>,
    now: &str,
    pods: &[Value],
) -> Option<SourceRecord> {
    let pods = parse(pods);
    let recorder = Recorder {
        source: &db(),
        pods: &NamespacePods::of(&pods),
        shares_versions: false,
        now: time(now),
    };
    let replaced = record.filter(|it| it.deleted.is_none());
    let version = version.map(|version| SourceVersion {
        replaces: replaced.map(|it| it.resource_version.clone()),
        ..version.clone()
    });
    let event = match &version {
        Some(version) => SourceEvent::Written(version.clone().into()),
        None => SourceEvent::Deleted {
            last: written(CREATED, both("a")).into(),
            seen: time(now),
            resource_version: None,
        },
    };
    recorder.next_record(record.cloned(), &[event], version.as_ref(), time(CREATED))
}

fn record_of(versions: &[&SourceVersion]) -> SourceRecord {
    let mut record = None;
    for version in versions {
        record = look(
            record.as_ref(),
            Some(version),
            &version.arrival.time.to_string(),
            &[reader(BEFORE)],
        );
    }
    record.unwrap()
}

fn verdict(record: &SourceRecord, version: Option<&SourceVersion>, pod: Value) -> Value {
    let mut rotation = with_source(version);
    rotation.add_record("shop", record.clone().into());
    let line = first_line(rotation, pod);
    if line.is_null() {
        return line;
    }
    json!([line["evidence"], line["since"], line["keys"]])
}

fn reader_of(key: &str, since: &str) -> Value {
    let env =
        json!({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "db", "key": key}}}]});
    pod_json("containers", env, running(since), json!({}))
}

fn optional_reader(since: &str) -> Value {
    let env = json!({"envFrom": [{"secretRef": {"name": "db", "optional": true}}]});
    pod_json("containers", env, running(since), json!({}))
}

#[test]
fn at_first_sight_a_record_says_what_the_estimate_says() {
    for at in [CREATED, WRITTEN] {
        let version = written(at, both("a"));
        let record = record_of(&[&version]);
        for started in [CREATED, BEFORE, WRITTEN, AFTER] {
            let estimated = first_line(with_source(Some(&version)), reader(started));
            let recorded = verdict(&record, Some(&version), reader(started));
            assert_eq!(recorded[1], estimated["since"], "{at} {started}");
        }
    }
}

#[test]
fn only_the_readers_of_a_changed_key_are_stale() {
    let first = written(CREATED, both("a"));
    let relabelled = written(WRITTEN, both("a"));
    let record = record_of(&[&first, &relabelled]);
    assert_eq!(
        verdict(&record, Some(&relabelled), reader(BEFORE)),
        Value::Null
    );

    let rotated = written(AFTER, both("b"));
    let record = record_of(&[&first, &relabelled, &rotated]);
    let stale = json!(["recorded", AFTER, ["password"]]);
    for (pod, expected) in [
        (reader(BEFORE), &stale),
        (reader(AFTER), &stale),
        (reader_of("password", BEFORE), &stale),
        (reader_of("user", BEFORE), &Value::Null),
        (reader(LATER), &Value::Null),
    ] {
        assert_eq!(verdict(&record, Some(&rotated), pod), *expected);
    }
}

#[test]
fn a_change_gets_the_time_when_it_was_seen_whatever_the_metadata_says() {
    let first = written(CREATED, both("a"));
    let mut without_password = written(CREATED, json!({"user": "app"}));
    without_password.metadata.resource_version = "next".to_owned();
    without_password.arrival = delivered(LATER);
    let record = record_of(&[&first, &without_password]);
    let stale = json!(["recorded", LATER, ["password"]]);
    assert_eq!(
        verdict(&record, Some(&without_password), reader(AFTER)),
        stale
    );

    // The estimate is blind to that deletion, and the record is now out of date.
    without_password.metadata.resource_version = "later still".to_owned();
    let stale = json!(["estimated", LATER, ["password"]]);
    assert_eq!(
        verdict(&record, Some(&without_password), reader(AFTER)),
        stale
    );
}

#[test]
fn a_record_that_is_out_of_date_clears_nobody() {
    let record = record_of(&[&written(CREATED, both("a"))]);
    let relabelled = written(WRITTEN, both("a"));
    assert_eq!(
        verdict(&record, Some(&relabelled), reader(BEFORE))[0],
        "estimated"
    );
    let mut another_object = version("second", WRITTEN, WRITTEN, both("a"));
    another_object
        .metadata
        .resource_version
        .clone_from(&record.resource_version);
    assert_eq!(
        verdict(&record, Some(&another_object), reader(BEFORE))[0],
        "estimated"
    );
}

#[test]
fn an_optional_source_that_goes_and_comes_back_is_stale_only_for_pods_from_between() {
    let pods = [optional_reader(BEFORE)];
    let record = SourceRecord {
        last_look: Some(time(WRITTEN)),
        ..record_of(&[&written(CREATED, both("a"))])
    };
    let record = look(Some(&record), None, WRITTEN, &pods).unwrap();
    assert_eq!(
        verdict(&record, None, optional_reader(BEFORE)),
        json!(["recorded", WRITTEN, null])
    );
    assert_eq!(verdict(&record, None, optional_reader(AFTER)), Value::Null);

    let again = version("second", LATER, LATER, both("a"));
    let record = look(Some(&record), Some(&again), LATER, &pods).unwrap();
    assert_eq!(
        verdict(&record, Some(&again), optional_reader(AFTER))[1],
        LATER
    );
    for pod in [
        optional_reader(BEFORE),
        reader(BEFORE),
        optional_reader(LATEST),
    ] {
        assert_eq!(verdict(&record, Some(&again), pod), Value::Null);
    }
}

#[test]
fn without_managed_fields_only_the_pods_from_before_the_record_are_a_gap() {
    let mut version = written(WRITTEN, both("a"));
    version.metadata.writers.clear();
    let mut rotation = with_source(Some(&version));
    rotation.add_record("shop", record_of(&[&version]).into());
    let gaps = parse(&[reader(BEFORE), reader(AFTER)])
        .iter()
        .map(|pod| rotation.gaps_in(pod).len())
        .collect::<Vec<_>>();
    assert_eq!(gaps, [1, 0]);
}

#[test]
fn a_removed_key_stays_only_while_a_container_may_hold_it() {
    let mut record = record_of(&[
        &written(CREATED, both("a")),
        &written(WRITTEN, json!({"user": "app"})),
    ]);
    for (at, started, keys) in [(LATER, BEFORE, 2), (LATEST, AFTER, 1)] {
        let version = written(at, json!({"user": "app"}));
        record = look(Some(&record), Some(&version), at, &[reader(started)]).unwrap();
        assert_eq!(record.keys.len(), keys);
    }
}

#[test]
fn a_stored_record_opens_whole() {
    let stored = include_str!("../../../../tests/released/source-record.json");
    let record = SourceRecord::read(&Object::parse(stored).unwrap()).unwrap();
    let stored: Value = serde_json::from_str(stored).unwrap();
    assert_eq!(record.to_object("", None)["spec"], stored["spec"]);
}

#[test]
fn a_record_of_format_version_3_keeps_its_meaning_and_its_fingerprints() {
    let version = written(WRITTEN, both("b"));
    let key = |name: &str, changed, basis| json!({"fingerprint": version.fingerprints[name], "changed": changed, "basis": basis});
    let released: SourceRecord = serde_json::from_value(json!({
        "source": db(), "uid": "first", "resourceVersion": WRITTEN, "keyId": version.key_id,
        "firstSeen": CREATED, "lastSeen": WRITTEN,
        "keys": {"user": key("user", CREATED, "created"), "password": key("password", WRITTEN, "observed")},
        "absence": {"from": LATER, "until": LATER},
    }))
    .unwrap();
    let unchanged = look(Some(&released), Some(&version), LATEST, &[reader(BEFORE)]).unwrap();
    assert_eq!(unchanged, released);

    let relabelled = written(LATEST, both("b"));
    let pods = [
        reader(BEFORE),
        optional_reader(AFTER),
        optional_reader(LATER),
    ];
    let moved_on = look(Some(&released), Some(&relabelled), LATEST, &pods).unwrap();
    for (record, version) in [(&released, &version), (&moved_on, &relabelled)] {
        for (pod, expected) in [
            (reader(BEFORE), json!(["recorded", WRITTEN, ["password"]])),
            (reader_of("user", BEFORE), Value::Null),
            (reader(AFTER), Value::Null),
            (reader(LATER), Value::Null),
            (optional_reader(AFTER), Value::Null),
            (optional_reader(LATER), json!(["recorded", LATER, null])),
        ] {
            assert_eq!(
                verdict(record, Some(version), pod.clone()),
                expected,
                "{pod}"
            );
        }
    }
}

/// Whether the pod is stale, and whether a recorded change has made it so. The monitor has looked again since.
fn staleness(versions: &[&SourceVersion], started: &str) -> (bool, bool) {
    let (pods, mut record) = ([reader(started)], None);
    let last = versions.last().copied();
    for version in versions {
        let now = version.arrival.time.to_string();
        record = look(record.as_ref(), Some(version), &now, &pods);
    }
    let record = look(record.as_ref(), last, "2026-03-02T23:00:00Z", &pods).unwrap();
    let mut evidence = with_source(last);
    evidence.add_record("shop", record.into());
    let pods = parse(&pods);
    let causes = evidence.causes(&pods[0]);
    (
        !causes.is_empty(),
        causes.iter().any(|it| it.is_a_recorded_change),
    )
}

#[test]
fn a_change_counts_as_recorded_only_if_the_monitor_has_seen_two_values() {
    let seen = |at, password| written(at, both(password));
    let after_an_outage = |at, password| SourceVersion {
        arrival: Arrival {
            time: time(at),
            listed: Some(time(at)),
        },
        ..seen(at, password)
    };
    let (created, estimated) = (seen(CREATED, "a"), seen(WRITTEN, "a"));
    let (changed, taken_back, changed_again) =
        (seen(LATER, "b"), seen(LATEST, "a"), seen(LATEST, "c"));
    for (name, versions, started, expected) in [
        ("a first install", vec![&estimated], BEFORE, (true, false)),
        ("a change", vec![&created, &changed], BEFORE, (true, true)),
        (
            "a change after an estimate",
            vec![&estimated, &changed],
            BEFORE,
            (true, true),
        ),
        (
            "taken back",
            vec![&estimated, &changed, &taken_back],
            BEFORE,
            (true, false),
        ),
        (
            "changed twice",
            vec![&estimated, &changed, &changed_again],
            BEFORE,
            (true, true),
        ),
        (
            "a label in an outage",
            vec![&created, &after_an_outage(LATER, "a")],
            AFTER,
            (true, false),
        ),
        (
            "a change in an outage",
            vec![&created, &after_an_outage(LATER, "b")],
            AFTER,
            (true, true),
        ),
    ] {
        assert_eq!(staleness(&versions, started), expected, "{name}");
    }
}
