//! Whether a `null` in a manifest makes an apply remove a restart marker. It tries the apply on a made-up marker.

use serde_json::{Value, json};

use super::client_side::PatchType;
use crate::workload::markers::{AnnotationMap, MarkerRisk, Markers};
use crate::workload::{Json, LAST_APPLIED, Object};

const MARKER: &str = "rollout-guard.dev/made-up-marker";

/// For a manifest itself, and for the manifest that was last applied to any object.
pub fn risk_to_markers(
    group: &str,
    kind: &str,
    object: &Object,
    markers: &Markers,
) -> Option<MarkerRisk> {
    let mut maps = markers.maps_of(group, kind);
    maps.push(AnnotationMap::TEMPLATE);
    let risk_in = |manifest, is_last_applied| {
        risk_in(&manifest, is_last_applied, PatchType::of(group), &maps)
    };
    if !object.is_stored()
        && let Some(risk) = risk_in(as_value(object), false)
    {
        return Some(risk);
    }
    let last_applied = object.annotation(LAST_APPLIED)?.text();
    if !last_applied.contains("null") {
        return None;
    }
    risk_in(serde_json::from_str(&last_applied).ok()?, true)
}

/// The parts of an object that can hold a marker.
fn as_value(object: &Object) -> Value {
    let parsed = |json: Json| json.parse::<Value>().unwrap_or_default();
    let mut value = json!({"spec": object.spec.map_or(json!({}), parsed)});
    if let Some(annotations) = object.metadata.written_annotations {
        value["metadata"] = json!({"annotations": parsed(annotations)});
    }
    value
}

fn risk_in(
    manifest: &Value,
    is_last_applied: bool,
    patch: PatchType,
    maps: &[AnnotationMap],
) -> Option<MarkerRisk> {
    // What a first apply stores has no nulls. It also serves as the manifest with its nulls mended.
    let mended = patch.apply_after(&Value::Null, &Value::Null, manifest);
    for (field, stored) in with_a_marker_in_each_place(&mended, maps) {
        let loses_it = |last_applied, manifest| {
            !patch
                .apply_after(last_applied, &stored, manifest)
                .to_string()
                .contains(MARKER)
        };
        if loses_it(&Value::Null, &mended) {
            continue;
        }
        let is_for_each_apply = loses_it(manifest, manifest);
        if is_for_each_apply || (!is_last_applied && loses_it(&Value::Null, manifest)) {
            return Some(MarkerRisk {
                field,
                is_last_applied,
                is_for_each_apply,
            });
        }
    }
    None
}

/// Each place's path, and the object as it would be stored with a marker there.
fn with_a_marker_in_each_place(object: &Value, maps: &[AnnotationMap]) -> Vec<(String, Value)> {
    let mut versions = Vec::new();
    for map in maps {
        let keys = map.path.rsplit('.');
        let marked = keys.fold(json!({MARKER: "1"}), |inner, key| json!({key: inner}));
        let mut stored = object.clone();
        json_patch::merge(&mut stored, &marked);
        versions.push((map.path.to_owned(), stored));
    }
    for list in ["containers", "initContainers"] {
        let containers = object["spec"]["template"]["spec"][list].as_array();
        for (index, container) in containers.into_iter().flatten().enumerate() {
            if container.is_object() && container["env"].is_null() {
                let mut stored = object.clone();
                stored["spec"]["template"]["spec"][list][index]["env"] = json!([{"name": MARKER}]);
                versions.push((format!("spec.template.spec.{list}[{index}].env"), stored));
            }
        }
    }
    versions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_workload_is_at_risk_if_its_last_manifest_would_remove_a_marker_again() {
        let with_env =
            |env| json!({"spec": {"containers": [{"name": "app"}, {"name": "log", "env": env}]}});
        let annotations = Some(AnnotationMap::TEMPLATE.path);
        for (group, template, field) in [
            (
                "apps",
                json!({"metadata": {"annotations": null}}),
                annotations,
            ),
            (
                "apps",
                json!({"metadata": {"annotations": {}, "creationTimestamp": null}}),
                None,
            ),
            ("apps", json!({"metadata": {}}), None),
            (
                "apps",
                with_env(Value::Null),
                Some("spec.template.spec.containers[1].env"),
            ),
            ("apps", with_env(json!([])), None),
            (
                "argoproj.io",
                json!({"metadata": {"annotations": null}}),
                None,
            ),
            ("argoproj.io", with_env(Value::Null), None),
        ] {
            let applied = json!({"spec": {"template": template}}).to_string();
            let stored = json!({"metadata": {"uid": "1", "annotations": {LAST_APPLIED: applied}}})
                .to_string();
            let risk = risk_to_markers(
                group,
                "Any",
                &Object::parse(&stored).unwrap(),
                &Markers::default(),
            );
            assert_eq!(
                risk.map(|it| it.field).as_deref(),
                field,
                "{group}: {template}"
            );
        }
    }
}
