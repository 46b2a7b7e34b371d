//! A hash of a JSON value that ignores key order, spelling, `null`s and chosen parts.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::json::{Json, Text};
use super::unreadable::Unreadable;

/// The parts of a value that a digest leaves out, as a tree of keys and indexes.
///
/// A map or list on the way to such a part counts as absent when nothing else is in it.
#[derive(Debug)]
pub struct Mask<'a> {
    /// Each node of the tree, under its parent's id and the step that leads to it.
    nodes: HashMap<(NodeId, Cow<'a, str>), Node>,
    ignores_everything_empty: bool,
}

type NodeId = usize;

#[derive(Debug, Clone, Copy)]
struct Node {
    id: NodeId,
    is_left_out: bool,
}

const ROOT: Node = Node {
    id: 0,
    is_left_out: false,
};
/// Room for the paths that mask one marker in a template.
const USUAL_NODES: usize = 14;

impl Default for Mask<'_> {
    fn default() -> Self {
        Self {
            nodes: HashMap::with_capacity(USUAL_NODES),
            ignores_everything_empty: false,
        }
    }
}

impl<'a> Mask<'a> {
    pub fn leave_out(&mut self, path: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) {
        self.add(path, true);
    }

    /// Makes an empty map or list at this path count as absent.
    pub fn ignore_if_empty(&mut self, path: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) {
        self.add(path, false);
    }

    /// Makes every empty map and list count as absent, wherever it is.
    pub fn ignore_everything_empty(&mut self) {
        self.ignores_everything_empty = true;
    }

    fn add(&mut self, path: impl IntoIterator<Item = impl Into<Cow<'a, str>>>, is_left_out: bool) {
        let mut parent = ROOT.id;
        let mut steps = path.into_iter().peekable();
        while let Some(step) = steps.next() {
            let new_node = Node {
                id: self.nodes.len() + 1,
                is_left_out: false,
            };
            let node = self.nodes.entry((parent, step.into())).or_insert(new_node);
            if steps.peek().is_none() {
                node.is_left_out |= is_left_out;
            }
            parent = node.id;
        }
    }

    /// The hash of what is left of the value that lies at `path`. It is `None` when nothing is left.
    pub fn digest(&self, path: &[&str], value: Option<Json>) -> Result<Option<u64>, Unreadable> {
        let Some(value) = value else { return Ok(None) };
        Ok(self.at(path).deserialize(&mut value.deserializer())?)
    }

    /// The same for a map that has been split into its members. A member that is left out is not read.
    pub fn digest_of_members(
        &self,
        path: &[&str],
        members: &[(Cow<str>, Json)],
    ) -> Result<Option<u64>, Unreadable> {
        let (map, mut sum) = (self.at(path), None);
        for (key, value) in members {
            let member = map.child(key);
            if !member.is_left_out() {
                sum = with_member(sum, key, member.deserialize(&mut value.deserializer())?);
            }
        }
        Ok(map.of_collection("map", sum))
    }

    fn at(&self, path: &[&str]) -> Digest<'_> {
        let mut digest = Digest {
            mask: self,
            node: Some(ROOT),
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
    mask: &'m Mask<'m>,
    /// None once the value is on none of the mask's paths.
    node: Option<Node>,
}

impl Digest<'_> {
    fn child(self, key: &str) -> Self {
        let child_of = |parent: Node| self.mask.nodes.get(&(parent.id, key.into())).copied();
        Self {
            node: self.node.and_then(child_of),
            ..self
        }
    }

    fn item(self, index: usize) -> Self {
        match self.node {
            Some(_) => self.child(&index.to_string()),
            None => self,
        }
    }

    fn is_left_out(self) -> bool {
        self.node.is_some_and(|node| node.is_left_out)
    }

    /// An empty collection has no `content`.
    fn of_collection(self, shape: &str, content: Option<u64>) -> Option<u64> {
        if content.is_none() && (self.node.is_some() || self.mask.ignores_everything_empty) {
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
        let mut content = None;
        for index in 0.. {
            let digest = self.item(index);
            let Some(item) = items.next_element_seed(digest)? else {
                break;
            };
            if !digest.is_left_out() {
                content = Some(hash((content, item)));
            }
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
