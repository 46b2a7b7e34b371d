//! The few fields of an object that the rules need, borrowed from its JSON text.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;

use super::json::{self, Misread, Raw, Reader};
use super::template::Template;

/// Bounds the findings, and so the memory, that one review can cause.
const MAX_GUARDED_ANNOTATIONS: usize = 2000;

/// Why an object cannot be judged.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Shape(#[from] Misread),
    #[error("it has more than {MAX_GUARDED_ANNOTATIONS} guarded annotations")]
    TooManyAnnotations,
    #[error("the update lacks its object or oldObject")]
    Missing,
}

/// Any Kubernetes object. Whatever is large stays text until a finding calls for it.
#[derive(Debug, Default)]
pub struct Object<'a> {
    pub(super) metadata: Metadata<'a>,
    pub(super) template: Template<'a>,
    pub(super) status: Option<Raw<'a>>,
}

#[derive(Debug, Default)]
pub(super) struct Metadata<'a> {
    pub uid: Option<Raw<'a>>,
    pub resource_version: Option<Raw<'a>>,
    pub generation: Option<Raw<'a>>,
    pub deletion_timestamp: Option<Raw<'a>>,
    pub annotations: Option<Raw<'a>>,
    pub owner_references: Option<Raw<'a>>,
    pub managed_fields: Option<Raw<'a>>,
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
    pub fn read(reader: &mut Reader<'a>) -> Result<Option<Self>, Misread> {
        reader.fields(|object: &mut Self, key, reader| {
            match key {
                "metadata" => object.metadata = reader.fields(Metadata::fill)?.unwrap_or_default(),
                "spec" => {
                    let fill = |template: &mut _, key: &str, reader: &mut Reader<'a>| match key {
                        "template" => Template::read(reader).map(|read| *template = read),
                        _ => reader.skip(),
                    };
                    object.template = reader.fields(fill)?.unwrap_or_default();
                }
                "status" => object.status = reader.raw()?,
                _ => reader.skip()?,
            }
            Ok(())
        })
    }

    pub fn parse(json: &'a str) -> Result<Self, Unreadable> {
        Reader::whole(json, Self::read)?.ok_or(Unreadable::Missing)
    }

    pub(super) fn controller(&self) -> Option<Owner> {
        self.metadata.owner_references?.find_map(|owner| owner.parse().filter(|it: &Owner| it.controller == Some(true)))
    }

    /// Whether the object itself carries this annotation.
    pub fn has_annotation(&self, key: &str) -> bool {
        self.metadata.annotations.and_then(|annotations| annotations.at(&[key])).is_some()
    }
}

impl<'a> Metadata<'a> {
    fn fill(&mut self, key: &str, reader: &mut Reader<'a>) -> Result<(), Misread> {
        let field = match key {
            "uid" => &mut self.uid,
            "resourceVersion" => &mut self.resource_version,
            "generation" => &mut self.generation,
            "deletionTimestamp" => &mut self.deletion_timestamp,
            "annotations" => &mut self.annotations,
            "ownerReferences" => &mut self.owner_references,
            "managedFields" => &mut self.managed_fields,
            _ => return reader.skip(),
        };
        reader.raw().map(|value| *field = value)
    }
}

/// An annotation's value. A schemaless resource can hold any JSON there, which then reads as its own text.
#[derive(Debug)]
pub(super) struct Annotation<'a> {
    pub text: Cow<'a, str>,
    pub raw: Raw<'a>,
}

/// The annotations that `guarded` picks.
pub(super) fn pick<'a>(
    annotations: Option<Raw<'a>>,
    guarded: impl Fn(&str) -> bool,
) -> Result<BTreeMap<Cow<'a, str>, Annotation<'a>>, Unreadable> {
    let mut picked = BTreeMap::new();
    json::members(annotations, |key, raw| {
        if picked.len() <= MAX_GUARDED_ANNOTATIONS && guarded(&key) {
            picked.insert(key, Annotation { text: raw.text(), raw });
        }
    })?;
    if picked.len() > MAX_GUARDED_ANNOTATIONS {
        return Err(Unreadable::TooManyAnnotations);
    }
    Ok(picked)
}
