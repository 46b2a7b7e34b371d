//! Creates, replaces and deletes objects of our own.

use kube::api::{DeleteParams, PostParams};
use serde_json::Value;

use super::client::{Cluster, checked, request};
use super::error::Error;
use crate::workload::ApiKind;

pub(super) fn post_params() -> PostParams {
    PostParams {
        field_manager: Some("rollout-guard".to_owned()),
        ..PostParams::default()
    }
}

impl Cluster {
    /// It returns the stored object.
    pub async fn create(
        &self,
        kind: ApiKind,
        namespace: &str,
        object: &Value,
    ) -> Result<String, Error> {
        let body = object.to_string().into_bytes();
        self.text(request(kind, Some(namespace))?.create(&post_params(), body))
            .await
    }

    /// It is refused if the object has changed since the `resourceVersion` that it holds.
    pub async fn replace(
        &self,
        kind: ApiKind,
        namespace: &str,
        name: &str,
        object: &Value,
    ) -> Result<(), Error> {
        let body = object.to_string().into_bytes();
        let collection = request(kind, Some(namespace))?;
        self.text(collection.replace(checked(name)?, &post_params(), body))
            .await?;
        Ok(())
    }

    /// The same for its status. It returns the stored object.
    pub async fn replace_status(
        &self,
        kind: ApiKind,
        namespace: &str,
        name: &str,
        object: &Value,
    ) -> Result<String, Error> {
        let body = object.to_string().into_bytes();
        let collection = request(kind, Some(namespace))?;
        self.text(collection.replace_subresource("status", checked(name)?, &post_params(), body))
            .await
    }

    /// An object that is already gone is no error.
    pub async fn delete(&self, kind: ApiKind, namespace: &str, name: &str) -> Result<(), Error> {
        let collection = request(kind, Some(namespace))?;
        let deletion = collection.delete(checked(name)?, &DeleteParams::default());
        match self.text(deletion).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }
}
