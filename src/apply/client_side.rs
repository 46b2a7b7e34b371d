//! What a client-side `kubectl apply` of a manifest makes of a stored object.

use serde_json::{Map, Value};

use crate::workload::api_kind::is_custom_group;

/// Where kubectl keeps the manifest that it applied last.
const LAST_APPLIED: &str =
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";

/// The lists of a pod template that are merged, each with the field that tells its items apart.
const MERGE_KEYS: [(&str, &str); 13] = [
    ("claims", "name"),
    ("containers", "name"),
    ("env", "name"),
    ("hostAliases", "ip"),
    ("imagePullSecrets", "name"),
    ("initContainers", "name"),
    ("ports", "containerPort"),
    ("resourceClaims", "name"),
    ("schedulingGates", "name"),
    ("topologySpreadConstraints", "topologyKey"),
    ("volumeDevices", "devicePath"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PatchType {
    /// For Kubernetes' own kinds. It merges some lists item by item.
    Strategic,
    /// For custom resources. It replaces every list.
    JsonMerge,
}

impl PatchType {
    pub fn of(group: &str) -> Self {
        if is_custom_group(group) {
            Self::JsonMerge
        } else {
            Self::Strategic
        }
    }

    /// A field that the manifest leaves out stays, unless the manifest that was applied last had it.
    pub fn apply(self, stored: &Value, manifest: &Value) -> Value {
        let last_applied = stored
            .pointer(LAST_APPLIED)
            .and_then(Value::as_str)
            .and_then(|json| serde_json::from_str(json).ok());
        self.apply_after(&last_applied.unwrap_or_default(), stored, manifest)
    }

    /// The same, given the manifest that was applied last.
    pub fn apply_after(self, last_applied: &Value, stored: &Value, manifest: &Value) -> Value {
        self.merge("", stored, last_applied, manifest)
    }

    fn merge(self, field: &str, stored: &Value, last_applied: &Value, manifest: &Value) -> Value {
        match (manifest, self.merge_key(field)) {
            (Value::Object(manifest), _) => self.merge_map(stored, last_applied, manifest),
            (Value::Array(manifest), Some(key)) => {
                self.merge_list(key, items(stored), items(last_applied), manifest)
            }
            _ => manifest.clone(),
        }
    }

    fn merge_key(self, field: &str) -> Option<&'static str> {
        if self == Self::JsonMerge {
            return None;
        }
        let (_, key) = MERGE_KEYS.iter().find(|(list, _)| *list == field)?;
        Some(key)
    }

    fn merge_map(
        self,
        stored: &Value,
        last_applied: &Value,
        manifest: &Map<String, Value>,
    ) -> Value {
        let mut merged = stored.as_object().cloned().unwrap_or_default();
        merged.retain(|field, _| last_applied.get(field).is_none());
        for (field, value) in manifest {
            // A JSON merge patch has a null only where the manifest differs from the last one.
            let is_left_out_of_patch = self == Self::JsonMerge
                && value.is_null()
                && last_applied.get(field) == Some(value);
            let value = if is_left_out_of_patch {
                stored[field].clone()
            } else {
                self.merge(field, &stored[field], &last_applied[field], value)
            };
            if value.is_null() {
                merged.remove(field);
            } else {
                merged.insert(field.clone(), value);
            }
        }
        merged.into()
    }

    /// The manifest's items keep its order. Someone else's item stays ahead of the stored items that it was ahead of.
    fn merge_list(
        self,
        key: &str,
        stored: &[Value],
        last_applied: &[Value],
        manifest: &[Value],
    ) -> Value {
        let others_items = (0..stored.len()).filter(|&place| {
            let is_in = |list| counterpart(key, stored, place, list).is_some();
            !is_in(manifest) && !is_in(last_applied)
        });
        let mut others_items = others_items.peekable();
        let mut merged = Vec::new();
        for (index, item) in manifest.iter().enumerate() {
            let Some(place) = counterpart(key, manifest, index, stored) else {
                merged.push(self.merge("", &Value::Null, &Value::Null, item));
                continue;
            };
            while let Some(earlier) = others_items.next_if(|other| *other < place) {
                merged.push(stored[earlier].clone());
            }
            let last_item = counterpart(key, manifest, index, last_applied)
                .map_or(&Value::Null, |last| &last_applied[last]);
            merged.push(self.merge("", &stored[place], last_item, item));
        }
        merged.extend(others_items.map(|place| stored[place].clone()));
        merged.into()
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Where `list[index]` is in another list. A key can repeat, as a port for both TCP and UDP does.
fn counterpart(key: &str, list: &[Value], index: usize, other: &[Value]) -> Option<usize> {
    let has_same_key = |item: &Value| item[key] == list[index][key];
    let repeats = list[..index].iter().filter(|it| has_same_key(it)).count();
    (0..other.len())
        .filter(|&place| has_same_key(&other[place]))
        .nth(repeats)
}
