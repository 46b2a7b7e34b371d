mod offenders;
mod plain;
mod properties;
mod responses;
mod rules;

use serde_json::{Value, json};

/// A merge patch on an object's template annotations.
fn template(annotations: Value) -> Value {
    json!({"spec": {"template": {"metadata": {"annotations": annotations}}}})
}
