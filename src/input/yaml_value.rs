//! A YAML value as kubectl would turn it into JSON.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// It differs from a plain [`Value`] in one thing. A commit such as `12e4567` looks like a number that is too large
/// for a float, so to kubectl it is text, which it prints with no quotes.
pub struct YamlValue(pub Value);

impl<'de> Deserialize<'de> for YamlValue {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let error = match source.deserialize_any(ToValue) {
            Ok(value) => return Ok(Self(value)),
            Err(error) => error,
        };
        match oversized_number(&error.to_string()) {
            Some(text) => Ok(Self(text.into())),
            None => Err(error),
        }
    }
}

/// The parser gives such a number's own spelling nowhere but in its error. Its other options all give infinity.
fn oversized_number(message: &str) -> Option<&str> {
    let (spelling, _) = message
        .strip_prefix("non-finite float `")?
        .split_once('`')?;
    Some(spelling)
}

struct ToValue;

impl<'de> Visitor<'de> for ToValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    /// `replicas: 2.0` and `1e3` are whole numbers to kubectl.
    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        let whole = value as i64;
        if whole as f64 == value {
            return Ok(whole.into());
        }
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_string<E>(self, value: String) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(YamlValue(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((key, YamlValue(value))) = members.next_entry()? {
            map.insert(key, value);
        }
        Ok(map.into())
    }
}
