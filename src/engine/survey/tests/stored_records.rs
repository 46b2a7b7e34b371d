//! What the monitor makes of a stored record: its own, an edited one, another monitor's, and that of a release.

use serde_json::{Value, json};

use super::model_cluster::time;
use super::model_monitor::ModelMonitor;

const SECOND: i64 = 1000;

fn secret(version: u32, written: i64, data: Value) -> Value {
    let owned = Value::from_iter(
        data.as_object()
            .unwrap()
            .keys()
            .map(|key| (format!("f:{key}"), json!({}))),
    );
    let entry = json!({"time": time(written), "fieldsV1": {"f:data": owned}});
    let metadata = json!({"name": "db", "namespace": "shop", "uid": "db", "resourceVersion": version.to_string(), "creationTimestamp": time(0), "managedFields": [entry]});
    json!({"metadata": metadata, "data": data})
}

fn with_password(version: u32, written: i64, password: &str) -> Value {
    secret(version, written, json!({"password": password}))
}

fn pod(name: &str, started: i64) -> Value {
    let container = json!({"name": "app", "envFrom": [{"secretRef": {"name": "db"}}]});
    let status = json!({"name": "app", "state": {"running": {"startedAt": time(started)}}});
    json!({
        "metadata": {"name": name, "namespace": "shop", "uid": name, "creationTimestamp": time(started)},
        "spec": {"containers": [container]},
        "status": {"phase": "Running", "containerStatuses": [status]},
    })
}

/// It has listed the first version of the Secret, and the pod `old`.
fn monitor(key: u8, at: i64) -> ModelMonitor {
    let mut monitor = ModelMonitor::new(key);
    monitor.see_secret(Some(&with_password(1, 0, "first")), at, true);
    monitor.see_pod(&pod("old", 10 * SECOND), at, true);
    monitor
}

fn stale_at(monitor: &mut ModelMonitor, at: i64, stored: &mut Option<Value>) -> Vec<String> {
    let stale = monitor.sweep(at, stored, None).stale;
    stale.into_iter().map(|it| it.workload.name).collect()
}

#[test]
fn an_edited_record_is_put_right_and_is_not_believed_after_a_restart() {
    let (mut running, mut stored) = (monitor(7, 20 * SECOND), None);
    running.sweep(20 * SECOND, &mut stored, None);
    let second = with_password(2, 30 * SECOND, "second");
    running.see_secret(Some(&second), 30 * SECOND, false);
    assert_eq!(stale_at(&mut running, 31 * SECOND, &mut stored), ["old"]);
    let right = stored.clone();

    let mut edited = right.clone().unwrap();
    let earlier = json!({"changed": time(0), "earlier": null, "from": null});
    json_patch::merge(
        &mut edited,
        &json!({"spec": {"lastSeen": time(90 * SECOND), "keys": {"password": earlier}}}),
    );
    let mut unsealed = edited.clone();
    unsealed["metadata"]["annotations"] = json!({});
    for record in [&edited, &unsealed] {
        stored = Some(record.clone());
        assert_eq!(stale_at(&mut running, 40 * SECOND, &mut stored), ["old"]);
        assert_eq!(stored, right);
    }

    let mut restarted = monitor(7, 50 * SECOND);
    restarted.see_secret(Some(&second), 50 * SECOND, true);
    assert_eq!(
        stale_at(&mut restarted, 50 * SECOND, &mut Some(edited)),
        ["old"]
    );
}

#[test]
fn two_monitors_settle_on_one_record_whatever_their_keys() {
    for other_key in [7, 8] {
        let (mut one, mut other) = (monitor(7, 20 * SECOND), monitor(other_key, 22 * SECOND));
        let (mut stored, mut writes) = (None, Vec::new());
        for round in 0..8 {
            let at = (25 + 5 * round) * SECOND;
            // The change reaches the two at different times.
            let second = with_password(2, 35 * SECOND, "second");
            match round {
                2 => one.see_secret(Some(&second), at, false),
                3 => other.see_secret(Some(&second), at, false),
                _ => {}
            }
            writes.push(
                [&mut one, &mut other].map(|it| it.sweep(at, &mut stored, None).writes.len()),
            );
        }
        assert_eq!(writes[4..], [[0, 0]; 4], "{writes:?}");
        for monitor in [&mut one, &mut other] {
            assert_eq!(stale_at(monitor, 70 * SECOND, &mut stored), ["old"]);
        }
    }
}

#[test]
fn versions_that_come_between_two_sweeps_are_all_recorded() {
    let (mut monitor, mut stored) = (monitor(7, 20 * SECOND), None);
    monitor.sweep(20 * SECOND, &mut stored, None);
    monitor.see_secret(
        Some(&with_password(2, 30 * SECOND, "typo")),
        30 * SECOND,
        false,
    );
    monitor.see_pod(&pod("on-the-typo", 32 * SECOND), 32 * SECOND, false);
    monitor.see_secret(
        Some(&with_password(3, 34 * SECOND, "first")),
        34 * SECOND,
        false,
    );
    assert_eq!(
        stale_at(&mut monitor, 35 * SECOND, &mut stored),
        ["on-the-typo"]
    );
}

#[test]
fn a_history_is_bounded_and_what_falls_out_counts_as_another_value() {
    let (mut monitor, mut stored) = (monitor(7, 20 * SECOND), None);
    monitor.sweep(20 * SECOND, &mut stored, None);
    for version in 2..=400 {
        let at = (30 + i64::from(version)) * SECOND;
        let password = if version == 400 {
            "first".to_owned()
        } else {
            version.to_string()
        };
        let mut data = json!({"password": password});
        if version < 400 {
            data[format!("token-{version}")] = json!("x");
        }
        monitor.see_secret(Some(&secret(version, at, data)), at, false);
        if version % 50 == 0 {
            monitor.sweep(at, &mut stored, None);
        }
    }
    assert_eq!(stale_at(&mut monitor, 500 * SECOND, &mut stored), ["old"]);
    let keys = stored.as_ref().unwrap()["spec"]["keys"].clone();
    assert!((2..=16).contains(&keys["password"]["earlier"].as_array().unwrap().len()));
    assert_eq!(keys.as_object().unwrap().len(), 201);

    monitor.forget_pods();
    monitor.see_pod(&pod("new", 600 * SECOND), 600 * SECOND, false);
    assert_eq!(stale_at(&mut monitor, 900 * SECOND, &mut stored), [""; 0]);
    let keys = &stored.unwrap()["spec"]["keys"];
    assert_eq!(keys.as_object().unwrap().len(), 1);
    assert_eq!(keys["password"]["earlier"][0]["value"], "unknown");
    assert_eq!(keys["password"]["earlier"][1], Value::Null);
}

#[test]
fn a_record_goes_with_its_source_and_readers_or_a_week_after_its_readers() {
    const WEEK: i64 = 7 * 24 * 3600 * SECOND;
    for (is_deleted, kept_until) in [(true, None), (false, Some(30 * SECOND + WEEK - 1))] {
        let (mut monitor, mut stored) = (monitor(7, 20 * SECOND), None);
        if is_deleted {
            monitor.see_deletion(2, 21 * SECOND);
        }
        monitor.sweep(25 * SECOND, &mut stored, None);
        assert!(stored.is_some());
        monitor.forget_pods();
        monitor.sweep(30 * SECOND, &mut stored, None);
        if let Some(at) = kept_until {
            monitor.sweep(at, &mut stored, None);
            assert!(stored.is_some());
            monitor.sweep(at + 1, &mut stored, None);
        }
        assert_eq!(stored, None);
    }
}
