//! Tells a data file, such as a dashboard or a chart's values, from a manifest that is broken.

use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

use super::files::open;

/// A data file may have one of these at its top, as Grafana's provisioning has `apiVersion`.
const MANIFEST_KEYS: [&str; 4] = ["apiversion", "kind", "metadata", "spec"];
/// A longer file is judged by its start.
const LOOKED_AT_BYTES: u64 = 16 << 20;

/// For a file in which no Kubernetes object was found. In doubt, it is a manifest.
pub(super) fn is_data(path: &Path) -> bool {
    start_of(path).is_ok_and(|text| !looks_like_a_manifest(&text))
}

fn start_of(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    open(path)?.take(LOOKED_AT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).to_lowercase())
}

fn looks_like_a_manifest(text: &str) -> bool {
    let json = serde_json::from_str::<Value>(text);
    let is_at_the_top = |key: &str| match &json {
        Ok(Value::Array(items)) => items.iter().any(|item| item.get(key).is_some()),
        Ok(object) => object.get(key).is_some(),
        Err(_) => starts_a_line(key, text) || text.contains(&format!("\"{key}\":")),
    };
    let keys = MANIFEST_KEYS.iter().filter(|key| is_at_the_top(key));
    keys.count() > 1
}

fn starts_a_line(key: &str, yaml: &str) -> bool {
    let lines = yaml.lines().map(|line| line.trim_start_matches("- "));
    lines
        .filter_map(|line| line.split_once(':'))
        .any(|(start, _)| start.trim_end() == key)
}
