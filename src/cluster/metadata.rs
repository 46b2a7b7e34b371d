//! Reads nothing but the metadata of objects. The API server then sends no data of a Secret.

use kube::Resource;
use kube::api::{DynamicObject, GetParams, ListParams};
use kube::core::{GroupVersionKind, Request};
use kube::discovery::{Scope, pinned_kind};

use super::client::{Cluster, checked, request};
use super::error::Error;
use super::lists::PageRequest;
use super::query::Query;
use crate::workload::{ApiKind, Object};

impl Cluster {
    /// Visits one object, if it is there. An account may have only the right to get it, or only the right to list.
    pub async fn with_metadata(
        &self,
        kind: ApiKind,
        namespace: &str,
        name: &str,
        mut visit: impl FnMut(&Object) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let request = request(kind, Some(namespace))?;
        let call = request.get_metadata(checked(name)?, &GetParams::default());
        match self.text(call).await {
            Err(error) if error.is_not_found() => Ok(()),
            Err(refusal) if refusal.is_forbidden() => {
                let by_name = Query::all(kind, Some(namespace)).named(name)?;
                match self.for_each_metadata(&by_name, visit).await {
                    Err(error) if error.is_forbidden() => Err(refusal),
                    listed => listed,
                }
            }
            answer => visit(&Object::parse(&answer?)?),
        }
    }

    pub async fn for_each_metadata(
        &self,
        query: &Query,
        visit: impl FnMut(&Object) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let request = request(query.kind, query.namespace.as_deref())?;
        let first = PageRequest::for_metadata(request, query.selectors());
        self.for_each_from(first, visit).await
    }

    /// The same for any kind that an owner reference may name. A kind that the cluster does not serve has no objects.
    pub async fn for_each_owner_metadata(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        visit: impl FnMut(&Object) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        // Whoever wrote the reference chose these words, and they go into a URL.
        if checked(version).is_err() || (!group.is_empty() && checked(group).is_err()) {
            return Ok(());
        }
        let kind = GroupVersionKind::gvk(group, version, kind);
        let discover = async {
            match pinned_kind(&self.client, &kind).await {
                Err(kube::Error::Discovery(_)) => Ok(None),
                found => found.map(Some),
            }
        };
        let (resource, capabilities) = match self.within_time(discover).await {
            Ok(Some(served)) => served,
            Err(error) if !error.is_not_found() => return Err(error),
            _ => return Ok(()),
        };
        let namespace = match capabilities.scope {
            Scope::Namespaced => namespace.map(checked).transpose()?,
            Scope::Cluster => None,
        };
        let request = Request::new(DynamicObject::url_path(&resource, namespace));
        let first = PageRequest::for_metadata(request, ListParams::default());
        self.for_each_from(first, visit).await
    }
}
