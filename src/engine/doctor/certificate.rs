//! Does every webhook's `caBundle` vouch for the certificate that the replicas were given?

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};

use super::configuration::{Install, WebhookSpec};
use super::diagnosis::{Diagnosis, DoctorCheck};
use crate::cluster::{Cluster, Error};
use crate::workload::api_kind::SECRET;

pub async fn check(cluster: &Cluster, install: &Install) -> Result<Diagnosis, Error> {
    // A webhook with a URL in place of a Service may rely on the API server's own CAs.
    let mut called_by_service = Vec::new();
    for webhook in &install.webhooks {
        let Some(service) = &webhook.spec.client_config.service else {
            continue;
        };
        if ca_bundle(&webhook.spec).is_empty() {
            let message = format!("The webhook {} has no caBundle.", webhook.spec.name);
            return Ok(problem(install, message));
        }
        called_by_service.push((&webhook.spec, service));
    }
    let (Some(name), Some((_, service))) = (&install.certificate_secret, called_by_service.first())
    else {
        return Ok(skipped(
            "The configuration names no Secret to compare its CA with.",
        ));
    };

    let title = format!("Secret {}/{name}", service.namespace);
    let secret: Secret = match cluster.get(SECRET, Some(&service.namespace), name).await {
        Err(error) if error.is_forbidden() => {
            return Ok(skipped(&format!("You may not read the {title}.")));
        }
        Err(error) if error.is_not_found() => {
            return Ok(problem(install, format!("There is no {title}.")));
        }
        secret => secret?,
    };
    let mut files = secret.data.unwrap_or_default();
    let chain = files.remove("tls.crt").unwrap_or_default().0;
    for (webhook, service) in called_by_service {
        let host = format!("{}.{}.svc", service.name, service.namespace);
        if let Err(cause) = verify(&chain, ca_bundle(webhook), &host) {
            let message = format!(
                "The caBundle of {} does not vouch for the certificate in the {title}: {cause}.",
                webhook.name
            );
            return Ok(problem(install, message));
        }
    }
    Ok(DoctorCheck::Certificate.ok(format!(
        "Every caBundle vouches for the certificate in the {title}."
    )))
}

fn ca_bundle(webhook: &WebhookSpec) -> &[u8] {
    match &webhook.client_config.ca_bundle {
        Some(bundle) => &bundle.0,
        None => &[],
    }
}

fn problem(install: &Install, message: String) -> Diagnosis {
    let fix = format!(
        "A running replica mends self-managed certificates within seconds, or logs why not: {}. \
         With cert-manager look at its CA injector, and with your own Secret at certificates.caBundle.",
        install.logs_command()
    );
    DoctorCheck::Certificate.problem(message, fix)
}

fn skipped(why: &str) -> Diagnosis {
    DoctorCheck::Certificate.skipped(format!("{why} The probe covers the certificate too."))
}

/// As the API server would.
fn verify(chain: &[u8], bundle: &[u8], host: &str) -> Result<(), Box<dyn std::error::Error>> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>()?;
    let (leaf, intermediates) = chain.split_first().ok_or("there is none")?;
    let cas: Vec<_> = CertificateDer::pem_slice_iter(bundle).flatten().collect();
    // Go trusts a self-signed certificate that is in the bundle itself, even one marked as a CA. rustls does not.
    if cas.contains(leaf) {
        return Ok(());
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(cas);
    let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto).build()?;
    verifier.verify_server_cert(
        leaf,
        intermediates,
        &ServerName::try_from(host)?,
        &[],
        UnixTime::now(),
    )?;
    Ok(())
}
