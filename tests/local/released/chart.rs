//! The chart's values: their defaults, and what the schema accepts.

use serde_json::{Value, json};

use super::data::{assert_keeps, released_text};
use crate::harness::ROOT;

fn todays_text(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/deploy/chart/{name}")).unwrap()
}

const CHARTS: [&str; 3] = ["chart-1", "chart-2", "chart-3"];

#[test]
fn every_value_keeps_its_default() {
    let today: Value = serde_saphyr::from_str(&todays_text("values.yaml")).unwrap();
    for chart in CHARTS {
        let released = serde_saphyr::from_str(&released_text(&format!("{chart}/values.yaml")));
        assert_keeps(&released.unwrap(), &today, chart);
    }
}

#[test]
fn the_schema_accepts_all_that_it_accepted() {
    let today: Value = serde_json::from_str(&todays_text("values.schema.json")).unwrap();
    for chart in CHARTS {
        let released = released_text(&format!("{chart}/values.schema.json"));
        let released: Value = serde_json::from_str(&released).unwrap();
        let released = without_references(&released, &released);
        assert_eq!(check_accepts(&released, &today, &today), Ok(()), "{chart}");
    }
}

/// Puts each `$ref`'s target, a part of `root`, in its place.
fn without_references(schema: &Value, root: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        let target = root.pointer(reference.trim_start_matches('#')).unwrap();
        return without_references(target, root);
    }
    let Some(members) = schema.as_object() else {
        return schema.clone();
    };
    let resolved = members
        .iter()
        .map(|(key, value)| (key.clone(), without_references(value, root)));
    Value::Object(resolved.collect())
}

#[test]
fn the_comparison_of_schemas_passes_additions_and_fails_restrictions() {
    let with_mode = |mode: Value| json!({"properties": {"mode": mode}});
    let released = with_mode(json!({"enum": ["a", "b"]}));
    let passes = |today: Value| check_accepts(&released, &today, &today).is_ok();

    assert!(passes(with_mode(json!({"enum": ["a", "b", "c"]}))));
    assert!(passes(with_mode(
        json!({"anyOf": [{"type": "object"}, {"enum": ["a", "b"]}]})
    )));
    assert!(!passes(with_mode(json!({"enum": ["a"]}))));
    assert!(!passes(with_mode(
        json!({"enum": ["a", "b"], "maxLength": 0})
    )));
    assert!(!passes(json!({"properties": {}})));
}

/// Checks that the schema `today`, a part of `root`, is no stricter than `released`. If it is, says where.
fn check_accepts(released: &Value, today: &Value, root: &Value) -> Result<(), String> {
    if let Some(reference) = today["$ref"].as_str() {
        let target = root.pointer(reference.trim_start_matches('#')).unwrap();
        return check_accepts(released, target, root);
    }
    for (name, property) in released["properties"].as_object().into_iter().flatten() {
        let Some(todays_property) = today["properties"].get(name) else {
            return Err(format!("{name} is gone"));
        };
        check_accepts(property, todays_property, root).map_err(|why| format!("{name}: {why}"))?;
    }
    for (keyword, rule) in today.as_object().into_iter().flatten() {
        let before = &released[keyword];
        let is_no_stricter = match keyword.as_str() {
            "properties" | "definitions" | "description" | "title" | "default" | "$comment" => true,
            // These two say nothing about a value that is no object.
            "additionalProperties" | "required" if !takes_objects(released) => true,
            "items" | "additionalProperties" if rule.is_object() => {
                check_accepts(before, rule, root).map_err(|why| format!("{keyword}: {why}"))?;
                true
            }
            "anyOf" | "oneOf" => {
                let mut choices = as_list(rule).iter();
                choices.any(|choice| check_accepts(released, choice, root).is_ok())
            }
            "type" | "enum" => !before.is_null() && is_subset(before, rule),
            "required" => is_subset(rule, before),
            _ => rule == before,
        };
        if !is_no_stricter {
            return Err(format!("{keyword} was {before}, and is {rule}"));
        }
    }
    Ok(())
}

fn takes_objects(schema: &Value) -> bool {
    schema["type"].is_null() || as_list(&schema["type"]).contains(&json!("object"))
}

fn is_subset(part: &Value, whole: &Value) -> bool {
    as_list(part)
        .iter()
        .all(|item| as_list(whole).contains(item))
}

/// A schema may give one `type` or a list of them.
fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}
