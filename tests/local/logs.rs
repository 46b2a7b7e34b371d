//! `events --from`, on the guard's saved output and on audit logs.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::harness::{ROOT, Ran, rollout_guard, run};
use crate::run_with;

const POD_LOG: &str = include_str!("../logs/pod.log");
const AUDIT_LOG: &str = include_str!("../logs/audit.log");

fn events(log: impl AsRef<[u8]>, flags: &str) -> Ran {
    run_with(
        &[("log", log.as_ref())],
        &format!("events {flags} --from log"),
    )
}

/// These fields of each line.
fn fields(ran: &Ran, pointers: &[&str]) -> Value {
    let pick = |line: &Value| {
        pointers
            .iter()
            .map(|pointer| line.pointer(pointer).cloned())
            .collect::<Vec<_>>()
    };
    json!(ran.json_lines().iter().map(pick).collect::<Vec<_>>())
}

fn offenders(ran: &Ran) -> Value {
    fields(
        ran,
        &[
            "/workload/name",
            "/offender/manager",
            "/offender/evidence",
            "/count",
        ],
    )
}

fn offenders_of_pod_log() -> Value {
    json!([
        ["api", "argocd-controller", "declared", 1],
        ["worker", null, "none", 1]
    ])
}

fn offenders_of_audit_log() -> Value {
    json!([
        ["api", "argocd-controller", "declared", 1],
        ["worker", "deploy-bot", "user-agent", 1]
    ])
}

/// The first finding of the pod's log, changed by a merge patch, as a write of its own.
fn finding(request: u32, patch: Value) -> String {
    let line = POD_LOG.lines().nth(1).unwrap();
    let mut finding: Value = serde_json::from_str(&line[line.find('{').unwrap()..]).unwrap();
    finding["request"] = json!(request.to_string());
    json_patch::merge(&mut finding, &patch);
    format!("{finding}\n")
}

fn audit_events() -> impl Iterator<Item = Value> {
    AUDIT_LOG
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_log_gives_the_same_findings_however_it_was_saved() {
    for (log, expected) in [
        (POD_LOG, offenders_of_pod_log()),
        (AUDIT_LOG, offenders_of_audit_log()),
    ] {
        let utf16 = format!("\u{feff}{log}");
        let (first_half, second_half) = log.split_at(log.len() / 2);
        for saved in [
            log.into(),
            log.trim_end().into(),
            log.replace('\n', "\r\n\r\n").into(),
            format!("\u{feff}{log}").into(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            gzip(log),
            [gzip(first_half), gzip(second_half)].concat(),
        ] {
            let ran = run_with(&[("-", &saved)], "events -o json --from -").exits(1);
            assert_eq!(
                (offenders(&ran), ran.stderr.as_str()),
                (expected.clone(), "")
            );
        }
    }
}

#[test]
fn a_finding_in_two_files_counts_once_and_keeps_its_user_agent() {
    let files = [("pod", POD_LOG.as_bytes()), ("audit", AUDIT_LOG.as_bytes())];
    for order in ["pod audit pod", "audit --from pod audit"] {
        let ran = run_with(&files, &format!("events -o json --from {order}")).exits(1);
        assert_eq!(offenders(&ran), offenders_of_audit_log());
    }
}

/// The wrappers are written from the clouds' descriptions of them. No cloud made these lines.
#[test]
fn the_wrappers_of_eks_aks_and_gke_are_read() {
    let wrappers: [fn(Value) -> String; 8] = [
        |event| format!("2026-12-25T20:33:28.000Z {event}"),
        |event| json!({"timestamp": 1, "message": event.to_string()}).to_string(),
        |event| {
            json!({"logEvents": [{"message": event.to_string()}]})
                .to_string()
                .repeat(2)
        },
        |event| {
            json!({"category": "kube-audit", "properties": {"log": event.to_string()}}).to_string()
        },
        |event| json!({"records": [{"properties": {"log": event.to_string()}}]}).to_string(),
        |event| {
            json!([{"AuditId": "1", "Annotations": event["annotations"], "UserAgent": event["userAgent"]}]).to_string()
        },
        |event| {
            json!({"AuditId": "1", "Annotations": event["annotations"].to_string(), "UserAgent": event["userAgent"]}).to_string()
        },
        |event| {
            let request = json!({"callerSuppliedUserAgent": event["userAgent"]});
            json!({"labels": event["annotations"], "protoPayload": {"requestMetadata": request}})
                .to_string()
        },
    ];
    for wrap in wrappers {
        let log: Vec<_> = audit_events().map(wrap).collect();
        let ran = events(log.join("\n"), "-o json").exits(1);
        assert_eq!(
            (offenders(&ran), ran.stderr.as_str()),
            (offenders_of_audit_log(), ""),
            "{}",
            log[0]
        );
    }

    let line = finding(1, json!({}));
    let parsed: Value = serde_json::from_str(&line).unwrap();
    for wrapped in [
        json!({"log": line}),
        json!({"textPayload": line}),
        json!({"jsonPayload": parsed}),
    ] {
        assert_eq!(
            events(wrapped.to_string(), "-o json")
                .exits(1)
                .json_lines()
                .len(),
            1
        );
    }
}

#[test]
fn the_request_that_creates_an_event_does_not_blame_the_guard() {
    let annotations =
        json!({"rollout-guard.dev/finding": finding(1, json!({"offender": {"manager": null}}))});
    let creation = json!({"auditID": "1", "userAgent": "rollout-guard/0.1", "requestObject": {"metadata": {"annotations": annotations}}});
    events(creation.to_string(), "")
        .ok()
        .says(&["No findings in any namespace, according to log."]);
}

#[test]
fn a_damaged_log_gives_its_whole_findings_and_a_remark() {
    let only_api = json!([offenders_of_audit_log()[0]]);
    let only_worker = json!([offenders_of_audit_log()[1]]);
    let zipped = gzip(AUDIT_LOG);
    let mixed = [
        b"\xff\xfe is no text\n{\"msg\":\"the offender\"}\n",
        AUDIT_LOG.as_bytes(),
    ]
    .concat();
    let endless = format!("{}\n{AUDIT_LOG}", "x".repeat(9 << 20));
    let inside_first_finding = AUDIT_LOG.find("dryRun").unwrap() - 20;
    for (log, expected, remark) in [
        (
            &AUDIT_LOG.as_bytes()[..AUDIT_LOG.len() - 50],
            &only_api,
            "skipped 1 line cut short",
        ),
        (
            &AUDIT_LOG.as_bytes()[..AUDIT_LOG.len() - 900],
            &only_api,
            "skipped 1 line cut short",
        ),
        (
            &AUDIT_LOG.as_bytes()[inside_first_finding..],
            &only_worker,
            "skipped 1 line cut short",
        ),
        (&zipped[..zipped.len() - 50], &only_api, "gzip stream"),
        (
            &[b"ready\n", &mixed[..]].concat(),
            &offenders_of_audit_log(),
            "3 lines of other programs",
        ),
        (
            endless.as_bytes(),
            &offenders_of_audit_log(),
            "1 line longer than 8 MiB",
        ),
    ] {
        let ran = events(log, "-o json").exits(1).says(&[remark]);
        assert_eq!(offenders(&ran), *expected, "{remark}");
    }
}

#[test]
fn a_cut_line_does_not_cost_the_line_beside_it() {
    let [cut, whole] = [3, 5].map(|index| AUDIT_LOG.lines().nth(index).unwrap());
    let cut = &cut[..cut.len() - 20];
    let batch = json!({"logEvents": [{"message": cut}, {"message": whole}]});
    for log in [format!("{cut}{whole}"), batch.to_string()] {
        let ran = events(log, "-o json").exits(1).says(&["1 line cut short"]);
        assert_eq!(offenders(&ran), json!([offenders_of_audit_log()[1]]));
    }
}

#[test]
fn what_cannot_be_read_is_never_good_news() {
    let indented = serde_json::to_string_pretty(&audit_events().collect::<Vec<_>>()).unwrap();
    let unknown_wrapper = json!({"_raw": AUDIT_LOG.lines().last()}).to_string();
    for (log, cause) in [
        (
            "kind: Deployment\n",
            "neither the guard's output nor an audit log",
        ),
        ("{\"kind\":\"Deployment\"}\n", "neither"),
        (&indented, "one JSON object on each line"),
        ("\n", "it is empty"),
        (&unknown_wrapper, "its wrapper is unknown"),
        (
            &finding(1, json!({"rule": "from-the-future"})),
            "line 1: unknown rule",
        ),
    ] {
        let ran = events(log, "");
        assert_eq!(ran.stdout, "");
        ran.fails_with(&["log: ", cause]);
    }

    let zipped = gzip(&format!("{}\n", AUDIT_LOG.lines().next().unwrap()));
    events(&zipped[..zipped.len() - 4], "").fails_with(&["log: the gzip stream is cut short"]);

    let files = [("pod", POD_LOG.as_bytes()), ("rotated", b"")];
    let ran = run_with(&files, "events -o json --from deploy/api pod");
    assert_eq!(offenders(&ran), offenders_of_pod_log());
    ran.exits(1)
        .says(&["deploy/api: ", "name it before --from"]);
    run_with(&files, "events --from pod rotated")
        .exits(1)
        .says(&["rotated: it is empty"]);
}

fn two_weeks() -> String {
    let helm = json!({"manager": "helm"});
    let widget =
        json!({"apiVersion": "lab.example/v1", "kind": "Widget", "namespace": "lab", "uid": "2"});
    [
        finding(1, json!({"time": "2026-03-01T00:00:00Z"})),
        finding(2, json!({"time": "2026-03-09T00:00:00Z"})),
        finding(3, json!({"time": "2026-03-02T00:00:00Z", "offender": helm})),
        finding(4, json!({"time": "2026-03-03T00:00:00Z", "offender": helm, "workload": widget, "effect": "superseded"})),
        finding(5, json!({"time": "2026-03-04T00:00:00Z", "dryRun": true})),
    ]
    .concat()
}

#[test]
fn targets_namespace_and_since_pick_findings() {
    let (argo, helm, widget) = (
        json!(["Deployment", 2]),
        json!(["Deployment", 1]),
        json!(["Widget", 1]),
    );
    for (flags, code, expected) in [
        ("", 1, json!([helm, widget, argo])),
        ("Deploy/api", 1, json!([helm, argo])),
        ("widget.lab.example/api rs/api", 0, json!([widget])),
        ("-n lab", 0, json!([widget])),
        ("deployment/worker", 0, json!([])),
        (
            "--since 2026-03-03T00:00:00Z",
            1,
            json!([widget, ["Deployment", 1]]),
        ),
    ] {
        let ran = events(two_weeks(), &format!("-o json {flags}")).exits(code);
        assert_eq!(
            fields(&ran, &["/workload/kind", "/count"]),
            expected,
            "{flags}"
        );
    }
    events(two_weeks(), "").says(&["left out 1 finding of dry runs"]);
    events(two_weeks(), "deploymnt/api")
        .exits(2)
        .says(&["no kind"]);
}

#[test]
fn summaries_put_the_worst_first() {
    let summary = |by: &str, subject: &str| {
        let ran = events(two_weeks(), &format!("-o json --summary --by {by}")).exits(1);
        fields(&ran, &[subject, "/violations", "/findings"])
    };
    assert_eq!(
        summary("manager", "/manager"),
        json!([["argocd-controller", 2, 2], ["helm", 1, 2]])
    );
    assert_eq!(
        summary("namespace", "/namespace"),
        json!([["payments", 3, 3], ["lab", 0, 1]])
    );
    assert_eq!(
        summary("workload", "/workload/kind"),
        json!([["Deployment", 3, 3], ["Widget", 0, 1]])
    );
    events(two_weeks(), "--summary --by workload")
        .says(&["deployment/api", "argocd-controller and 1 more"]);
    events(two_weeks(), "--by workload")
        .exits(2)
        .says(&["--summary"]);
}

#[test]
fn tables_fit_the_terminal() {
    for flags in [
        "",
        "--summary",
        "--summary --by namespace",
        "--summary --by workload",
    ] {
        for columns in [60, 80, 120] {
            let mut command =
                rollout_guard(&format!("events {flags} --from {ROOT}/tests/logs/pod.log"));
            let ran = run(command.env("COLUMNS", columns.to_string()), "").exits(1);
            let widest = ran.stdout.lines().map(str::len).max().unwrap();
            assert!(
                widest <= columns,
                "{flags} in {columns} columns:\n{}",
                ran.stdout
            );
            if columns >= 80 && !flags.contains("namespace") {
                ran.says(&["argocd-controller"]);
            }
        }
    }
}
