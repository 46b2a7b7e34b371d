//! The chart's dashboard and alerts, run by promtool against the series that the binary exports.
//! `alerts.yaml` beside this file tests the alerts' timing, on series that are written out.

#[path = "../harness/mod.rs"]
mod harness;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use harness::{Guard, ROOT, assert_contains, case, run};

/// As many as make one repair fight.
const REPAIRS: usize = 20;

/// The monitor and the restarter need a cluster, so their series are written out. The other tests hold them to these
/// names and labels.
const STANDING_SERIES: [(&str, usize); 7] = [
    (
        r#"rollout_guard_maybe_stale_pods{source="secret/tls",workload_namespace="bank",workload_kind="Deployment",workload="web"}"#,
        2,
    ),
    (
        r#"rollout_guard_stale_pods{source="secret/db",workload_namespace="bank",workload_kind="Deployment",workload="web"}"#,
        3,
    ),
    (
        r#"rollout_guard_problems{check="restart-reverted",workload_namespace="shop",workload_kind="Deployment",workload="web"}"#,
        1,
    ),
    ("rollout_guard_monitor_gaps", 2),
    (
        r#"rollout_guard_rotations{phase="Halted",workload_namespace="bank"}"#,
        1,
    ),
    (
        r#"rollout_guard_rotations{phase="Done",workload_namespace="bank"}"#,
        4,
    ),
    ("rollout_guard_restarter_gaps", 1),
];

/// Every sample of `/metrics`, by its series.
fn scrape(guard: &Guard) -> BTreeMap<String, String> {
    let page = guard.admin.fetch("/metrics").text;
    page.lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.rsplit_once(' ').unwrap())
        .map(|(series, value)| (series.to_owned(), value.to_owned()))
        .collect()
}

/// An hour of a guard's series, for promtool. Nothing happens until the last two minutes, and then each trouble once.
fn series_of_a_troubled_guard() -> Vec<Value> {
    // Fights are detected in the queue of Events, which needs a cluster to write to. This one never answers.
    let api_server = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", api_server.local_addr().unwrap());
    let config = json!({
        "current-context": "silent",
        "contexts": [{"name": "silent", "context": {"cluster": "silent"}}],
        "clusters": [{"name": "silent", "cluster": {"server": server}}],
    });
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let guard = Guard::writing_events_to(kubeconfig.path(), "");
    let before = scrape(&guard);

    let client = guard.client();
    for (name, namespace, path, times) in [
        ("operator-reverts-daemonset", "shop", "/validate/audit", 1),
        ("deadline-blanked", "canary", "/validate/audit", 1),
        ("dry-run", "flux", "/validate/enforce", 3),
        ("annotations-null", "agents", "/mutate/repair", REPAIRS),
    ] {
        let mut review = case(name);
        review["request"]["namespace"] = json!(namespace);
        for _ in 0..times {
            client.send("POST", path, &review).ok();
        }
    }

    let mut all = Vec::new();
    for (series, last) in scrape(&guard) {
        let values = match before.get(&series) {
            Some(first) => format!("{first}x58 {last} {last}"),
            None => format!("_x59 {last} {last}"),
        };
        all.push(json!({"series": series, "values": values}));
    }
    for (series, value) in STANDING_SERIES {
        all.push(json!({"series": series, "values": format!("{value}x60")}));
    }
    all.push(
        json!({"series": r#"rollout_guard_restarts_total{result="done"}"#, "values": "_x59 2 2"}),
    );
    all
}

/// Has promtool check that each query gives these samples at the end of that hour.
fn assert_samples(expected: &[(String, Value)]) {
    let checks: Vec<_> = expected
        .iter()
        .map(|(query, samples)| json!({"expr": query, "eval_time": "60m", "exp_samples": samples}))
        .collect();
    let tests = json!({
        "rule_files": [format!("{ROOT}/deploy/chart/alerts.yaml")],
        "tests": [{"interval": "1m", "input_series": series_of_a_troubled_guard(), "promql_expr_test": checks}],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, tests.to_string()).unwrap();
    let mut promtool = Command::new("promtool");
    run(promtool.args(["test", "rules"]).arg(file.path()), "").ok();
}

fn sample(labels: &str, value: usize) -> Value {
    json!({"labels": format!("{{{labels}}}"), "value": value})
}

/// What a panel shows: the query to ask, and its samples. Rates and times depend on the clock, and need only be there.
fn expectation(title: &str, query: &str) -> (String, Value) {
    let samples = match title {
        "Replicas scraped" => json!([sample("", 1)]),
        "Dry runs denied" => json!([sample("", 3)]),
        "Events dropped" => json!([sample("", 0)]),
        "Monitor gaps" => json!([sample("", 2)]),
        "Restarter gaps" => json!([sample("", 1)]),
        "Unfinished Rotations" => json!([sample(r#"phase="Halted",workload_namespace="bank""#, 1)]),
        "Restarts" => json!([sample(r#"result="done""#, 2)]),
        "Stale pods" => json!([sample(
            r#"source="secret/db",workload_namespace="bank",workload_kind="Deployment",workload="web""#,
            3
        )]),
        "Pods that may be stale" => json!([sample(
            r#"source="secret/tls",workload_namespace="bank",workload_kind="Deployment",workload="web""#,
            2
        )]),
        "Problems" => json!([sample(
            r#"check="restart-reverted",workload_namespace="shop",workload_kind="Deployment",workload="web""#,
            1
        )]),
        "Repair fights" => json!([sample(r#"workload_namespace="agents""#, 1)]),
        "Findings by field manager" => json!([
            sample(
                r#"manager="agent-operator",rule="restart-marker",action="recorded""#,
                1
            ),
            sample(
                r#"manager="rollouts-controller",rule="scale-down-deadline",action="recorded""#,
                1
            ),
            sample(
                r#"manager="argocd-controller",rule="restart-marker",action="repaired""#,
                REPAIRS
            ),
        ]),
        "Violations by namespace" => json!([
            sample(
                r#"workload_namespace="shop",effect="restart-cancelled",action="recorded""#,
                1
            ),
            sample(
                r#"workload_namespace="canary",effect="scale-down-stuck",action="recorded""#,
                1
            ),
            sample(
                r#"workload_namespace="agents",effect="restart-cancelled",action="repaired""#,
                REPAIRS
            ),
        ]),
        _ => return (format!("max({query}) > bool 0"), json!([sample("", 1)])),
    };
    (query.to_owned(), samples)
}

#[test]
#[ignore = "needs promtool"]
fn every_panel_of_the_dashboard_shows_what_happened() {
    let text = include_str!("../../deploy/chart/dashboard.json")
        .replace("$__range", "30m")
        .replace("$__rate_interval", "5m")
        .replace("$namespace", ".*");
    let dashboard: Value = serde_json::from_str(&text).unwrap();

    let mut expected = Vec::new();
    for panel in dashboard["panels"].as_array().unwrap() {
        let title = panel["title"].as_str().unwrap();
        for target in panel["targets"].as_array().into_iter().flatten() {
            expected.push(expectation(title, target["expr"].as_str().unwrap()));
        }
    }
    assert_eq!(expected.len(), 17);

    // `label_values` is Grafana's own function, so its PromQL equivalent is asked.
    let namespaces = dashboard["templating"]["list"][1]["query"]
        .as_str()
        .unwrap();
    let arguments = namespaces.strip_prefix("label_values(").unwrap();
    let (metric, label) = arguments.trim_end_matches(')').split_once(", ").unwrap();
    expected.push((
        format!("count(count by ({label}) ({metric}))"),
        json!([sample("", 4)]),
    ));
    assert_samples(&expected);
}

#[test]
#[ignore = "needs promtool"]
fn the_first_trouble_in_a_namespace_fires_an_alert_that_names_it() {
    let firing = r#"count by (alertname, workload_namespace) (ALERTS{alertstate="firing"})"#;
    let samples = json!([
        sample(
            r#"alertname="RolloutGuardRestartsReverted",workload_namespace="shop""#,
            1
        ),
        sample(
            r#"alertname="RolloutGuardDeadlineBlanked",workload_namespace="canary""#,
            1
        ),
        sample(
            r#"alertname="RolloutGuardRepairFight",workload_namespace="agents""#,
            1
        ),
        sample(r#"alertname="RolloutGuardDryRunsDenied""#, 1),
    ]);
    assert_samples(&[(firing.to_owned(), samples)]);
}

#[test]
fn every_alert_has_a_runbook() {
    for file in [
        include_str!("../../deploy/chart/alerts.yaml"),
        include_str!("../../deploy/chart/monitor-alerts.yaml"),
        include_str!("../../deploy/chart/restarter-alerts.yaml"),
    ] {
        let alerts: Value = serde_saphyr::from_str(file).unwrap();
        for rule in alerts["groups"][0]["rules"].as_array().unwrap() {
            let heading = format!("\n### {}\n", rule["alert"].as_str().unwrap());
            assert_contains(include_str!("../../docs/alerts.md"), &[&heading]);
        }
    }
}
