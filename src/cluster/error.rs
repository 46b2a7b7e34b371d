//! Why a call to the API server failed.

use hyper::StatusCode;
use rustls::CertificateError;

use crate::workload::{ApiKind, Unreadable};

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Refused {
        code: u16,
        message: String,
        /// The types of the causes in the status, such as `NamespaceTerminating`.
        causes: Vec<String>,
    },
    #[error("cannot reach the cluster at {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("cannot read the API server's answer: {0}")]
    Garbled(#[from] Unreadable),
    /// The request cannot be made, or what it is about is not there.
    #[error("{0}")]
    Impossible(String),
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Garbled(error.into())
    }
}

impl Error {
    /// `url` also names the proxy, if there is one.
    pub(super) fn of_call(url: &str, error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else {
            return Self::unreachable(url, root_cause(&error));
        };
        if status.code == StatusCode::TOO_MANY_REQUESTS {
            return Self::throttled(url);
        }
        let message = if status.code == StatusCode::UNAUTHORIZED {
            format!("the cluster at {url} does not accept your credentials")
        } else {
            status.message
        };
        Self::Refused {
            code: status.code,
            message,
            causes: status
                .details
                .into_iter()
                .flat_map(|it| it.causes)
                .map(|it| it.reason)
                .collect(),
        }
    }

    pub(super) fn throttled(url: &str) -> Self {
        Self::Refused {
            code: StatusCode::TOO_MANY_REQUESTS.as_u16(),
            message: format!(
                "the cluster at {url} is throttling your requests (429 Too Many Requests): try again later"
            ),
            causes: Vec::new(),
        }
    }

    pub(super) fn unreachable(url: &str, cause: String) -> Self {
        Self::Unreachable {
            url: url.to_owned(),
            cause,
        }
    }

    /// Puts a list's bare "404 page not found" into words.
    pub fn of_list(self, kind: ApiKind) -> Self {
        if !self.is_not_found() {
            return self;
        }
        let api_version = kind.api_version();
        Self::Impossible(format!("the cluster has no kind {kind} in {api_version}"))
    }

    fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { code, .. } => StatusCode::from_u16(*code).ok(),
            _ => None,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.status() == Some(StatusCode::NOT_FOUND)
    }

    pub fn is_forbidden(&self) -> bool {
        self.status() == Some(StatusCode::FORBIDDEN)
    }

    /// A namespace that is being deleted takes no new object.
    pub fn is_namespace_terminating(&self) -> bool {
        matches!(self, Self::Refused { causes, .. } if causes.iter().any(|it| it == "NamespaceTerminating"))
    }

    pub fn is_conflict(&self) -> bool {
        self.status() == Some(StatusCode::CONFLICT)
    }

    /// Whether the same call may work a little later.
    pub fn is_transient(&self) -> bool {
        match self.status() {
            Some(
                StatusCode::REQUEST_TIMEOUT | StatusCode::GONE | StatusCode::TOO_MANY_REQUESTS,
            ) => true,
            Some(status) => status.is_server_error(),
            None => matches!(self, Self::Unreachable { .. }),
        }
    }
}

pub(super) fn root_cause(error: &kube::Error) -> String {
    if is_about_a_version_1_certificate(error) {
        return "its certificate is X.509 version 1, and rollout-guard takes only version 3"
            .to_owned();
    }
    chain(error).last().unwrap_or(error).to_string()
}

pub(super) fn is_about_a_version_1_certificate(error: &kube::Error) -> bool {
    chain(error).any(|cause| match cause.downcast_ref() {
        Some(rustls::Error::InvalidCertificate(CertificateError::Other(other))) => {
            other.0.downcast_ref() == Some(&webpki::Error::UnsupportedCertVersion)
        }
        _ => false,
    })
}

type AnyError = dyn std::error::Error + 'static;

/// The error and its causes. The `source` of an I/O error would skip the error that it wraps.
fn chain(error: &kube::Error) -> impl Iterator<Item = &AnyError> {
    std::iter::successors(Some(error as &AnyError), |&error| {
        match error.downcast_ref().and_then(std::io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &AnyError),
            None => error.source(),
        }
    })
}
