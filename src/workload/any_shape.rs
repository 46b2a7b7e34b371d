//! Reads a JSON value in one pass without failing on its shape.
//!
//! `#[serde(untagged)]` would copy the value first, and could not borrow a [`Json`](super::Json) from it.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::json::Text;
use super::unreadable::Unreadable;

/// Use it through the three names below, which say what shape is expected.
#[derive(Debug)]
pub enum AnyShape<'a, Map, List> {
    Map(Map),
    List(List),
    Text(Text<'a>),
    Other,
}

pub type MaybeMap<'a, Map> = AnyShape<'a, Map, IgnoredAny>;
pub type MaybeList<'a, Item, const MAX: usize> = AnyShape<'a, IgnoredAny, BoundedList<Item, MAX>>;
pub type MaybeText<'a> = AnyShape<'a, IgnoredAny, IgnoredAny>;

impl<'a> MaybeText<'a> {
    pub fn text(&self) -> Result<Text<'a>, Unreadable> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            _ => Err(Unreadable::expected("a string")),
        }
    }
}

/// Keeps no more than `MAX` items, which bounds the memory that one object can take.
#[derive(Debug)]
pub enum BoundedList<Item, const MAX: usize> {
    Items(Vec<Item>),
    TooLong,
}

impl<'de: 'a, 'a, Map: Deserialize<'de>, List: Deserialize<'de>> Deserialize<'de>
    for AnyShape<'a, Map, List>
{
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(ShapeVisitor(PhantomData))
    }
}

struct ShapeVisitor<Map, List>(PhantomData<(Map, List)>);

impl<'a, Map: Deserialize<'a>, List: Deserialize<'a>> Visitor<'a> for ShapeVisitor<Map, List> {
    type Value = AnyShape<'a, Map, List>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_map<A: MapAccess<'a>>(self, map: A) -> Result<Self::Value, A::Error> {
        Map::deserialize(MapAccessDeserializer::new(map)).map(AnyShape::Map)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, items: A) -> Result<Self::Value, A::Error> {
        List::deserialize(SeqAccessDeserializer::new(items)).map(AnyShape::List)
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Self::Value, E> {
        Ok(AnyShape::Text(Text(Cow::Borrowed(text))))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(AnyShape::Text(Text(Cow::Owned(text.to_owned()))))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(AnyShape::Other)
    }
}

impl<'a, Item: Deserialize<'a>, const MAX: usize> Deserialize<'a> for BoundedList<Item, MAX> {
    fn deserialize<D: Deserializer<'a>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_seq(ListVisitor(PhantomData))
    }
}

struct ListVisitor<Item, const MAX: usize>(PhantomData<Item>);

impl<'a, Item: Deserialize<'a>, const MAX: usize> Visitor<'a> for ListVisitor<Item, MAX> {
    type Value = BoundedList<Item, MAX>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut source: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = source.next_element()? {
            if items.len() == MAX {
                IgnoredAny.visit_seq(source)?;
                return Ok(BoundedList::TooLong);
            }
            items.push(item);
        }
        Ok(BoundedList::Items(items))
    }
}
