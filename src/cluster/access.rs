//! Who the user is, and what they may do.

use std::fmt;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use kube::Api;
use kube::api::PostParams;

use super::client::Cluster;
use super::error::Error;
use super::query::resource_of;
use crate::workload::ApiKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right<'a> {
    pub verb: &'static str,
    pub kind: ApiKind,
    pub subresource: Option<&'static str>,
    pub namespace: &'a str,
    /// With none, every object of the kind.
    pub name: Option<&'a str>,
}

impl Cluster {
    /// As the API server knows the user, after any impersonation.
    pub async fn user_name(&self) -> Result<Option<String>, Error> {
        let reviews = Api::<SelfSubjectReview>::all(self.client.clone());
        let answer = self
            .within_time(reviews.create(&PostParams::default(), &SelfSubjectReview::default()))
            .await?;
        Ok(answer.status.and_then(|status| status.user_info?.username))
    }

    pub async fn grants(&self, right: Right<'_>) -> Result<bool, Error> {
        let attributes = ResourceAttributes {
            verb: Some(right.verb.to_owned()),
            group: Some(right.kind.group.to_owned()),
            resource: Some(resource_of(right.kind).plural),
            subresource: right.subresource.map(str::to_owned),
            namespace: Some(right.namespace.to_owned()),
            name: right.name.map(str::to_owned),
            ..ResourceAttributes::default()
        };
        let review = SelfSubjectAccessReview {
            spec: SelfSubjectAccessReviewSpec {
                resource_attributes: Some(attributes),
                ..SelfSubjectAccessReviewSpec::default()
            },
            ..SelfSubjectAccessReview::default()
        };
        let reviews = Api::<SelfSubjectAccessReview>::all(self.client.clone());
        let answer = self
            .within_time(reviews.create(&PostParams::default(), &review))
            .await?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }
}

/// `create pods/eviction in the namespace shop`
impl fmt::Display for Right<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.verb, resource_of(self.kind).plural)?;
        if let Some(subresource) = self.subresource {
            write!(f, "/{subresource}")?;
        }
        if let Some(name) = self.name {
            write!(f, " {name:?}")?;
        }
        write!(f, " in the namespace {}", self.namespace)
    }
}
