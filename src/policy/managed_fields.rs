//! What an object's `managedFields` say about who wrote what.

use std::collections::BTreeMap;

use crate::workload::markers::Slot;
use crate::workload::{Json, ManagedFieldsEntry, Object, list_item_key, or_empty};

/// Longer managedFields are no evidence. etcd stores no object much larger than this.
const MAX_BYTES: usize = 1 << 20;
/// The API server takes 128 characters.
const MAX_MANAGER: usize = 512;
/// No schema nests its fields deeper.
const MAX_DEPTH: usize = 128;

/// The API server keeps one entry for each of these.
fn identity<'e>(entry: &'e ManagedFieldsEntry) -> [&'e str; 4] {
    [
        entry.manager(),
        or_empty(&entry.operation),
        or_empty(&entry.api_version),
        or_empty(&entry.subresource),
    ]
}

/// An entry that only shrank is a victim's, and one that went back in time is a copy from the writer's cache.
fn was_written_since(entry: &ManagedFieldsEntry, before: &ManagedFieldsEntry) -> bool {
    let (time, time_before) = (or_empty(&entry.time), or_empty(&before.time));
    if time != time_before {
        return time > time_before;
    }
    match (entry.fields, before.fields) {
        (Some(fields), Some(fields_before)) => has_more_fields(fields, fields_before, 0),
        _ => false,
    }
}

/// Whether one set of fields has a field that the other lacks.
fn has_more_fields(fields: Json, other: Json, depth: usize) -> bool {
    if fields == other || depth >= MAX_DEPTH {
        return false;
    }
    let mut others = BTreeMap::new();
    let _not_a_set = other.for_each_member(|name, children| {
        others.insert(name, children);
    });
    let mut has_more = false;
    let _not_a_set = fields.for_each_member(|name, children| {
        has_more |= match others.get(&name) {
            Some(other_children) => has_more_fields(children, *other_children, depth + 1),
            None => true,
        };
    });
    has_more
}

/// The entries of one object. Unreadable ones cost evidence, never a verdict.
#[derive(Debug, Default)]
pub(super) struct ManagedFields<'a> {
    entries: Vec<ManagedFieldsEntry<'a>>,
    is_unreadable: bool,
}

impl<'a> ManagedFields<'a> {
    pub fn of(object: &Object<'a>) -> Self {
        let entries = read_entries(object);
        Self {
            is_unreadable: entries.is_none(),
            entries: entries.unwrap_or_default(),
        }
    }

    pub fn has_manager(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.manager() == name)
    }

    /// The managers of the field at this path, in the order of their entries.
    pub fn managers_at<'s>(&'s self, path: &[impl AsRef<str>]) -> impl Iterator<Item = &'s str> {
        let owners = self
            .entries
            .iter()
            .filter(move |entry| entry.fields_at(path).is_some());
        owners.map(ManagedFieldsEntry::manager)
    }

    /// For each slot, its managers in alphabetical order.
    pub fn managers_of(&self, slots: &[&Slot]) -> Vec<Vec<&str>> {
        let mut managers = match slots {
            [only] => vec![self.managers_at(&only.managed_fields_path()).collect()],
            _ => self.managers_of_many(slots),
        };
        for names in &mut managers {
            names.sort_unstable();
        }
        managers
    }

    /// Slots that share a map cost one look at it.
    fn managers_of_many(&self, slots: &[&Slot]) -> Vec<Vec<&str>> {
        let mut wanted: BTreeMap<Vec<_>, BTreeMap<_, usize>> = BTreeMap::new();
        for (index, slot) in slots.iter().enumerate() {
            let mut path = slot.managed_fields_path();
            let field = path.pop().expect("a slot has a key");
            wanted.entry(path).or_default().insert(field, index);
        }
        let mut managers = vec![Vec::new(); slots.len()];
        for (parent, fields) in &wanted {
            for entry in &self.entries {
                let Some(owned) = entry.fields_at(parent) else {
                    continue;
                };
                let _not_a_set = owned.for_each_member(|field, _| {
                    if let Some(index) = fields.get(&*field) {
                        managers[*index].push(entry.manager());
                    }
                });
            }
        }
        managers
    }

    /// The only manager of the owner reference with this uid.
    pub fn manager_of_owner_reference(&self, uid: &str) -> Option<&str> {
        let reference = list_item_key("uid", uid);
        let path = ["f:metadata", "f:ownerReferences", &reference];
        sole_name(self.managers_at(&path))
    }

    /// The only manager whose entry was added, grew or moved forward in time since `old`.
    pub fn only_writer_since(&self, old: &Self) -> Option<&str> {
        // Every entry would look new.
        if old.is_unreadable {
            return None;
        }
        let before: BTreeMap<_, _> = old
            .entries
            .iter()
            .map(|entry| (identity(entry), entry))
            .collect();
        let is_written = |entry: &&ManagedFieldsEntry| match before.get(&identity(entry)) {
            Some(before) => was_written_since(entry, before),
            None => true,
        };
        let of_this_resource = self
            .entries
            .iter()
            .filter(|entry| or_empty(&entry.subresource).is_empty());
        sole_name(
            of_this_resource
                .filter(is_written)
                .map(ManagedFieldsEntry::manager),
        )
    }
}

fn read_entries<'a>(object: &Object<'a>) -> Option<Vec<ManagedFieldsEntry<'a>>> {
    let mut entries = object.managed_fields().ok()?;
    let fields = entries.iter().filter_map(|entry| entry.fields);
    if fields.map(|fields| fields.as_str().len()).sum::<usize>() > MAX_BYTES {
        return None;
    }
    entries.retain(|entry| (1..=MAX_MANAGER).contains(&entry.manager().len()));
    Some(entries)
}

/// The name that all of them share, if they do.
pub(super) fn sole_name<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut names = names.into_iter();
    let first = names.next()?;
    names.all(|name| name == first).then_some(first)
}
