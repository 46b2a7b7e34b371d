//! The rules once more, on a fully parsed review and with no shortcut: what the fast path must agree with.

use serde_json::{Map, Value, json};

use crate::admission::cases::{ANNOTATIONS, later};
use crate::policy::Effect;
use crate::workload::deadline::{self, ScaleDownDeadline};
use crate::workload::markers::{Change, Markers, marker_change};

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(map) => map
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// On a custom resource, empty maps and lists are as good as absent.
fn without_empties(value: &Value) -> Value {
    let pruned = match value {
        Value::Object(map) => without_nulls(
            &map.iter()
                .map(|(key, value)| (key, without_empties(value)))
                .collect(),
        ),
        Value::Array(items) => items.iter().map(without_empties).collect(),
        other => other.clone(),
    };
    if pruned == json!({}) || pruned == json!([]) {
        Value::Null
    } else {
        pruned
    }
}

fn annotations(object: &Value, place: &str) -> Map<String, Value> {
    object
        .pointer(place)
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default()
}

fn text(annotations: &Map<String, Value>, key: &str) -> Option<String> {
    let value = annotations.get(key).filter(|value| !value.is_null())?;
    Some(value.as_str().map_or(value.to_string(), str::to_owned))
}

fn template_without_markers(object: &Value, markers: &Markers, is_custom: bool) -> Value {
    let mut template = without_nulls(&object["spec"]["template"]);
    let mut kept = annotations(&template, "/metadata/annotations");
    kept.retain(|key, _| !markers.is_annotation(key));
    template["metadata"]["annotations"] = kept.into();
    template["metadata"]
        .as_object_mut()
        .unwrap()
        .retain(|_, value| *value != json!({}) && *value != json!([]));
    if is_custom {
        without_empties(&template)
    } else {
        template
    }
}

fn had_finished(old: &Value, kind: &Value) -> bool {
    let status = &old["status"];
    let count = |key: &str| status[key].as_i64().unwrap_or(0);
    let [replicas, updated, desired, scheduled] = [
        "replicas",
        "updatedReplicas",
        "desiredNumberScheduled",
        "updatedNumberScheduled",
    ]
    .map(count);
    let observed = status["observedGeneration"]
        .as_str()
        .and_then(|text| text.parse().ok())
        .unwrap_or(count("observedGeneration"));
    observed >= old["metadata"]["generation"].as_i64().unwrap_or(0).max(1)
        && if kind == "DaemonSet" {
            scheduled >= desired
        } else {
            updated >= replicas
        }
}

fn is_judged(request: &Value) -> bool {
    let [old, new] = ["oldObject", "object"].map(|it| &request[it]["metadata"]["resourceVersion"]);
    let is_stale = !new.is_null() && new != "" && new != old;
    request["options"]["fieldManager"] != "kubectl-rollout" && !is_stale
}

/// Whether the guard has to give up on this update: a field that it needs has the wrong type.
pub fn is_unreadable(request: &Value) -> bool {
    let objects = [&request["oldObject"], &request["object"]];
    let is_wrong = |pointer: &str, is_right: fn(&Value) -> bool| {
        let mut values = objects.iter().filter_map(|object| object.pointer(pointer));
        values.any(|value| !value.is_null() && !is_right(value))
    };
    let is_changed = |pointer: &str| {
        let [old, new] = objects.map(|object| object.pointer(pointer).unwrap_or(&Value::Null));
        old != new
    };

    let texts = [
        "name",
        "namespace",
        "uid",
        "resourceVersion",
        "creationTimestamp",
    ]
    .map(|it| format!("/metadata/{it}"));
    if !objects.iter().all(|object| object.is_object())
        || is_wrong("/metadata", Value::is_object)
        || is_wrong("/metadata/generation", Value::is_i64)
        || ["/apiVersion", "/kind"]
            .iter()
            .any(|pointer| is_wrong(pointer, Value::is_string))
        || texts
            .iter()
            .any(|pointer| is_wrong(pointer, Value::is_string))
    {
        return true;
    }
    if !is_judged(request) {
        return false;
    }
    let judges_template = request["kind"]["kind"] != "ReplicaSet" && is_changed("/spec/template");
    let template_is_wrong = is_wrong("/spec/template", Value::is_object)
        || is_wrong("/spec/template/metadata", Value::is_object)
        || (is_changed(ANNOTATIONS) && is_wrong(ANNOTATIONS, Value::is_object));
    is_wrong("/spec", Value::is_object)
        || (is_changed("/metadata/annotations")
            && is_wrong("/metadata/annotations", Value::is_object))
        || (judges_template && template_is_wrong)
}

pub fn findings(request: &Value) -> Vec<(String, Change, Effect)> {
    let (old, new, markers) = (
        &request["oldObject"],
        &request["object"],
        Markers::default(),
    );
    if !is_judged(request) {
        return Vec::new();
    }
    let is_custom = request["kind"]["group"] != "apps";
    let places = if request["kind"]["kind"] == "ReplicaSet" {
        1
    } else {
        2
    };
    let mut findings = Vec::new();

    if places == 2 {
        let (before, after) = (annotations(old, ANNOTATIONS), annotations(new, ANNOTATIONS));
        let change =
            |key: &str| marker_change(&text(&before, key)?, text(&after, key).as_deref(), later());
        let is_fresh = |key: &String| {
            let value = text(&after, key).filter(|value| !value.is_empty());
            markers.is_annotation(key)
                && value.is_some()
                && value != text(&before, key)
                && change(key).is_none()
        };
        for (key, change) in before
            .keys()
            .filter(|key| markers.is_annotation(key))
            .filter_map(|key| Some((key, change(key)?)))
        {
            let effect = if after.keys().any(is_fresh)
                || template_without_markers(old, &markers, is_custom)
                    != template_without_markers(new, &markers, is_custom)
            {
                Effect::Superseded
            } else if had_finished(old, &request["kind"]["kind"]) {
                Effect::ExtraRollout
            } else {
                Effect::RestartCancelled
            };
            findings.push((key.clone(), change, effect));
        }
    }
    for place in &["/metadata/annotations", ANNOTATIONS][..places] {
        let (before, after) = (annotations(old, place), annotations(new, place));
        for key in after.keys().filter(|key| deadline::is_key(key)) {
            let changed =
                text(&after, key).filter(|value| Some(value) != text(&before, key).as_ref());
            match changed.map(|value| ScaleDownDeadline::read(&value)) {
                Some(ScaleDownDeadline::Blank) => {
                    findings.push((key.clone(), Change::Blanked, Effect::ScaleDownStuck))
                }
                Some(ScaleDownDeadline::Garbled) => {
                    findings.push((key.clone(), Change::Garbled, Effect::ScaleDownEarly))
                }
                _ => {}
            }
        }
    }
    findings
}
