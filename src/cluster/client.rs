//! Connects, gets and patches.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use jiff::Timestamp;
use kube::api::{DynamicObject, GetParams, Patch, PatchParams};
use kube::core::{Request, Status};
use kube::{Client, Config, Resource};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::connect::connect;
use super::error::Error;
pub(super) use super::query::checked;
use super::query::resource_of;
use super::transport::{Transport, Trouble};
use crate::workload::ApiKind;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Cluster {
    pub(super) client: Client,
    pub(super) transport: Arc<Transport>,
    url: String,
}

/// The answer to a patch: the object or the refusal, and the warnings that came with either.
pub struct Patched {
    pub object: Result<String, Error>,
    pub warnings: Vec<String>,
}

pub(super) fn request(kind: ApiKind, namespace: Option<&str>) -> Result<Request, Error> {
    let namespace = namespace.map(checked).transpose()?;
    Ok(Request::new(DynamicObject::url_path(
        &resource_of(kind),
        namespace,
    )))
}

impl Cluster {
    pub fn new(mut config: Config) -> Result<Self, Error> {
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let (plain_client, url) = connect(config)?;
        Ok(Self::over(plain_client, url))
    }

    pub fn over(plain_client: Client, url: String) -> Self {
        let transport = Arc::new(Transport::new(plain_client));
        Self {
            client: transport.clone().retrying_client(),
            transport,
            url,
        }
    }

    /// Where it connects, with no credential.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Why the API server did not serve the latest request, if it was throttling or away.
    pub fn trouble(&self) -> Option<Error> {
        Some(match self.transport.trouble()? {
            Trouble::Throttling => Error::throttled(&self.url),
            Trouble::Away { cause } => Error::unreachable(&self.url, cause),
        })
    }

    /// The time by the API server's clock, once it has answered a request.
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(self.transport.clock_skew()).unwrap_or(now)
    }

    /// The same, for a caller that has made no request yet.
    pub async fn ask_the_time(&self) -> Result<Timestamp, Error> {
        match self.within_time(self.client.apiserver_version()).await {
            Err(error) if error.is_transient() => Err(error),
            // A refusal tells the time too.
            _ => Ok(self.now()),
        }
    }

    pub(super) fn explain(&self, error: kube::Error) -> Error {
        Error::of_call(&self.url, error)
    }

    pub(super) async fn within_time<T>(
        &self,
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Error> {
        match tokio::time::timeout(CALL_TIMEOUT, call).await {
            Ok(answer) => answer.map_err(|error| self.explain(error)),
            Err(_) => Err(self.trouble().unwrap_or_else(|| {
                Error::unreachable(&self.url, format!("no answer in {CALL_TIMEOUT:?}"))
            })),
        }
    }

    pub(super) async fn text(
        &self,
        request: Result<hyper::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<String, Error> {
        self.within_time(async {
            self.client
                .request_text(request.map_err(kube::Error::BuildRequest)?)
                .await
        })
        .await
    }

    pub async fn get_json(
        &self,
        kind: ApiKind,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<String, Error> {
        self.text(request(kind, namespace)?.get(checked(name)?, &GetParams::default()))
            .await
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        kind: ApiKind,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<T, Error> {
        Ok(serde_json::from_str(
            &self.get_json(kind, namespace, name).await?,
        )?)
    }

    /// A page of a Service, through the API server's proxy. `service` is `NAME:PORT`. It is asked for once.
    pub async fn get_through_proxy(
        &self,
        namespace: &str,
        service: &str,
        path: &str,
    ) -> Result<String, Error> {
        let namespace = checked(namespace)?;
        let url = format!("/api/v1/namespaces/{namespace}/services/{service}/proxy{path}");
        let request = hyper::Request::get(url).body(Vec::new());
        let request = request.map_err(|error| Error::Impossible(error.to_string()))?;
        self.within_time(self.transport.plain_client().request_text(request))
            .await
    }

    /// Sends a JSON merge patch.
    pub async fn patch(
        &self,
        kind: ApiKind,
        namespace: &str,
        name: &str,
        params: &PatchParams,
        patch: Value,
    ) -> Result<Patched, Error> {
        let request =
            request(kind, Some(namespace))?.patch(checked(name)?, params, &Patch::Merge(patch));
        let call = async {
            let request = request.map_err(kube::Error::BuildRequest)?;
            let (head, body) = self
                .client
                .send(request.map(Into::into))
                .await?
                .into_parts();
            Ok((head, body.collect().await?.to_bytes()))
        };
        let (head, body) = self.within_time(call).await?;
        let body = String::from_utf8_lossy(&body).into_owned();
        let warnings = head.headers.get_all("warning").iter();
        let warnings =
            warnings.map(|warning| String::from_utf8_lossy(warning.as_bytes()).into_owned());
        let object = if head.status.is_success() {
            Ok(body)
        } else {
            let status = serde_json::from_str(&body).unwrap_or_else(|_| Status::failure(&body, ""));
            let status = status.with_code(head.status.as_u16());
            Err(self.explain(kube::Error::Api(status.boxed())))
        };
        Ok(Patched {
            object,
            warnings: warnings.collect(),
        })
    }
}
