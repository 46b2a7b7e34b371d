//! What the benchmark and the fuzzers need from inside. No stable interface.

use std::io::Cursor;
use std::process::{ExitCode, Termination};
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::body::Body;
use axum::routing::post;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::StreamExt;
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::net::TcpListener;

use crate::admission::Review;
use crate::history::Index;
use crate::history::checks::{self, ScanContext};
use crate::input;
use crate::policy::{MAX_NOTE, MAX_WARNING, Mode, Policy, Stage};
use crate::server::{self, BodyBudget, Listener, Shutdown};
use crate::tls::{CertDir, ServedCertificate};
use crate::workload::Summary;
use crate::workload::markers::Markers;

/// `rollout-guard bare PORT CERT_DIR` is the benchmark's baseline. It is in this binary so that both sides of the
/// comparison run the same machine code.
pub(crate) fn serve_bare_if_asked() -> Option<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [command, port, cert_dir] = &arguments[..] else {
        return None;
    };
    (command == "bare").then(|| serve_bare(port, cert_dir).report())
}

/// The webhook's own server, with a handler that only reads the body.
fn serve_bare(port: &str, cert_dir: &str) -> anyhow::Result<()> {
    static BODY_BUDGET: LazyLock<BodyBudget> = LazyLock::new(BodyBudget::default);
    let certificate = Arc::new(ServedCertificate::default());
    CertDir::open(cert_dir.into(), certificate.clone())?;
    let router = Router::new().route(
        "/validate/enforce",
        post(async |body: Body| BODY_BUDGET.read(body).await.map(|_| "{}")),
    );
    server::runtime()?.block_on(async {
        let listener = Listener::https(
            TcpListener::bind(("127.0.0.1", port.parse()?)).await?,
            certificate.server_config(None)?,
        );
        tokio::spawn(listener.serve(router, Shutdown::default()));
        // A process that a signal kills writes no profile for the optimizer.
        server::stop_signals()?.next().await;
        Ok(())
    })
}

/// Answers any bytes as a review, and panics at an answer that the API server would not take.
pub fn answer_review(body: &[u8]) {
    static POLICY: LazyLock<Policy> = LazyLock::new(|| Policy {
        tolerate: Vec::new(),
        ..Policy::default()
    });
    for (stage, mode) in [
        (Stage::Validate, Mode::Enforce),
        (Stage::Mutate, Mode::Repair),
    ] {
        let Ok(review) = Review::read(body) else {
            return;
        };
        serde_json::from_slice::<IgnoredAny>(body).expect("what is read as a review is JSON");
        let verdict = review.judge(&POLICY, stage, mode, Timestamp::MAX);
        assert!(
            verdict
                .decision
                .warnings
                .iter()
                .all(
                    |it| (it.len() <= MAX_WARNING || it.contains("run: kubectl"))
                        && !it.contains(char::is_control)
                )
        );
        assert!(
            verdict
                .decision
                .findings
                .iter()
                .all(|finding| finding.note().len() <= MAX_NOTE)
        );
        let answer: Value = serde_json::from_slice(&verdict.to_json()).expect("an answer is JSON");
        if let (Some(patch), Ok(mut review)) = (
            answer["response"]["patch"].as_str(),
            serde_json::from_slice::<Value>(body),
        ) {
            let patch = BASE64_STANDARD.decode(patch).expect("a patch is base64");
            let patch: json_patch::Patch =
                serde_json::from_slice(&patch).expect("a patch is a JSON Patch");
            json_patch::patch(&mut review["request"]["object"], &patch).expect("a repair applies");
        }
    }
}

/// Scans any bytes as a dump.
pub fn scan_manifests(file: &[u8]) {
    let (markers, mut summaries) = (Markers::default(), Vec::new());
    let _unreadable = input::for_each_in("fuzzed", Cursor::new(file.to_vec()), |document| {
        if let Some(kind) = Summary::kind_of(&document.object) {
            summaries.push(Summary::read(kind, &document.object, &markers)?);
        }
        Ok(())
    });
    let scan = ScanContext {
        now: Timestamp::MAX,
        allows_opt_outs: true,
        ..ScanContext::default()
    };
    checks::run_all(summaries.iter(), &[], &Index::of(&summaries), &scan);
}
