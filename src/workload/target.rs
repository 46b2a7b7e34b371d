//! A workload that the user names.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use super::kinds::{self, Kind};
use super::object::Object;
use super::reference::WorkloadRef;
use super::workload_summary::Workload;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub kind: &'static Kind,
    pub name: String,
    /// With none, the workload is looked up in the namespace of `-n`.
    pub namespace: Option<String>,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let Some((kind, name)) = word.split_once('/') else {
            return Err(format!("{word:?} is not KIND/NAME, such as deployment/web"));
        };
        Ok(Self {
            kind: kinds::from_word(kind)?,
            name: name.to_owned(),
            namespace: None,
        })
    }
}

impl From<&Workload> for Target {
    fn from(workload: &Workload) -> Self {
        Self {
            kind: workload.kind,
            name: workload.reference.name.clone(),
            namespace: Some(workload.reference.namespace.clone()),
        }
    }
}

impl Target {
    pub fn of(kind: &'static Kind, object: &Object) -> Self {
        let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty());
        Self {
            kind,
            name: object.name().to_owned(),
            namespace: namespace.map(str::to_owned),
        }
    }

    /// None for an object that is no workload.
    pub fn of_reference(reference: &WorkloadRef) -> Option<Self> {
        Some(Self {
            kind: kinds::of_reference(reference)?,
            name: reference.name.clone(),
            namespace: Some(reference.namespace.clone()),
        })
    }

    /// It has no uid.
    pub fn reference(&self) -> WorkloadRef {
        WorkloadRef {
            api_version: self.kind.api.api_version(),
            kind: self.kind.api.name.to_owned(),
            namespace: self.namespace.clone().unwrap_or_default(),
            name: self.name.clone(),
            uid: String::new(),
        }
    }

    /// Says that it is missing, as the API server would.
    pub fn not_found(&self) -> String {
        let resource = self.kind.api.plural();
        let (group, name) = (self.kind.api.group, &self.name);
        let namespace = self.namespace.as_deref().unwrap_or_default();
        format!("{resource}.{group} {name:?} not found in the namespace {namespace}")
    }

    fn sort_key(&self) -> impl Ord + Hash {
        let place_in_list = kinds::ALL.iter().position(|kind| *kind == self.kind);
        (place_in_list, &self.name, &self.namespace)
    }
}

impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.sort_key().hash(state);
    }
}

impl Ord for Target {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for Target {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
