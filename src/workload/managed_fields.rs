//! The entries of an object's `managedFields`.
//!
//! They are half of an object's text, so they are split while the object is read, which saves a pass over them.
//! Whatever shape they have, the rest of the object stays readable.

use serde::Deserialize;

use super::any_shape::{AnyShape, BoundedList, MaybeList, MaybeMap, MaybeText};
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

#[derive(Debug)]
pub struct ManagedFieldsEntry<'a> {
    manager: Option<Text<'a>>,
    pub operation: Option<Text<'a>>,
    pub api_version: Option<Text<'a>>,
    pub subresource: Option<Text<'a>>,
    /// UTC in whole seconds, so text order is time order.
    pub time: Option<Text<'a>>,
    pub fields: Option<Json<'a>>,
}

impl<'a> ManagedFieldsEntry<'a> {
    pub fn manager(&self) -> &str {
        or_empty(&self.manager)
    }

    /// What the entry's manager owns under this path.
    pub fn fields_at(&self, path: &[impl AsRef<str>]) -> Option<Json<'a>> {
        let fields = self.fields?;
        // Most entries do not mention the field at all, and need not be opened.
        if !fields.may_contain(path.last()?.as_ref()) {
            return None;
        }
        fields.first_at(path)
    }
}

/// `managedFields` as they are written, which [`Self::entries`] checks.
#[derive(Debug, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct WrittenManagedFields<'a>(
    MaybeList<'a, MaybeMap<'a, WrittenEntry<'a>>, MAX_ENTRIES>,
);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct WrittenEntry<'a> {
    manager: Option<MaybeText<'a>>,
    operation: Option<MaybeText<'a>>,
    api_version: Option<MaybeText<'a>>,
    subresource: Option<MaybeText<'a>>,
    time: Option<MaybeText<'a>>,
    fields_v1: Option<Json<'a>>,
}

impl<'a> WrittenManagedFields<'a> {
    pub fn entries(&self) -> Result<Vec<ManagedFieldsEntry<'a>>, Unreadable> {
        let items = match &self.0 {
            AnyShape::List(BoundedList::Items(items)) => items,
            AnyShape::List(BoundedList::TooLong) => {
                return Err(Unreadable::expected("fewer entries"));
            }
            _ => return Err(Unreadable::expected("an array")),
        };
        let text = |field: &Option<MaybeText<'a>>| field.as_ref().map(MaybeText::text).transpose();
        let mut entries = Vec::with_capacity(items.len());
        for item in items {
            let AnyShape::Map(written) = item else {
                return Err(Unreadable::expected("an object"));
            };
            entries.push(ManagedFieldsEntry {
                manager: text(&written.manager)?,
                operation: text(&written.operation)?,
                api_version: text(&written.api_version)?,
                subresource: text(&written.subresource)?,
                time: text(&written.time)?,
                fields: written.fields_v1,
            });
        }
        Ok(entries)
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
