//! The entries of an object's `managedFields`.

use jiff::Timestamp;
use serde::Deserialize;

use super::json::{Json, Text, or_empty};
use super::unreadable::Unreadable;

const MAX_ENTRIES: usize = 10_000;

/// Where an entry has the pod template's containers.
pub const CONTAINERS_PATH: [&str; 4] = ["f:spec", "f:template", "f:spec", "f:containers"];

/// What an entry calls the item of a list that has this value in this field: `k:{"name":"app"}`.
pub fn list_item_key(field: &str, value: &str) -> String {
    let value = serde_json::to_string(value).expect("any text is a JSON string");
    ["k:{\"", field, "\":", &value, "}"].concat()
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ManagedFieldsEntry<'a> {
    manager: Option<Text<'a>>,
    pub operation: Option<Text<'a>>,
    pub api_version: Option<Text<'a>>,
    pub subresource: Option<Text<'a>>,
    /// UTC in whole seconds, so text order is time order.
    pub time: Option<Text<'a>>,
    #[serde(rename = "fieldsV1")]
    pub fields: Option<Json<'a>>,
}

impl<'a> ManagedFieldsEntry<'a> {
    pub fn manager(&self) -> &str {
        or_empty(&self.manager)
    }

    pub fn parsed_time(&self) -> Option<Timestamp> {
        self.time.as_deref()?.parse().ok()
    }

    /// What the entry's manager owns under this path.
    pub fn fields_at(&self, path: &[impl AsRef<str>]) -> Option<Json<'a>> {
        self.fields?.at(path).ok()?
    }

    pub(super) fn all_in(managed_fields: Json<'a>) -> Result<Vec<Self>, Unreadable> {
        let mut items = Vec::new();
        managed_fields.for_each_item(|index, item| {
            if index <= MAX_ENTRIES {
                items.push(item);
            }
        })?;
        if items.len() > MAX_ENTRIES {
            return Err(Unreadable::expected("fewer entries"));
        }
        items.into_iter().map(Json::parse_map).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::workload::Object;

    /// `None` if the entries cannot be read.
    fn managers_in(managed_fields: &Value) -> Option<Vec<String>> {
        let text =
            json!({"metadata": {"managedFields": managed_fields, "name": "web"}}).to_string();
        let object = Object::parse(&text).unwrap();
        assert_eq!(object.name(), "web");
        let entries = object.managed_fields().ok()?;
        Some(entries.iter().map(|it| it.manager().to_owned()).collect())
    }

    #[test]
    fn entries_keep_their_order_and_null_is_no_entries() {
        let two = json!([{"manager": "helm", "time": null}, {"manager": "a\"b", "more": [1]}]);
        assert_eq!(managers_in(&two).unwrap(), ["helm", "a\"b"]);
        assert_eq!(managers_in(&Value::Null), Some(Vec::new()));
    }

    #[test]
    fn another_shape_leaves_the_rest_of_the_object_readable() {
        let scalars = [json!("..."), json!(true), json!(1), json!(-1), json!(0.5)];
        let lists = scalars.iter().map(|scalar| json!([scalar]));
        let others = [
            json!({"manager": "helm"}),
            json!([null]),
            json!([["helm"]]),
            json!([{"manager": {"name": "helm"}}]),
        ];
        for managed_fields in lists.chain(scalars.clone()).chain(others) {
            assert_eq!(managers_in(&managed_fields), None, "{managed_fields}");
        }
    }

    #[test]
    fn a_list_past_the_limit_is_unreadable_and_not_cut_short() {
        let list_of = |length| Value::from(vec![json!({}); length]);
        assert_eq!(
            managers_in(&list_of(MAX_ENTRIES)).unwrap().len(),
            MAX_ENTRIES
        );
        assert_eq!(managers_in(&list_of(MAX_ENTRIES + 1)), None);
    }
}
