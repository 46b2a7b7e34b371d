//! The routes that the API server calls.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderValue};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, post};
use jiff::Timestamp;
use strum::VariantArray;

use super::body::{BodyBudget, Refusal};
use crate::admission::{Review, Verdict};
use crate::policy::{Mode, Policy, Stage};
use crate::report::{Reporter, ReviewOutcome};
use crate::workload::text::excerpt;

const MAX_LOGGED_CAUSE_BYTES: usize = 256;

pub struct Webhook {
    policy: Policy,
    reporter: Reporter,
    clock: fn() -> Timestamp,
    body_budget: BodyBudget,
}

impl Webhook {
    pub fn new(policy: Policy, reporter: Reporter, clock: fn() -> Timestamp) -> Arc<Self> {
        Arc::new(Self {
            policy,
            reporter,
            clock,
            body_budget: BodyBudget::default(),
        })
    }

    pub fn router(self: &Arc<Self>) -> Router {
        let mut router = Router::new();
        for stage in [Stage::Validate, Stage::Mutate] {
            router = router.route(&format!("/{stage}"), self.route(stage, self.policy.mode));
            for mode in Mode::VARIANTS {
                router = router.route(&format!("/{stage}/{mode}"), self.route(stage, *mode));
            }
        }
        let paths = "the paths are /validate and /mutate, alone or followed by /audit, /warn, /enforce or /repair\n";
        router.fallback((StatusCode::NOT_FOUND, paths))
    }

    fn route(self: &Arc<Self>, stage: Stage, mode: Mode) -> MethodRouter {
        let webhook = self.clone();
        post(move |body: Body| webhook.answer(stage, mode, body))
    }

    async fn answer(self: Arc<Self>, stage: Stage, mode: Mode, body: Body) -> Response {
        let answer = match self.body_budget.read(body).await {
            Ok(body) => self.review(stage, mode, body.bytes()),
            Err(refusal) => Err(refusal),
        };
        match answer {
            Ok(json) => {
                let mut response = Response::new(json.into());
                response
                    .headers_mut()
                    .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                response
            }
            Err(refusal) => {
                self.reporter.metrics.count_refusal((&refusal).into());
                refusal.into_response()
            }
        }
    }

    fn review(&self, stage: Stage, mode: Mode, body: &[u8]) -> Result<Vec<u8>, Refusal> {
        let started = Instant::now();
        let verdict = Review::read(body)?.judge(&self.policy, stage, mode, (self.clock)());
        let json = verdict.to_json();
        let outcome = outcome(&verdict);
        if let Some(cause) = verdict.unreadable {
            tracing::warn!(
                "allowed a write whose objects cannot be read: {}",
                excerpt(&cause.to_string(), MAX_LOGGED_CAUSE_BYTES)
            );
        }
        for (finding, line) in verdict.decision.findings.into_iter().zip(verdict.lines) {
            self.reporter.report(finding, line);
        }
        self.reporter
            .metrics
            .count_review(outcome, started.elapsed());
        Ok(json)
    }
}

fn outcome(verdict: &Verdict) -> ReviewOutcome {
    if verdict.unreadable.is_some() {
        ReviewOutcome::Unreadable
    } else if verdict.decision.denial.is_some() {
        ReviewOutcome::Denied
    } else if verdict.decision.patch.is_empty() {
        ReviewOutcome::Allowed
    } else {
        ReviewOutcome::Repaired
    }
}
