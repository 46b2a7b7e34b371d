//! Reads parts of a JSON text in place.
//!
//! A parsed tree can take a hundred times the memory of its text, so nothing here builds one.

use std::borrow::Cow;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A string that borrows from the JSON text unless it holds escapes.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A struct that must be a JSON object. Serde's derive takes an array too, and no patch would apply to that.
#[derive(Debug, Default)]
pub struct Map<T>(pub T);

impl<'a, T: Deserialize<'a>> Deserialize<'a> for Map<T> {
    fn deserialize<D: Deserializer<'a>>(source: D) -> Result<Self, D::Error> {
        struct OnlyMap<T>(PhantomData<T>);
        impl<'a, T: Deserialize<'a>> Visitor<'a> for OnlyMap<T> {
            type Value = T;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }
            fn visit_map<A: MapAccess<'a>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }
        source.deserialize_map(OnlyMap(PhantomData)).map(Map)
    }
}

/// Visits the members of an object. A member that is `null` counts as absent.
pub fn members<'a>(object: Option<&'a RawValue>, visit: impl FnMut(Text<'a>, &'a RawValue)) -> serde_json::Result<()> {
    struct Members<F>(F);
    impl<'a, F: FnMut(Text<'a>, &'a RawValue)> Visitor<'a> for Members<F> {
        type Value = ();
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object")
        }
        fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
            while let Some((key, value)) = map.next_entry::<_, Option<_>>()? {
                if let Some(value) = value {
                    (self.0)(key, value);
                }
            }
            Ok(())
        }
    }
    object.map_or(Ok(()), |object| object.deserialize_map(Members(visit)))
}

/// One member of an object.
pub fn member<'a>(object: Option<&'a RawValue>, name: &str) -> serde_json::Result<Option<&'a RawValue>> {
    let mut found = None;
    members(object, |key, value| {
        if &*key == name {
            found = Some(value);
        }
    })?;
    Ok(found)
}

/// The first element of an array that passes the test.
pub fn find<'a, T: Deserialize<'a>>(array: Option<&'a RawValue>, test: impl Fn(&T) -> bool) -> Option<T> {
    struct Find<T, F>(F, PhantomData<T>);
    impl<'a, T: Deserialize<'a>, F: Fn(&T) -> bool> Visitor<'a> for Find<T, F> {
        type Value = Option<T>;
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an array")
        }
        fn visit_seq<A: SeqAccess<'a>>(self, mut seq: A) -> Result<Option<T>, A::Error> {
            let mut found = None;
            while let Some(element) = seq.next_element()? {
                found = found.or(Some(element).filter(&self.0));
            }
            Ok(found)
        }
    }
    array?.deserialize_seq(Find(test, PhantomData)).ok()?
}

/// Whether two values are spelled the same, byte for byte.
pub fn same_text(a: Option<&RawValue>, b: Option<&RawValue>) -> bool {
    a.map(RawValue::get) == b.map(RawValue::get)
}

/// Visits a hash of the path and value of every node but `null`s.
///
/// The set of hashes does not depend on key order or spacing, so it can stand in for the value.
pub fn fingerprints(root: impl Hash, value: &RawValue, visit: &mut dyn FnMut(u64)) -> serde_json::Result<()> {
    Walk { path: mix(0, root), visit }.deserialize(value)
}

fn mix(path: u64, step: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (path, step).hash(&mut hasher);
    hasher.finish()
}

struct Walk<'v> {
    path: u64,
    visit: &'v mut dyn FnMut(u64),
}

impl Walk<'_> {
    fn node<E>(&mut self, value: impl Hash) -> Result<(), E> {
        (self.visit)(mix(self.path, value));
        Ok(())
    }

    fn child(&mut self, step: impl Hash) -> Walk<'_> {
        Walk { path: mix(self.path, step), visit: self.visit }
    }
}

impl<'a> DeserializeSeed<'a> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, source: D) -> Result<(), D::Error> {
        source.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }
    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
    fn visit_bool<E>(mut self, value: bool) -> Result<(), E> {
        self.node(('b', value))
    }
    fn visit_i64<E>(mut self, value: i64) -> Result<(), E> {
        self.node(('i', value))
    }
    fn visit_u64<E>(mut self, value: u64) -> Result<(), E> {
        self.node(('u', value))
    }
    fn visit_f64<E>(mut self, value: f64) -> Result<(), E> {
        self.node(('f', value.to_bits()))
    }
    fn visit_str<E>(mut self, value: &str) -> Result<(), E> {
        self.node(('s', value))
    }
    fn visit_seq<A: SeqAccess<'a>>(mut self, mut seq: A) -> Result<(), A::Error> {
        let mut index = 0_usize;
        while seq.next_element_seed(self.child(index))?.is_some() {
            index += 1;
        }
        self.node(('[', index))
    }
    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<Text>()? {
            map.next_value_seed(self.child(key))?;
        }
        self.node('{')
    }
}
