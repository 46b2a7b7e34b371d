//! The patches that change guarded values. A JSON Patch that does not apply would fail the user's write.

use std::collections::{BTreeMap, BTreeSet};

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation, TestOperation};
use serde_json::{Value, json};

use super::slot::{Place, Slot, VariablePlace};
use crate::workload::json::Json;
use crate::workload::object::Object;
use crate::workload::text::json_line;

/// What a repair does about one guarded key, in the new object.
#[derive(Debug)]
pub enum Restoration<'a> {
    Set(Slot<'a>, Json<'a>),
    Drop(Slot<'a>),
    Variable {
        remove: Vec<VariablePlace<'a>>,
        insert: Vec<Insertion<'a>>,
    },
}

#[derive(Debug)]
pub struct Insertion<'a> {
    /// The container in the new object, and the position that the variable had in the old one.
    pub place: VariablePlace<'a>,
    /// The length of that container's `env` before the repair, if it has one.
    pub env_length: Option<usize>,
    pub entry: Json<'a>,
}

/// One marker of the stored object, and the text that it is to have. With none, it is removed.
pub struct Release<'r> {
    pub slot: &'r Slot<'r>,
    pub text: Option<&'r str>,
}

fn pointer(path: &[impl AsRef<str>]) -> PointerBuf {
    PointerBuf::from_tokens(path.iter().map(AsRef::as_ref))
}

fn add(path: PointerBuf, value: Value) -> PatchOperation {
    PatchOperation::Add(AddOperation { path, value })
}

fn remove(path: PointerBuf) -> PatchOperation {
    PatchOperation::Remove(RemoveOperation { path })
}

/// A number too large to parse goes back as its text.
fn to_value(json: Json) -> Value {
    json.parse().unwrap_or_else(|_| json.as_str().into())
}

/// The JSON Patch that makes these restorations in the object.
pub fn restoring_patch(object: &Object, restorations: &[&Restoration]) -> Vec<PatchOperation> {
    let (mut maps, mut edits) = (BTreeSet::new(), Vec::new());
    let (mut removals, mut insertions) = (Vec::new(), Vec::new());
    for restoration in restorations {
        match restoration {
            Restoration::Set(slot, value) => {
                if let Place::Annotation { map } = slot.place {
                    maps.insert(map);
                }
                edits.push(add(pointer(&slot.path()), to_value(*value)));
            }
            Restoration::Drop(slot) => edits.push(remove(pointer(&slot.path()))),
            Restoration::Variable { remove, insert } => {
                removals.extend(remove);
                insertions.extend(insert);
            }
        }
    }
    [
        create_missing(object, &maps),
        edits,
        edit_variables(removals, insertions),
    ]
    .concat()
}

/// Creates whatever is missing on the way to these maps, and the maps themselves.
fn create_missing(object: &Object, maps: &BTreeSet<&str>) -> Vec<PatchOperation> {
    let mut missing = BTreeSet::new();
    for map in maps {
        let path: Vec<_> = map.split('.').collect();
        // The first step, `metadata` or `spec`, is there.
        for length in 2..=path.len() {
            if !matches!(object.at(&path[..length]), Ok(Some(_))) {
                missing.insert(path[..length].to_vec());
            }
        }
    }
    missing
        .iter()
        .map(|path| add(pointer(path), json!({})))
        .collect()
}

/// Removes from the last position down and inserts from the first up, so that no step shifts the next.
fn edit_variables(
    mut removals: Vec<&VariablePlace>,
    mut insertions: Vec<&Insertion>,
) -> Vec<PatchOperation> {
    removals.sort();
    insertions.sort_by_key(|insertion| &insertion.place);
    let mut patch: Vec<_> = removals
        .iter()
        .rev()
        .map(|place| remove(pointer(&place.path())))
        .collect();

    let mut lengths = BTreeMap::new();
    for Insertion {
        place,
        env_length,
        entry,
    } in insertions
    {
        let env = pointer(&place.env_path());
        if env_length.is_none() && !lengths.contains_key(&env) {
            patch.push(add(env.clone(), json!([])));
        }
        let length = lengths.entry(env.clone()).or_insert_with(|| {
            let removed = removals
                .iter()
                .filter(|other| other.is_in_container_of(place))
                .count();
            env_length.unwrap_or_default() - removed
        });
        patch.push(add(
            env.with_trailing_token(place.position.min(*length)),
            to_value(*entry),
        ));
        *length += 1;
    }
    patch
}

/// The `--type` and the patch, as JSON, with which kubectl makes these changes to the stored object.
pub fn release_patch(mut releases: Vec<Release>) -> (&'static str, String) {
    if releases
        .iter()
        .all(|release| release.slot.variable_place().is_none())
    {
        return ("merge", json_line(&merge_patch(&releases)));
    }
    // A merge patch would have to repeat every container, and a strategic one does not work on a custom resource.
    releases.sort_by_key(|release| release.slot.variable_place());
    let mut patch = Vec::new();
    for Release { slot, text } in releases.iter().rev() {
        let mut path = pointer(&slot.path());
        if slot.variable_place().is_some() {
            let name = TestOperation {
                path: path.with_trailing_token("name"),
                value: json!(slot.key),
            };
            patch.push(PatchOperation::Test(name));
            if text.is_some() {
                path.push_back("value");
            }
        }
        patch.push(match text {
            Some(text) => add(path, json!(text)),
            None => remove(path),
        });
    }
    ("json", json_line(&patch))
}

fn merge_patch(releases: &[Release]) -> Value {
    let mut patch = json!({});
    for Release { slot, text } in releases {
        let mut place = &mut patch;
        for key in slot.path() {
            if !place.is_object() {
                *place = json!({});
            }
            place = &mut place[&*key];
        }
        *place = json!(text);
    }
    patch
}
