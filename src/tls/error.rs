//! Why a certificate cannot be read, made or served.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: AnyError },
    #[error("no usable PEM {what}: {cause}")]
    Pem {
        what: &'static str,
        cause: rustls::pki_types::pem::Error,
    },
    #[error("no X.509 certificate found")]
    NoCertificate,
    #[error("the certificate and the key do not work together: {0}")]
    Pair(#[from] rustls::Error),
    #[error("the new certificate is not valid until {0}")]
    NotYetValid(Timestamp),
    #[error("the new certificate expired at {0}")]
    Expired(Timestamp),
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
}

/// For `map_err`: names the file that an error is about.
pub(super) fn in_file<E: Into<AnyError>>(path: &Path) -> impl FnOnce(E) -> Error {
    move |cause| Error::File {
        path: path.to_owned(),
        cause: cause.into(),
    }
}
