//! The entries of `markers`, `ignoreMarkers` and `locations`.

use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::word::{FromWord, Word, choose};
use crate::workload::Pattern;
use crate::workload::markers::{
    AnnotationMap, KindLocation, Location, MarkerPattern, built_in_fields,
};

/// An entry of `markers`.
#[derive(Debug)]
pub struct Added(pub MarkerPattern);

/// An entry of `ignoreMarkers`.
#[derive(Debug)]
pub struct Ignored(pub MarkerPattern);

#[derive(Clone, Copy, PartialEq)]
enum List {
    Markers,
    IgnoreMarkers,
}

#[derive(Clone, Copy, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
enum EntryKey {
    Env,
    Field,
}

impl<'de> Deserialize<'de> for Added {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(List::Markers).map(Self)
    }
}

impl<'de> Deserialize<'de> for Ignored {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(List::IgnoreMarkers).map(Self)
    }
}

impl<'de> Visitor<'de> for List {
    type Value = MarkerPattern;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an annotation's key, or a variable such as {env: RESTART_NONCE}")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<MarkerPattern, E> {
        if !consists_of(key, "-_./*") {
            return Err(E::custom(format!(
                "the marker {key:?} is no annotation key: use letters, digits, - _ . / and *"
            )));
        }
        Ok(MarkerPattern {
            location: Location::TemplateAnnotation,
            key: Pattern::new(key),
        })
    }

    // YAML takes a key of nothing but digits for a number.
    fn visit_u64<E: Error>(self, key: u64) -> Result<MarkerPattern, E> {
        self.visit_str(&key.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<MarkerPattern, A::Error> {
        let Some((Word(entry_key), Word::<String>(key))) = map.next_entry()? else {
            return Err(A::Error::custom("this marker is empty"));
        };
        let pattern = match entry_key {
            EntryKey::Env => self.variable(&key),
            EntryKey::Field => self.field(&key),
        };
        let pattern = pattern.map_err(A::Error::custom)?;
        if map.next_key::<String>()?.is_some() {
            return Err(A::Error::custom(
                "an entry names one marker: start the next with a dash of its own",
            ));
        }
        Ok(pattern)
    }
}

impl List {
    fn variable(self, name: &str) -> Result<MarkerPattern, String> {
        if !consists_of(name, "-_.*") {
            return Err(format!(
                "the marker {name:?} is no variable's name: use letters, digits, - _ . and *"
            ));
        }
        if self == Self::Markers && name.chars().all(|c| c == '*') {
            return Err(format!("the marker {name:?} would match every variable"));
        }
        Ok(MarkerPattern {
            location: Location::Env,
            key: Pattern::new(name),
        })
    }

    fn field(self, path: &str) -> Result<MarkerPattern, String> {
        if self == Self::Markers {
            return Err(
                "only built-in fields are markers: for another map of annotations, use `locations`"
                    .to_owned(),
            );
        }
        let key = Pattern::new(path);
        if !built_in_fields().any(|field| key.matches(field)) {
            let fields: Vec<_> = built_in_fields().collect();
            return Err(format!(
                "the field {path:?} is no marker: expected {}",
                fields.join(" or ")
            ));
        }
        Ok(MarkerPattern {
            location: Location::Field,
            key,
        })
    }
}

/// Whether the text is not empty, and has only letters, digits and these other characters.
fn consists_of(text: &str, others: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

impl FromWord for EntryKey {
    fn from_word(word: &str) -> Result<Self, String> {
        choose("marker key", word)
    }
}

impl FromWord for String {
    fn from_word(word: &str) -> Result<Self, String> {
        Ok(word.to_owned())
    }
}

/// An entry of `locations`. With `deserialize_with`, serde names a key that is missing.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LocationEntry {
    #[serde(
        deserialize_with = "Word::deserialize",
        alias = "Group",
        alias = "GROUP"
    )]
    group: Word<ApiGroup>,
    #[serde(deserialize_with = "Word::deserialize", alias = "Kind", alias = "KIND")]
    kind: Word<KindName>,
    #[serde(
        deserialize_with = "Word::deserialize",
        alias = "Annotations",
        alias = "ANNOTATIONS"
    )]
    annotations: Word<MapPath>,
}

#[derive(Debug)]
struct ApiGroup(String);
#[derive(Debug)]
struct KindName(String);
#[derive(Debug)]
struct MapPath(String);

impl From<LocationEntry> for KindLocation {
    fn from(
        LocationEntry {
            group: Word(ApiGroup(group)),
            kind: Word(KindName(kind)),
            annotations: Word(MapPath(annotations)),
        }: LocationEntry,
    ) -> Self {
        Self {
            group,
            kind,
            annotations,
        }
    }
}

impl FromWord for ApiGroup {
    fn from_word(group: &str) -> Result<Self, String> {
        if !consists_of(group, "-.") {
            return Err(format!(
                "{group:?} is no API group such as postgresql.cnpg.io: leave out the version"
            ));
        }
        Ok(Self(group.to_owned()))
    }
}

impl FromWord for KindName {
    fn from_word(kind: &str) -> Result<Self, String> {
        if !consists_of(kind, "") {
            return Err(format!("{kind:?} is no kind such as Cluster"));
        }
        Ok(Self(kind.to_owned()))
    }
}

impl FromWord for MapPath {
    fn from_word(path: &str) -> Result<Self, String> {
        if path == AnnotationMap::TEMPLATE.path {
            return Err(format!("{path} is guarded on every kind already"));
        }
        let is_in_spec = path
            .strip_prefix("spec.")
            .is_some_and(|rest| rest.split('.').all(|key| consists_of(key, "")));
        if !is_in_spec && path != AnnotationMap::OWN.path {
            return Err(format!(
                "{path:?} is no path to annotations: use metadata.annotations, or keys of letters and digits below spec, \
                 such as spec.podMetadata.annotations"
            ));
        }
        Ok(Self(path.to_owned()))
    }
}
