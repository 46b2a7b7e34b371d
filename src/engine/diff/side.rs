//! The objects on one side of a diff, and how they find their partners on the other.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::input::{Document, ManifestReader, Origin};
use crate::workload::api_kind::is_custom_group;
use crate::workload::text::some_names;
use crate::workload::{Object, PodTemplate, Summary, kinds};

/// What names an object within a namespace.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    pub group: String,
    pub kind: String,
    pub name: String,
}

/// One version of an object.
pub struct Version {
    pub name: ObjectName,
    /// Empty when a manifest leaves it to the command line.
    pub namespace: String,
    /// Its file, from the top of its side's folder. Empty if the side is one file.
    path: PathBuf,
    /// With sorted keys and no spaces, so that two copies of one version are equal.
    pub json: String,
    pub is_workload: bool,
    pub origin: Origin,
}

impl Version {
    /// No other version on its side has the same.
    pub fn identity(&self) -> (&ObjectName, &str, &Path) {
        (&self.name, &self.namespace, &self.path)
    }

    fn may_share_namespace_with(&self, other: &Self) -> bool {
        self.namespace == other.namespace || self.namespace.is_empty() || other.namespace.is_empty()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ObjectName { kind, name, .. } = &self.name;
        match self.namespace.as_str() {
            "" => write!(f, "{kind} {name}"),
            namespace => write!(f, "{kind} {namespace}/{name}"),
        }
    }
}

#[derive(Default)]
pub struct Side {
    /// Two environments may share a name, even in one namespace.
    versions: BTreeMap<ObjectName, Vec<Version>>,
}

impl Side {
    pub fn read(path: &Path, reader: &mut ManifestReader) -> Self {
        let mut side = Self::default();
        reader.read(path, |document| side.add(document, path));
        side
    }

    pub fn is_empty(&self) -> bool {
        self.versions.is_empty()
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.versions.values().flatten()
    }

    /// The versions of the same name whose namespace is the same, or left open.
    fn namesakes(&self, of: &Version) -> Vec<&Version> {
        let all = self.versions.get(&of.name).into_iter().flatten();
        all.filter(|it| it.may_share_namespace_with(of)).collect()
    }

    /// This side's version of a new object: the one at the same path, or else one that has left its path.
    pub fn partner_of(&self, new: &Version, new_side: &Side) -> Result<Option<&Version>> {
        let mut candidates = self.namesakes(new);
        candidates.retain(|old| {
            let has_stayed = || new_side.namesakes(old).iter().any(|it| it.path == old.path);
            old.path == new.path || !has_stayed()
        });
        prefer(&mut candidates, |old| old.path == new.path);
        prefer(&mut candidates, |old| old.namespace == new.namespace);
        prefer(&mut candidates, |old| {
            old.path.parent() == new.path.parent()
        });
        match candidates[..] {
            [] => Ok(None),
            [old, ..] if candidates.iter().all(|it| it.json == old.json) => Ok(Some(old)),
            [old, ..] if candidates.iter().any(|it| it.namespace != old.namespace) => {
                bail!("the new {new} has no namespace, and the old ones are in several")
            }
            _ => {
                let files = some_names(candidates.iter().map(|it| &it.origin.file));
                bail!("the new {new} may be the one of any of these: {files}")
            }
        }
    }

    fn add(&mut self, document: &Document, top: &Path) -> Result<()> {
        let object = &document.object;
        let kind = Summary::kind_of(object).map_or(object.kind(), |kind| kind.name);
        // What has no name, such as a Job with `generateName`, replaces nothing that is stored.
        if object.name().is_empty() {
            ensure!(
                kinds::named(object.group(), kind).is_none() || object.awaits_a_generated_name(),
                "a {kind} has no name"
            );
            return Ok(());
        }
        let file = Path::new(&*document.origin.file);
        let version = Version {
            path: file.strip_prefix(top).unwrap_or(Path::new("")).to_owned(),
            name: ObjectName {
                group: object.group().to_owned(),
                kind: kind.to_owned(),
                name: object.name().to_owned(),
            },
            namespace: object.namespace().to_owned(),
            json: serde_json::from_str::<Value>(document.json)?.to_string(),
            is_workload: is_workload(object),
            origin: document.origin.clone(),
        };
        let namesakes = self.versions.entry(version.name.clone()).or_default();
        let Some(known) = namesakes
            .iter_mut()
            .find(|it| it.identity() == version.identity())
        else {
            namesakes.push(version);
            return Ok(());
        };
        ensure!(
            known.json == version.json || !version.is_workload,
            "it holds two versions of {version}; the other is at {}",
            known.origin
        );
        *known = version;
        Ok(())
    }
}

/// Keeps the better candidates, if there are any.
fn prefer(candidates: &mut Vec<&Version>, is_better: impl Fn(&Version) -> bool) {
    if candidates.iter().any(|it| is_better(it)) {
        candidates.retain(|it| is_better(it));
    }
}

/// A kind that the commands know, or a custom resource with a pod template. A ReplicaSet or a Job is no workload.
fn is_workload(object: &Object) -> bool {
    let has_template = matches!(PodTemplate::find_in(object), Ok(Some(_)));
    kinds::named(object.group(), object.kind()).is_some()
        || (is_custom_group(object.group()) && has_template)
}
