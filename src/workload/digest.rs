//! A hash of a JSON value that ignores key order, spelling, `null`s and chosen parts.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::json::{Json, Text};
use super::unreadable::Unreadable;

/// The parts of a value that a digest leaves out, as a tree of keys and indexes.
///
/// A map or list on the way to such a part counts as absent when nothing else is in it.
#[derive(Debug, Default)]
pub struct Mask<'a> {
    is_left_out: bool,
    /// Set at the root only.
    ignores_everything_empty: bool,
    children: HashMap<Cow<'a, str>, Mask<'a>>,
}

impl<'a> Mask<'a> {
    pub fn leave_out(&mut self, path: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) {
        self.node(path).is_left_out = true;
    }

    /// Makes an empty map or list at this path count as absent.
    pub fn ignore_if_empty(&mut self, path: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) {
        self.node(path);
    }

    /// Makes every empty map and list count as absent, wherever it is.
    pub fn ignore_everything_empty(&mut self) {
        self.ignores_everything_empty = true;
    }

    fn node(&mut self, path: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) -> &mut Self {
        let mut node = self;
        for step in path {
            node = node.children.entry(step.into()).or_default();
        }
        node
    }

    /// The hash of what is left of the value that lies at `path`. It is `None` when nothing is left.
    pub fn digest(&self, path: &[&str], value: Option<Json>) -> Result<Option<u64>, Unreadable> {
        let Some(value) = value else { return Ok(None) };
        Ok(self.at(path).deserialize(&mut value.deserializer())?)
    }

    fn at(&self, path: &[&str]) -> Digest<'_> {
        let mut digest = Digest {
            mask: Some(self),
            ignores_everything_empty: self.ignores_everything_empty,
        };
        for step in path {
            digest = digest.child(step);
        }
        digest
    }
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Adds a member's hash to those of the others. A sum does not depend on the order of the keys.
fn with_member(sum: Option<u64>, key: &str, value: Option<u64>) -> Option<u64> {
    match value {
        Some(value) => Some(sum.unwrap_or(0).wrapping_add(hash((key, value)))),
        None => sum,
    }
}

#[derive(Clone, Copy)]
struct Digest<'m> {
    mask: Option<&'m Mask<'m>>,
    ignores_everything_empty: bool,
}

impl Digest<'_> {
    fn child(self, key: &str) -> Self {
        Self {
            mask: self.mask.and_then(|mask| mask.children.get(key)),
            ..self
        }
    }

    fn item(self, index: usize) -> Self {
        match self.mask {
            Some(_) => self.child(&index.to_string()),
            None => self,
        }
    }

    fn is_left_out(self) -> bool {
        self.mask.is_some_and(|mask| mask.is_left_out)
    }

    /// An empty collection has no `content`.
    fn of_collection(self, shape: &str, content: Option<u64>) -> Option<u64> {
        if content.is_none() && (self.mask.is_some() || self.ignores_everything_empty) {
            return None;
        }
        Some(hash((shape, content)))
    }
}

impl<'a> DeserializeSeed<'a> for Digest<'_> {
    type Value = Option<u64>;

    fn deserialize<D: Deserializer<'a>>(self, source: D) -> Result<Self::Value, D::Error> {
        if self.is_left_out() {
            source.deserialize_ignored_any(IgnoredAny)?;
            return Ok(None);
        }
        source.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Digest<'_> {
    type Value = Option<u64>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    // Without the word, `false` would hash as the number 0.
    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Some(hash(("bool", value))))
    }

    fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
        Ok(Some(hash(value)))
    }

    // Every number is hashed as a float, because 30 and 30.0 are one number.
    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Some(hash(value.to_bits())))
    }

    fn visit_i64<E: serde::de::Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: serde::de::Error>(self, value: u64) -> Result<Self::Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let (mut content, mut index) = (None, 0);
        while let Some(item) = items.next_element_seed(self.item(index))? {
            if !self.item(index).is_left_out() {
                content = Some(hash((content, item)));
            }
            index += 1;
        }
        Ok(self.of_collection("list", content))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut sum = None;
        while let Some(Text(key)) = map.next_key()? {
            sum = with_member(sum, &key, map.next_value_seed(self.child(&key))?);
        }
        Ok(self.of_collection("map", sum))
    }
}
