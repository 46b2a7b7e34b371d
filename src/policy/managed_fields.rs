//! What an object's `managedFields` say about who wrote what.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::json::{self, Misread, Raw, Reader};
use super::object::Object;
use super::write::Place;

/// Longer managedFields are no evidence. etcd stores no object much larger than this.
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Entry<'a> {
    manager: Option<Cow<'a, str>>,
    operation: Option<Cow<'a, str>>,
    api_version: Option<Cow<'a, str>>,
    subresource: Option<Cow<'a, str>>,
    /// UTC in whole seconds, so text order is time order.
    time: Option<Cow<'a, str>>,
    fields: Option<Raw<'a>>,
}

impl<'a> Entry<'a> {
    fn fill(&mut self, key: &str, reader: &mut Reader<'a>) -> Result<(), Misread> {
        let field = match key {
            "manager" => &mut self.manager,
            "operation" => &mut self.operation,
            "apiVersion" => &mut self.api_version,
            "subresource" => &mut self.subresource,
            "time" => &mut self.time,
            "fieldsV1" => return reader.raw().map(|fields| self.fields = fields),
            _ => return reader.skip(),
        };
        reader.text().map(|text| *field = text)
    }

    fn manager(&self) -> Option<&str> {
        self.manager.as_deref().filter(|manager| !manager.is_empty())
    }

    fn identity(&self) -> [Option<&str>; 4] {
        [&self.manager, &self.operation, &self.api_version, &self.subresource].map(Option::as_deref)
    }

    fn fields_under(&self, path: &[&str]) -> Option<Raw<'a>> {
        self.fields?.at(path)
    }

    fn grew_from(&self, before: &Self) -> bool {
        if before.fields == self.fields {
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
        let text = object.metadata.managed_fields.map(Raw::get).filter(|text| text.len() <= MAX_BYTES);
        let mut entries = Vec::new();
        let read = Reader::new(text.unwrap_or("null")).array(|reader| {
            entries.extend(reader.fields(Entry::fill)?.filter(|entry| entry.manager().is_some()));
            Ok(())
        });
        Self(read.map(|()| entries).unwrap_or_default())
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
        let before: BTreeMap<_, _> = old.0.iter().map(|entry| (entry.identity(), entry)).collect();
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
