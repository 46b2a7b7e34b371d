//! Reads JSON values, of which any may be absent.

use jiff::Timestamp;
use serde_json::Value;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub fn time(value: &Value) -> Option<Timestamp> {
    text(value).parse().ok()
}
