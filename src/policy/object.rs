//! The few fields of an object that the rules need, borrowed from its JSON text.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{self, Map, Text};

/// Bounds the findings, and so the memory, that one review can cause.
const MAX_GUARDED_ANNOTATIONS: usize = 2000;

/// Why an object cannot be judged.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
    #[error("it has more than {MAX_GUARDED_ANNOTATIONS} guarded annotations")]
    TooManyAnnotations,
    #[error("the update lacks its object or oldObject")]
    Missing,
}

/// Any Kubernetes object. Whatever is large stays text until a finding calls for it.
#[derive(Debug, Deserialize)]
pub struct Object<'a> {
    #[serde(borrow, default)]
    metadata: Map<Metadata<'a>>,
    #[serde(borrow)]
    spec: Option<Map<Spec<'a>>>,
    #[serde(borrow)]
    pub(super) status: Option<&'a RawValue>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata<'a> {
    #[serde(borrow)]
    pub uid: Option<Text<'a>>,
    pub resource_version: Option<&'a RawValue>,
    pub generation: Option<i64>,
    pub deletion_timestamp: Option<&'a RawValue>,
    pub annotations: Option<&'a RawValue>,
    pub owner_references: Option<&'a RawValue>,
    pub managed_fields: Option<&'a RawValue>,
}

#[derive(Debug, Deserialize)]
struct Spec<'a> {
    #[serde(borrow)]
    template: Option<&'a RawValue>,
}

/// The object that controls a workload.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    controller: Option<bool>,
}

impl<'a> Object<'a> {
    pub(super) fn metadata(&self) -> &Metadata<'a> {
        &self.metadata.0
    }

    pub(super) fn template(&self) -> Option<&'a RawValue> {
        self.spec.as_ref()?.0.template
    }

    pub(super) fn controller(&self) -> Option<Owner> {
        json::find(self.metadata().owner_references, |owner: &Owner| owner.controller == Some(true))
    }

    /// Whether the object itself carries this annotation.
    pub fn has_annotation(&self, key: &str) -> bool {
        matches!(json::member(self.metadata().annotations, key), Ok(Some(_)))
    }
}

/// A pod template, opened as far as its annotations.
#[derive(Debug, Default)]
pub struct Template<'a> {
    pub(super) whole: Option<&'a RawValue>,
    pub(super) metadata: Option<&'a RawValue>,
    pub annotations: Option<&'a RawValue>,
}

impl<'a> Template<'a> {
    pub fn open(whole: Option<&'a RawValue>) -> Result<Self, Unreadable> {
        let metadata = json::member(whole, "metadata")?;
        Ok(Self { whole, metadata, annotations: json::member(metadata, "annotations")? })
    }

    /// A hash of the template without the annotations that `skip` picks.
    /// Missing, `null` and empty metadata maps all give the same one.
    pub fn digest(&self, skip: impl Fn(&str) -> bool) -> Result<u64, Unreadable> {
        let mut sum = 0_u64;
        let mut outcome = Ok(());
        let mut add = |level: &str, key: Text, value: &RawValue| {
            if outcome.is_ok() {
                outcome = json::fingerprints((level, key), value, &mut |node| sum = sum.wrapping_add(node));
            }
        };
        json::members(self.whole, |key, value| {
            if &*key != "metadata" {
                add("template", key, value);
            }
        })?;
        json::members(self.metadata, |key, value| {
            if &*key != "annotations" && value.get() != "{}" {
                add("metadata", key, value);
            }
        })?;
        json::members(self.annotations, |key, value| {
            if !skip(&key) {
                add("annotations", key, value);
            }
        })?;
        outcome?;
        Ok(sum)
    }
}

/// An annotation's value. A schemaless resource can hold any JSON there, which then reads as its own text.
#[derive(Debug)]
pub(super) struct Annotation<'a> {
    pub text: Cow<'a, str>,
    pub raw: &'a RawValue,
}

/// The annotations that `guarded` picks.
pub(super) fn pick<'a>(
    annotations: Option<&'a RawValue>,
    guarded: impl Fn(&str) -> bool,
) -> Result<BTreeMap<Cow<'a, str>, Annotation<'a>>, Unreadable> {
    let mut picked = BTreeMap::new();
    json::members(annotations, |key, raw| {
        if picked.len() <= MAX_GUARDED_ANNOTATIONS && guarded(&key) {
            let text = Text::deserialize(raw).map_or(raw.get().into(), |text| text.0);
            picked.insert(key.0, Annotation { text, raw });
        }
    })?;
    if picked.len() > MAX_GUARDED_ANNOTATIONS {
        return Err(Unreadable::TooManyAnnotations);
    }
    Ok(picked)
}
