//! The monitor's plain HTTP routes, for the kubelet, Prometheus and `doctor`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;

use super::board::Board;
use super::metrics;
use crate::report::OPEN_METRICS;
use crate::workload::text::printable;

pub fn router(board: Arc<Board>) -> Router {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
        .route("/gaps", get(gaps))
        .with_state(board)
}

/// A monitor with gaps is ready, so that its gaps can be seen.
async fn readiness(State(board): State<Arc<Board>>) -> (StatusCode, &'static str) {
    if !board.has_started() {
        return (StatusCode::SERVICE_UNAVAILABLE, "starting\n");
    }
    (StatusCode::OK, "ok\n")
}

async fn scrape(State(board): State<Arc<Board>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, OPEN_METRICS)], metrics::render(&board))
}

/// One line for each.
async fn gaps(State(board): State<Arc<Board>>) -> String {
    let gaps = board.gaps();
    gaps.iter()
        .map(|gap| format!("{}\n", printable(gap)))
        .collect()
}
