//! Makes a client from a kubeconfig's settings, with errors that never repeat a credential.

use hyper::Uri;
use hyper::header::HeaderValue;
use kube::client::{AuthError, ClientBuilder};
use kube::config::AuthInfo;
use kube::{Client, Config};
use secrecy::ExposeSecret;
use tower::BoxError;
use tower::util::MapErrLayer;

use super::error::{Error, is_about_a_version_1_certificate};

/// The client, and where it connects, for messages.
pub fn connect(mut config: Config) -> Result<(Client, String), Error> {
    let unusable = |cause: String| Error::Impossible(format!("cannot use the kubeconfig: {cause}"));
    add_scheme(&mut config).map_err(unusable)?;
    check_token(&mut config.auth_info).map_err(unusable)?;
    // Each caller paces its own retries.
    config.default_retry = false;

    let mut address = without_password(&config.cluster_url);
    if let Some(proxy) = &config.proxy_url {
        address += &format!(" through the proxy {}", without_password(proxy));
    }
    let builder = ClientBuilder::try_from(config).map_err(|error| unusable(explain(&error)))?;
    // A plugin runs again whenever its token expires.
    let hide_credentials = MapErrLayer::new(|error: BoxError| match error.downcast_ref() {
        Some(kube::Error::Auth(cause)) => explain_credentials(cause).into(),
        _ => match error.downcast_ref() {
            Some(cause) => explain_credentials(cause).into(),
            None => error,
        },
    });
    Ok((builder.with_layer(&hide_credentials).build(), address))
}

/// As kubectl does: plain HTTP, and so no credentials.
fn add_scheme(config: &mut Config) -> Result<(), String> {
    if config.cluster_url.scheme().is_some() {
        return Ok(());
    }
    config.auth_info = AuthInfo {
        impersonate: config.auth_info.impersonate.take(),
        impersonate_groups: config.auth_info.impersonate_groups.take(),
        ..AuthInfo::default()
    };
    let url = format!("http://{}", config.cluster_url).parse();
    config.cluster_url = url.map_err(|_| "its server is no URL and no HOST:PORT".to_owned())?;
    Ok(())
}

/// `echo` ends a `tokenFile` with a line break, which kubectl takes off and kube does not.
fn check_token(user: &mut AuthInfo) -> Result<(), String> {
    if let Some(token) = &user.token {
        // kube would panic.
        return HeaderValue::from_str(token.expose_secret())
            .map(drop)
            .map_err(|_| "its token has a line break or another control character".to_owned());
    }
    let Some(path) = &user.token_file else {
        return Ok(());
    };
    let text = std::fs::read_to_string(path)
        .map_err(|error| format!("cannot read its tokenFile {path}: {error}"))?;
    let token = text.trim();
    if token.is_empty() || HeaderValue::from_str(token).is_err() {
        return Err(format!("its tokenFile {path} holds no token"));
    }
    // Otherwise kube reads the file itself, and again when the token is renewed.
    if token != text {
        user.token = Some(token.into());
    }
    Ok(())
}

fn without_password(url: &Uri) -> String {
    let authority = url.authority().map_or("", |it| it.as_str());
    let host = authority.rsplit('@').next().unwrap_or_default();
    url.to_string().replacen(authority, host, 1)
}

fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Auth(cause) => explain_credentials(cause),
        kube::Error::ProxyProtocolUnsupported { proxy_url } => format!(
            "the proxy {} must start with http://, https:// or socks5://",
            without_password(proxy_url)
        ),
        // kubectl takes such a certificate. kube has no setting that lets one past rustls.
        _ if is_about_a_version_1_certificate(error) => {
            "its client certificate is X.509 version 1, and rollout-guard takes only version 3. \
             Have the certificate signed again with an extension, such as extendedKeyUsage=clientAuth, or use a token"
                .to_owned()
        }
        _ => error.to_string(),
    }
}

/// kube's own words quote what a plugin has printed, and its command line with its environment.
fn explain_credentials(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecStart(cause) => format!("cannot run the credential plugin: {cause}"),
        AuthError::AuthExecRun { out, .. } => format!(
            "the credential plugin failed with {}. Run it by hand to see why",
            out.status
        ),
        AuthError::AuthExecParse(_)
        | AuthError::AuthExec(_)
        | AuthError::ParseTokenKey(_)
        | AuthError::MalformedTokenExpirationDate(_) => {
            "the credential plugin printed no valid credential. Its output may hold a secret, and is not shown"
                .to_owned()
        }
        _ => error.to_string(),
    }
}
