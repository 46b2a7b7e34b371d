//! Which objects to list or watch.

use kube::api::{ApiResource, ListParams};
use kube::core::GroupVersionKind;

use super::error::Error;
use crate::workload::ApiKind;

/// Some objects of one kind.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Query {
    pub kind: ApiKind,
    /// With none, all namespaces.
    pub namespace: Option<String>,
    pub labels: String,
    pub fields: String,
}

impl Query {
    pub fn all(kind: ApiKind, namespace: Option<&str>) -> Self {
        Self {
            kind,
            namespace: namespace.map(str::to_owned),
            labels: String::new(),
            fields: String::new(),
        }
    }

    pub fn with_labels(self, labels: &str) -> Self {
        Self {
            labels: labels.to_owned(),
            ..self
        }
    }

    pub fn with_fields(self, fields: String) -> Self {
        Self { fields, ..self }
    }

    pub fn named(self, name: &str) -> Result<Self, Error> {
        Ok(self.with_fields(format!("metadata.name={}", checked(name)?)))
    }

    pub(super) fn selectors(&self) -> ListParams {
        ListParams::default()
            .labels(&self.labels)
            .fields(&self.fields)
    }
}

pub(super) fn resource_of(kind: ApiKind) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(kind.group, kind.version, kind.name))
}

/// A name goes into a URL as it is.
pub fn checked(name: &str) -> Result<&str, Error> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-.".contains(c);
    if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_allowed) {
        return Err(Error::Impossible(format!(
            "{name:?} is no valid Kubernetes name"
        )));
    }
    Ok(name)
}
