//! Takes a document apart while it is parsed, so that a `List` is never in memory as a whole.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::{RawValue, to_raw_value};

/// One part of a document, as JSON.
pub struct Piece {
    pub part: Part,
    pub json: Box<RawValue>,
    /// Where it starts, from 1.
    pub line: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// An element of a document that is an array.
    Element,
    /// The fields that stand before `items`.
    BeforeItems,
    /// An element of `items`.
    Item,
    /// All fields but `items`, once those have been handed over.
    AfterItems,
    /// A document with no `items`.
    Whole,
}

/// What JSON and YAML do differently.
pub trait Syntax {
    /// Reads one value as JSON text, with the line that it starts on.
    fn read<'de, D: Deserializer<'de>>(&self, source: D) -> Result<(Box<RawValue>, u64), D::Error>;
}

/// Reads one document and hands over its pieces.
pub struct Cutter<'a, S> {
    syntax: S,
    first_line: u64,
    hand_over: &'a dyn Fn(Piece),
    has_handed_over: Cell<bool>,
}

impl<'a, S: Syntax> Cutter<'a, S> {
    pub fn new(syntax: S, first_line: u64, hand_over: &'a dyn Fn(Piece)) -> Self {
        Self {
            syntax,
            first_line,
            hand_over,
            has_handed_over: Cell::new(false),
        }
    }

    pub fn cut<'de, D: Deserializer<'de>>(&self, source: D) -> Result<(), D::Error> {
        source.deserialize_any(self)
    }

    pub fn has_handed_over(&self) -> bool {
        self.has_handed_over.get()
    }

    fn hand_over(&self, part: Part, json: Box<RawValue>, line: u64) {
        self.has_handed_over.set(true);
        (self.hand_over)(Piece { part, json, line });
    }

    fn hand_over_fields<E: Error>(&self, part: Part, fields: &Fields) -> Result<(), E> {
        let json = to_raw_value(fields).map_err(E::custom)?;
        self.hand_over(part, json, self.first_line);
        Ok(())
    }

    fn hand_over_each<'de, A: SeqAccess<'de>>(
        &self,
        part: Part,
        mut elements: A,
    ) -> Result<(), A::Error> {
        while let Some((json, line)) = elements.next_element_seed(AsJson(&self.syntax))? {
            self.hand_over(part, json, line);
        }
        Ok(())
    }
}

type Fields = BTreeMap<String, Box<RawValue>>;

impl<'de, S: Syntax> Visitor<'de> for &Cutter<'_, S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object, or a list of them")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    /// The default would repeat the text, which can be a whole file of secrets.
    fn visit_str<E: Error>(self, _text: &str) -> Result<(), E> {
        Err(E::custom("expected a Kubernetes object, or a list of them"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, elements: A) -> Result<(), A::Error> {
        self.hand_over_each(Part::Element, elements)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (mut fields, mut part) = (Fields::new(), Part::Whole);
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" && may_be_list(&fields) {
                self.hand_over_fields(Part::BeforeItems, &fields)?;
                map.next_value_seed(Items(self))?;
                part = Part::AfterItems;
            } else {
                let (json, _line) = map.next_value_seed(AsJson(&self.syntax))?;
                fields.insert(key, json);
            }
        }
        self.hand_over_fields(part, &fields)
    }
}

/// kubectl prints a `List`'s items before its kind.
fn may_be_list(fields: &Fields) -> bool {
    let kind = fields.get("kind");
    kind.is_none_or(|kind| kind.get().ends_with("List\""))
}

struct AsJson<'a, S>(&'a S);

impl<'de, S: Syntax> DeserializeSeed<'de> for AsJson<'_, S> {
    type Value = (Box<RawValue>, u64);

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Self::Value, D::Error> {
        self.0.read(source)
    }
}

/// The value of `items`.
struct Items<'c, 'a, S>(&'c Cutter<'a, S>);

impl<'de, S: Syntax> DeserializeSeed<'de> for Items<'_, '_, S> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de, S: Syntax> Visitor<'de> for Items<'_, '_, S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list under `items`")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<(), A::Error> {
        self.0.hand_over_each(Part::Item, items)
    }
}
