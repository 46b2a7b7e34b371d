//! The plain HTTP routes, for the kubelet and Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;

use super::shutdown::Shutdown;
use crate::report::{Metrics, OPEN_METRICS};
use crate::tls::ServedCertificate;

#[derive(Clone)]
struct Admin {
    metrics: Arc<Metrics>,
    certificate: Arc<ServedCertificate>,
    shutdown: Shutdown,
}

pub(super) fn router(
    metrics: Arc<Metrics>,
    certificate: Arc<ServedCertificate>,
    shutdown: Shutdown,
) -> Router {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
        .with_state(Admin {
            metrics,
            certificate,
            shutdown,
        })
}

async fn readiness(State(admin): State<Admin>) -> (StatusCode, &'static str) {
    if admin.shutdown.has_begun() {
        return (StatusCode::SERVICE_UNAVAILABLE, "stopping\n");
    }
    if admin.certificate.expiry().is_none() {
        return (StatusCode::SERVICE_UNAVAILABLE, "no certificate yet\n");
    }
    (StatusCode::OK, "ok\n")
}

async fn scrape(State(admin): State<Admin>) -> impl IntoResponse {
    if let Some(expiry) = admin.certificate.expiry() {
        admin.metrics.certificate_expiry.set(expiry.as_second());
    }
    ([(CONTENT_TYPE, OPEN_METRICS)], admin.metrics.render())
}
