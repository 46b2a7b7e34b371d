//! The objects in a text, each with the place where it stands.

use std::io::Read;

use anyhow::{Error, Result, anyhow, ensure};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::files::FileNames;
use super::mistake::without_value;
use super::origin::Origin;
use super::pieces::{Part, Piece};
use super::stream::{Chunk, for_each_chunk};
use crate::workload::{Json, Object};

const MAX_NESTED_LISTS: usize = 16;

pub struct Document<'a> {
    pub json: &'a str,
    pub object: Object<'a>,
    pub origin: &'a Origin,
}

/// Visits the objects in a file's bytes, whatever they are.
///
/// It goes on after an object that cannot be read, and after an error of `visit`, and returns those errors.
#[must_use]
pub fn for_each_in(
    file: &str,
    bytes: impl Read + Send + 'static,
    mut visit: impl FnMut(&Document) -> Result<()>,
) -> Vec<Error> {
    let mut unpacker = Unpacker {
        origin: Origin {
            file: file.into(),
            line: 1,
            source: None,
        },
        item_type: None,
        untyped_items: Vec::new(),
        visit: &mut visit,
        errors: Vec::new(),
    };
    let read = for_each_chunk(bytes, |chunk| unpacker.take(chunk));
    let mut errors = unpacker.errors;
    if let Err(error) = read {
        errors.push(Error::from(error).context(FileNames::of(&[file])));
    }
    errors
}

/// What the items of a typed list are. In the API server's own lists they do not say so themselves.
#[derive(Clone)]
struct ItemType {
    api_version: String,
    kind: String,
}

impl ItemType {
    fn of(list: &Object) -> Option<Self> {
        let kind = list.kind().strip_suffix("List")?;
        if kind.is_empty() || list.api_version().is_empty() {
            return None;
        }
        Some(Self {
            api_version: list.api_version().to_owned(),
            kind: kind.to_owned(),
        })
    }

    fn add_to(&self, item: Json) -> Result<Box<RawValue>> {
        let mut fields: Map<String, Value> = item.parse()?;
        fields.insert("apiVersion".into(), self.api_version.as_str().into());
        fields.insert("kind".into(), self.kind.as_str().into());
        Ok(to_raw_value(&fields)?)
    }
}

/// A custom resource can have `items` too, and a kind that ends in `List`, but no list has a name.
fn is_list(object: &Object) -> bool {
    let kind = object.kind();
    (kind.is_empty() || kind.ends_with("List")) && object.name().is_empty()
}

/// kubectl prints a list's `kind` below its items, and YAML has no other sign of its end.
fn ensure_whole(list: &Object) -> Result<()> {
    ensure!(
        list.api_version().is_empty() || !list.kind().is_empty(),
        "the list has no `kind` after its items, so it is cut short"
    );
    Ok(())
}

/// Turns the pieces of documents into objects.
struct Unpacker<'a> {
    origin: Origin,
    /// Of the list that is being read.
    item_type: Option<ItemType>,
    /// Items with no kind, which wait until the rest of their document says what they are.
    untyped_items: Vec<Piece>,
    visit: &'a mut dyn FnMut(&Document) -> Result<()>,
    errors: Vec<Error>,
}

impl Unpacker<'_> {
    fn take(&mut self, chunk: Chunk) {
        match chunk {
            Chunk::Document { source } => {
                self.origin.source = source;
                self.item_type = None;
                self.untyped_items.clear();
            }
            Chunk::Piece(piece) => {
                self.origin.line = piece.line;
                let outcome = self.take_piece(piece);
                self.note(outcome);
            }
            Chunk::Mistake(mistake) => {
                self.origin.line = mistake.line;
                self.note(Err(anyhow!(mistake.cause)));
            }
        }
    }

    fn note(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            let cause = without_value(&format!("{error:#}"));
            self.errors
                .push(anyhow!(cause).context(self.origin.clone()));
        }
    }

    fn take_piece(&mut self, piece: Piece) -> Result<()> {
        let json = Json::from(&*piece.json);
        match piece.part {
            Part::Whole | Part::Element => self.unpack(json, None, 0),
            Part::BeforeItems => {
                // What is wrong with these fields is reported after the items.
                self.item_type = json.parse().ok().and_then(|list| ItemType::of(&list));
                Ok(())
            }
            Part::Item => match (json.parse_map::<Object>(), self.item_type.clone()) {
                (Ok(object), _) if !object.kind().is_empty() => self.visit_object(json, object, 0),
                (_, Some(item_type)) if json.is_map() => self.unpack(json, Some(&item_type), 0),
                _ => {
                    self.untyped_items.push(piece);
                    Ok(())
                }
            },
            Part::AfterItems => {
                let (items, object) = (std::mem::take(&mut self.untyped_items), json.parse()?);
                if !is_list(&object) {
                    return self.visit_object(json, object, 0);
                }
                let item_type = ItemType::of(&object);
                let end = self.origin.line;
                for item in items {
                    self.origin.line = item.line;
                    let outcome = self.unpack(Json::from(&*item.json), item_type.as_ref(), 0);
                    self.note(outcome);
                }
                self.origin.line = end;
                ensure_whole(&object)
            }
        }
    }

    /// `depth` is the number of lists around the value that were read in one piece with it.
    fn unpack(&mut self, json: Json, item_type: Option<&ItemType>, depth: usize) -> Result<()> {
        ensure!(
            depth <= MAX_NESTED_LISTS,
            "lists are nested more than {MAX_NESTED_LISTS} deep"
        );
        if json.is_list() {
            return Ok(json.for_each_item(|_, item| {
                let outcome = self.unpack(item, item_type, depth + 1);
                self.note(outcome);
            })?);
        }
        if ["null", "{}"].contains(&json.as_str()) {
            return Ok(());
        }
        ensure!(
            json.is_map(),
            "expected a Kubernetes object, or a list of them"
        );
        match (json.parse::<Object>(), item_type) {
            (Ok(object), Some(item_type)) if object.kind().is_empty() => {
                self.visit_json(&item_type.add_to(json)?, depth)
            }
            (Ok(object), _) => self.visit_object(json, object, depth),
            (Err(_), _) => self.visit_json(&without_duplicate_keys(json)?, depth),
        }
    }

    fn visit_json(&mut self, json: &RawValue, depth: usize) -> Result<()> {
        self.visit_object(json.into(), Object::parse(json.get())?, depth)
    }

    fn visit_object(&mut self, json: Json, object: Object, depth: usize) -> Result<()> {
        if is_list(&object)
            && let Some(items) = json.at(&["items"])?
        {
            self.unpack(items, ItemType::of(&object).as_ref(), depth + 1)?;
            return ensure_whole(&object);
        }
        (self.visit)(&Document {
            json: json.as_str(),
            object,
            origin: &self.origin,
        })
    }
}

/// Of a key that JSON has twice, the last value counts, as it does for kubectl.
pub(super) fn without_duplicate_keys(json: Json) -> Result<Box<RawValue>> {
    Ok(to_raw_value(&json.parse::<Value>()?)?)
}
