//! What an object's `managedFields` say about who wrote what.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{self, Text};
use super::object::Object;
use super::write::Place;

/// Longer managedFields are no evidence. etcd stores no object much larger than this.
const MAX_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    manager: Option<Text<'a>>,
    operation: Option<Text<'a>>,
    #[serde(rename = "apiVersion")]
    api_version: Option<Text<'a>>,
    subresource: Option<Text<'a>>,
    /// UTC in whole seconds, so text order is time order.
    time: Option<Text<'a>>,
    #[serde(rename = "fieldsV1")]
    fields: Option<&'a RawValue>,
}

impl<'a> Entry<'a> {
    fn manager(&self) -> Option<&str> {
        self.manager.as_deref().filter(|manager| !manager.is_empty())
    }

    fn identity(&self) -> [Option<&str>; 4] {
        [&self.manager, &self.operation, &self.api_version, &self.subresource].map(Option::as_deref)
    }

    fn fields_under(&self, path: &[&str]) -> Option<&'a RawValue> {
        path.iter().try_fold(self.fields?, |fields, step| json::member(Some(fields), step).ok()?)
    }

    fn grew_from(&self, before: &Self) -> bool {
        if json::same_text(before.fields, self.fields) {
            return false;
        }
        let fields = |entry: &Self| {
            let mut fields = BTreeSet::new();
            json::fingerprints((), entry.fields?, &mut |field| _ = fields.insert(field)).ok()?;
            Some(fields)
        };
        fields(self).zip(fields(before)).is_some_and(|(now, before)| !now.is_subset(&before))
    }
}

/// The entries of one object. Unreadable ones count as none: they cost evidence, never a verdict.
pub(super) struct ManagedFields<'a>(Vec<Entry<'a>>);

/// The managers of each annotation in one place.
#[derive(Default)]
pub(super) struct Owners(BTreeMap<String, BTreeSet<String>>);

impl Owners {
    pub fn of(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.get(key).into_iter().flatten().map(String::as_str)
    }
}

impl<'a> ManagedFields<'a> {
    pub fn of(object: &Object<'a>) -> Self {
        let entries = object.metadata().managed_fields.filter(|entries| entries.get().len() <= MAX_BYTES);
        Self(entries.and_then(|entries| Vec::deserialize(entries).ok()).unwrap_or_default())
    }

    pub fn has_manager(&self, name: &str) -> bool {
        self.0.iter().any(|entry| entry.manager() == Some(name))
    }

    /// Who owns the annotations that `wanted` picks.
    pub fn owners(&self, place: Place, wanted: impl Fn(&str) -> bool) -> Owners {
        let path: &[&str] = match place {
            Place::Own => &["f:metadata", "f:annotations"],
            Place::Template => &["f:spec", "f:template", "f:metadata", "f:annotations"],
        };
        let mut owners = Owners::default();
        for entry in &self.0 {
            let Some(manager) = entry.manager() else { continue };
            let _unreadable = json::members(entry.fields_under(path), |field, _| {
                if let Some(key) = field.strip_prefix("f:").filter(|key| wanted(key)) {
                    owners.0.entry(key.to_owned()).or_default().insert(manager.to_owned());
                }
            });
        }
        owners
    }

    /// The only manager of the owner reference with this uid.
    pub fn owner_of_reference(&self, uid: &str) -> Option<&str> {
        let reference = format!(r#"k:{{"uid":"{uid}"}}"#);
        let path = ["f:metadata", "f:ownerReferences", &reference];
        the_only(self.0.iter().filter(|entry| entry.fields_under(&path).is_some()).filter_map(Entry::manager))
    }

    /// The only manager whose entry was added, grew or was re-dated since `old`.
    ///
    /// An entry that only shrank is a victim's, and one that went back in time is a copy from the writer's cache.
    pub fn only_writer_since(&self, old: &Self) -> Option<&str> {
        let before: HashMap<_, _> = old.0.iter().map(|entry| (entry.identity(), entry)).collect();
        let of_this_resource = self.0.iter().filter(|entry| entry.subresource.as_deref().unwrap_or("").is_empty());
        let written = of_this_resource.filter(|entry| {
            before
                .get(&entry.identity())
                .is_none_or(|before| entry.time > before.time || (entry.time == before.time && entry.grew_from(before)))
        });
        the_only(written.filter_map(Entry::manager))
    }
}

/// The name that all of them share, if they do.
pub(super) fn the_only<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let first = names.next()?;
    names.all(|name| name == first).then_some(first)
}
