//! The plain HTTP routes of the monitor and the restarter, for the kubelet, Prometheus and `doctor`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;

use super::metrics::OPEN_METRICS;
use crate::workload::text::printable;

/// What a standing process shows of itself.
pub trait ProcessStatus: Send + Sync {
    fn has_started(&self) -> bool;
    fn gaps(&self) -> Vec<String>;
    /// In the OpenMetrics format.
    fn metrics(&self) -> String;
}

pub fn admin_router(process: Arc<dyn ProcessStatus>) -> Router {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
        .route("/gaps", get(gaps))
        .with_state(process)
}

/// A process with gaps is ready, so that its gaps can be seen.
async fn readiness(State(process): State<Arc<dyn ProcessStatus>>) -> (StatusCode, &'static str) {
    if !process.has_started() {
        return (StatusCode::SERVICE_UNAVAILABLE, "starting\n");
    }
    (StatusCode::OK, "ok\n")
}

async fn scrape(State(process): State<Arc<dyn ProcessStatus>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, OPEN_METRICS)], process.metrics())
}

/// One line for each.
async fn gaps(State(process): State<Arc<dyn ProcessStatus>>) -> String {
    let gaps = process.gaps();
    gaps.iter()
        .map(|gap| format!("{}\n", printable(gap)))
        .collect()
}
