//! Lists objects, page by page.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::api::ListParams;
use kube::core::Request;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio_util::task::AbortOnDropHandle;

use super::client::{Cluster, request};
use super::error::Error;
use super::query::Query;
use crate::workload::{Json, Object};

/// For each page etcd counts all the keys that are left, so small pages make a long list slow.
const PAGE_SIZE: u32 = 1000;
/// Metadata is small, so a page can hold more than a page of whole objects does.
const METADATA_PAGE_SIZE: u32 = 2000;

/// The request for one page of a list.
#[derive(Clone)]
pub(super) struct PageRequest {
    collection: Request,
    params: ListParams,
    is_metadata_only: bool,
}

#[derive(Deserialize)]
struct Page<Item> {
    items: Option<Vec<Item>>,
    metadata: ListMeta,
}

impl PageRequest {
    fn for_objects(query: &Query, page_size: u32) -> Result<Self, Error> {
        Ok(Self {
            collection: request(query.kind, query.namespace.as_deref())?,
            params: query.selectors().limit(page_size),
            is_metadata_only: false,
        })
    }

    pub fn for_metadata(collection: Request, selectors: ListParams) -> Self {
        Self {
            collection,
            params: selectors.limit(METADATA_PAGE_SIZE),
            is_metadata_only: true,
        }
    }

    /// The request for what follows this page, unless it is the last.
    fn after(&self, page: &str) -> Result<Option<Self>, Error> {
        let Page::<IgnoredAny> { metadata, .. } = serde_json::from_str(page)?;
        let token = metadata.continue_.filter(|token| !token.is_empty());
        Ok(token.map(|token| Self {
            params: self.params.clone().continue_token(&token),
            ..self.clone()
        }))
    }
}

/// The items of a page, as [`Json`] or as [`Object`]s.
fn items_of<'a, Item: Deserialize<'a>>(page: &'a str) -> Result<Vec<Item>, Error> {
    let Page { items, .. } = serde_json::from_str(page)?;
    Ok(items.unwrap_or_default())
}

impl Cluster {
    async fn page(&self, request: &PageRequest) -> Result<String, Error> {
        let call = if request.is_metadata_only {
            request.collection.list_metadata(&request.params)
        } else {
            request.collection.list(&request.params)
        };
        self.text(call).await
    }

    /// While one page is visited, the API server works on the next. So at most two are in memory.
    async fn for_each_page(
        &self,
        first: PageRequest,
        mut visit: impl FnMut(&str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut page = self.page(&first).await?;
        while let Some(request) = first.after(&page)? {
            let cluster = self.clone();
            let fetch = async move { cluster.page(&request).await };
            let next = AbortOnDropHandle::new(tokio::spawn(fetch));
            visit(&page)?;
            page = next.await.expect("fetching a page does not panic")?;
        }
        visit(&page)
    }

    pub(super) async fn for_each_from(
        &self,
        first: PageRequest,
        mut visit: impl FnMut(&Object) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let visit_page = |page: &str| items_of(page)?.iter().try_for_each(&mut visit);
        self.for_each_page(first, visit_page).await
    }

    pub async fn for_each(
        &self,
        query: &Query,
        visit: impl FnMut(&Object) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.for_each_from(PageRequest::for_objects(query, PAGE_SIZE)?, visit)
            .await
    }

    /// What `read` makes of each object.
    pub async fn list<T>(
        &self,
        query: &Query,
        read: impl Fn(&Object) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        let add = |object: &Object| {
            all.push(read(object)?);
            Ok(())
        };
        self.for_each(query, add).await?;
        Ok(all)
    }

    /// The same for a kind that has more fields than an [`Object`] keeps. `read` gets each object's JSON.
    pub async fn list_json<T>(
        &self,
        query: &Query,
        read: impl Fn(&str) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        let add = |json: &str| {
            all.push(read(json)?);
            Ok(())
        };
        self.for_each_json(query, PAGE_SIZE, add).await?;
        Ok(all)
    }

    pub async fn for_each_json(
        &self,
        query: &Query,
        page_size: u32,
        mut visit: impl FnMut(&str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let visit_page = |page: &str| {
            let items = items_of::<Json>(page)?;
            items.iter().try_for_each(|item| visit(item.as_str()))
        };
        self.for_each_page(PageRequest::for_objects(query, page_size)?, visit_page)
            .await
    }

    /// The JSON of one of the objects, if there is any.
    pub async fn first(&self, query: &Query) -> Result<Option<String>, Error> {
        let mut next = Some(PageRequest::for_objects(query, 1)?);
        // With a selector, a page can be empty and yet not the last.
        while let Some(request) = next {
            let page = self.page(&request).await?;
            if let Some(item) = items_of::<Json>(&page)?.first() {
                return Ok(Some(item.as_str().to_owned()));
            }
            next = request.after(&page)?;
        }
        Ok(None)
    }

    /// The `resourceVersion` of a list, for the price of one object's metadata.
    pub async fn list_version(&self, query: &Query) -> Result<Option<u64>, Error> {
        let page = self.smallest_page(query).await?;
        let Page::<Json> { metadata, .. } = serde_json::from_str(&page)?;
        Ok(metadata.resource_version.and_then(|it| it.parse().ok()))
    }

    /// Whether a query with no selector finds an object, for the same price.
    pub(super) async fn has_any(&self, query: &Query) -> Result<bool, Error> {
        Ok(!items_of::<Json>(&self.smallest_page(query).await?)?.is_empty())
    }

    async fn smallest_page(&self, query: &Query) -> Result<String, Error> {
        let request = PageRequest {
            is_metadata_only: true,
            ..PageRequest::for_objects(query, 1)?
        };
        self.page(&request).await
    }

    /// How many objects there are, for the price of one. The API server cannot tell for a query with a selector.
    pub async fn count(&self, query: &Query) -> Result<Option<u64>, Error> {
        let page = self.smallest_page(query).await?;
        let Page::<Json> { items, metadata } = serde_json::from_str(&page)?;
        let listed = items.unwrap_or_default().len() as u64;
        if metadata.continue_.is_none_or(|token| token.is_empty()) {
            return Ok(Some(listed));
        }
        let remaining = metadata.remaining_item_count;
        Ok(remaining.map(|remaining| listed + remaining.unsigned_abs()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::api_kind::POD;

    #[test]
    fn the_token_is_found_before_the_items_and_after_them() {
        let query = Query::all(POD, None).with_labels("app=web");
        let first = PageRequest::for_objects(&query, PAGE_SIZE).unwrap();
        let item = r#"{"metadata": {"continue": "no token"}}"#;
        for (metadata, token) in [
            (r#"{"resourceVersion": "7", "continue": "a"}"#, Some("a")),
            (r#"{"continue": ""}"#, None),
            (r#"{"continue": null}"#, None),
            ("{}", None),
        ] {
            for page in [
                format!(r#"{{"metadata": {metadata}, "items": [{item}]}}"#),
                format!(r#"{{"items": [{item}], "metadata": {metadata}}}"#),
            ] {
                let expected = token.map(|token| first.params.clone().continue_token(token));
                assert_eq!(
                    first.after(&page).unwrap().map(|it| it.params),
                    expected,
                    "{page}"
                );
            }
        }
    }

    #[test]
    fn a_page_that_breaks_off_is_an_error_and_not_the_last() {
        assert!(items_of::<Json>(r#"{"items": [{}], "metadata": {"contin"#).is_err());
    }
}
