//! The differences between two pod templates that the API server would take away.
//!
//! If one of them were left, the write would look like a release, which excuses a lost marker.

use serde_json::{Map, Value};

const POD_SPEC: &str = "/spec/template/spec";

/// The fields that the API server always fills in with the same value, which is given as JSON.
const DEFAULTS: [(&str, &str); 17] = [
    ("apiVersion", r#""v1""#),
    ("defaultMode", "420"),
    ("divisor", r#""0""#),
    ("dnsPolicy", r#""ClusterFirst""#),
    ("expirationSeconds", "3600"),
    ("failureThreshold", "3"),
    ("path", r#""/""#),
    ("periodSeconds", "10"),
    ("protocol", r#""TCP""#),
    ("schedulerName", r#""default-scheduler""#),
    ("scheme", r#""HTTP""#),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", r#""/dev/termination-log""#),
    ("terminationMessagePolicy", r#""File""#),
    ("timeoutSeconds", "1"),
    ("volumeMode", r#""Filesystem""#),
];

/// The fields that are not stored when they are `false` or `0`. In others, such as `runAsUser`, that means something.
const DROPPED_WHEN_ZERO: [&str; 9] = [
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "readOnly",
    "stdin",
    "stdinOnce",
    "tty",
];

/// The fields that hold quantities, which the API server spells its own way: `0.5` as `500m`.
const QUANTITIES: [&str; 5] = ["divisor", "limits", "overhead", "requests", "sizeLimit"];

/// Makes the manifest's pod spec the same as the other object's, wherever the API server would store them the same.
pub fn align(manifest: &mut Value, other: &Value) {
    if let (Some(spec), Some(other)) = (manifest.pointer_mut(POD_SPEC), other.pointer(POD_SPEC)) {
        align_value(spec, other);
    }
}

fn align_value(value: &mut Value, other: &Value) {
    match (value, other) {
        (Value::Object(fields), Value::Object(others)) => align_fields(fields, others),
        (Value::Array(items), Value::Array(others)) => {
            for (index, item) in items.iter_mut().enumerate() {
                // A variable that was lost moves the later ones.
                let namesake = || {
                    let mut named = others.iter().filter(|it| it["name"].is_string());
                    named.find(|it| it["name"] == item["name"])
                };
                let in_place = others.get(index).filter(|it| it["name"] == item["name"]);
                if let Some(other_item) = in_place.or_else(namesake) {
                    align_value(item, other_item);
                }
            }
        }
        _ => {}
    }
}

fn align_fields(fields: &mut Map<String, Value>, others: &Map<String, Value>) {
    let other_has = |field: &str| others.get(field).is_some_and(|it| !it.is_null());
    fields.retain(|field, value| other_has(field) || !is_not_stored(field, value));
    for (field, other) in others {
        let is_unset = fields.get(field).is_none_or(is_blank);
        if is_unset && is_default(field, other, fields) {
            fields.insert(field.clone(), other.clone());
        } else if let Some(value) = fields.get_mut(field) {
            if QUANTITIES.contains(&field.as_str()) {
                respell_quantities(value, other);
            }
            align_value(value, other);
        }
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(list) => list.is_empty(),
        Value::Object(map) => map.values().all(|it| !it.is_string() && is_blank(it)),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn is_not_stored(field: &str, value: &Value) -> bool {
    let is_zero = *value == false || *value == 0;
    is_blank(value) || (is_zero && DROPPED_WHEN_ZERO.contains(&field))
}

/// Whether the API server would give the field this value, in a map that has these other fields.
fn is_default(field: &str, value: &Value, siblings: &Map<String, Value>) -> bool {
    match field {
        "imagePullPolicy" => {
            let image = siblings.get("image").and_then(Value::as_str);
            *value == default_pull_policy(image.unwrap_or_default())
        }
        // Only a pod has this default. On an init container, the same value makes a sidecar.
        "restartPolicy" => *value == "Always" && siblings.contains_key("containers"),
        // A stored container always has `resources: {}`.
        _ if value.as_object().is_some_and(Map::is_empty) => true,
        _ => DEFAULTS
            .iter()
            .any(|(name, json)| *name == field && value.to_string().as_str() == *json),
    }
}

/// An image with neither a tag nor a digest is `latest`.
fn default_pull_policy(image: &str) -> &'static str {
    // The colon before a registry's port is no tag.
    let name = image.rsplit('/').next().unwrap_or_default();
    let is_latest = match name.split_once(':') {
        Some((_, tag)) => tag == "latest" || tag.starts_with("latest@"),
        None => true,
    };
    if is_latest { "Always" } else { "IfNotPresent" }
}

fn respell_quantities(value: &mut Value, other: &Value) {
    if let Value::Object(resources) = value {
        for (resource, quantity) in resources {
            respell_quantities(quantity, &other[resource]);
        }
    } else if let (Some(amount), Some(other_amount)) = (thousandths(value), thousandths(other))
        && amount == other_amount
    {
        *value = other.clone();
    }
}

/// A quantity such as `1.5Gi`, in the smallest unit that the API server keeps.
fn thousandths(quantity: &Value) -> Option<f64> {
    let text = match quantity {
        Value::String(text) => text.clone(),
        number => number.to_string(),
    };
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "m" => 1e-3,
        "" => 1.0,
        "k" => 1e3,
        "M" => 1e6,
        "G" => 1e9,
        "T" => 1e12,
        "Ki" => 1024_f64,
        "Mi" => 1024_f64.powi(2),
        "Gi" => 1024_f64.powi(3),
        "Ti" => 1024_f64.powi(4),
        _ => return None,
    };
    let exact = number.parse::<f64>().ok()? * unit * 1000.0;
    // The API server rounds up. The margin is for the error of a float.
    Some((exact - 0.01).ceil())
}
