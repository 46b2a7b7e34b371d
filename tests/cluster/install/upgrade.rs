//! `helm upgrade` from each released chart, of which tests/released has a copy.

use serde_json::{Value, json};

use crate::harness::{Cluster, Install, NAMESPACE, code_blocks, until};
use crate::scene::{LONG_AGO, restarted};

const RELEASED_VALUES: &str = "--set mode=enforce,failurePolicy=Fail,markers={example.com/bounced},exempt[0].user=nobody \
    --set doctor.enabled=true,alerts.enabled=true,serviceMonitor.enabled=true,networkPolicy.enabled=true";

fn configuration(cluster: &Cluster) -> Value {
    let config_map = cluster.api.get(&format!(
        "/api/v1/namespaces/{NAMESPACE}/configmaps/rollout-guard"
    ));
    let config: Value =
        serde_saphyr::from_str(config_map["data"]["config.yaml"].as_str().unwrap()).unwrap();
    json!(["mode", "tolerate", "markers", "exempt"].map(|key| &config[key]))
}

fn certificate(cluster: &Cluster) -> Value {
    let path = format!("/api/v1/namespaces/{NAMESPACE}/secrets/rollout-guard-tls");
    cluster.api.get(&path)["data"].take()
}

#[test]
#[ignore = "needs a control plane"]
fn an_upgrade_from_each_released_chart_keeps_guarding() {
    let cluster = Cluster::without_controllers("");
    for kind in ["ServiceMonitor", "PrometheusRule"] {
        cluster.define("monitoring.coreos.com", "v1", kind);
    }
    let upgrades = [
        ("chart-1", "same-values", RELEASED_VALUES),
        ("chart-1", "reused-values", "--reuse-values"),
        ("chart-2", "second-same-values", RELEASED_VALUES),
        ("chart-2", "second-reused-values", "--reuse-values"),
        ("chart-3", "third-same-values", RELEASED_VALUES),
        ("chart-3", "third-reused-values", "--reuse-values"),
        (
            "chart-1",
            "reused-and-new-values",
            "--reuse-values --set dashboard.enabled=true,scan.enabled=true,commonLabels.team=platform",
        ),
    ];
    for (chart, name, arguments) in upgrades {
        let mut install = Install::start_chart(
            &cluster,
            &format!("tests/released/{chart}"),
            RELEASED_VALUES,
        );
        cluster.await_probe("", &["in enforce"]);
        let web = restarted(&cluster, "default", name);
        let before = (configuration(&cluster), certificate(&cluster));

        install.upgrade_to("deploy/chart", arguments);
        install.start_replicas();

        cluster.await_probe("", &["in enforce"]);
        assert_eq!(web.set_marker("deployer", Value::Null).code, 403, "{name}");
        let after = (configuration(&cluster), certificate(&cluster));
        assert_eq!(after, before, "{name}");
        install.run_job("rollout-guard-doctor").ok();
        cluster
            .sh(&format!(
                "kubectl get prometheusrules -n {NAMESPACE} -o yaml"
            ))
            .ok()
            .says(&["RolloutGuardRepairFight", "severity: warning"]);

        cluster
            .sh(&format!("helm uninstall rollout-guard -n {NAMESPACE}"))
            .ok();
        until("the webhooks to be gone", || {
            web.set_marker("deployer", Value::Null).code == 200
        });
    }
}

#[test]
#[ignore = "needs a control plane"]
fn the_upgrade_pages_values_keep_an_enforcing_cluster_as_it_was() {
    let page = include_str!("../../../docs/upgrading.md");
    let values = code_blocks(page, "yaml")[0];
    let cluster = Cluster::without_controllers("");
    cluster.define("argoproj.io", "v1alpha1", "Rollout");
    cluster.file("as-before.yaml", values);
    let mut install =
        Install::start_chart(&cluster, "tests/released/chart-1", "--set mode=enforce");

    let with_env = |env: Value| json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "app:1", "env": env}]}}}});
    let [reloader, kruise, rollout] = [
        ("Deployment", "reloader"),
        ("Deployment", "kruise"),
        ("Rollout", "rollout"),
    ]
    .map(|(kind, name)| cluster.workload("default", kind, name));
    reloader.create_with(with_env(
        json!([{"name": "STAKATER_DB_SECRET", "value": "hash"}]),
    ));
    kruise.create_with(with_env(
        json!([{"name": "RESTARTED_AT", "value": LONG_AGO}]),
    ));
    rollout.create_with(json!({"spec": {"restartAt": LONG_AGO}}));
    let opted_out = restarted(&cluster, "default", "opted-out");
    opted_out
        .patch(
            json!({"metadata": {"annotations": {"rollout-guard.dev/exempt": "a vendor's chart"}}}),
        )
        .ok();
    let without_annotations = json!({"spec": {"template": {"metadata": {"annotations": null}}}});
    let reverts = [
        (reloader, with_env(Value::Null)),
        (kruise, with_env(Value::Null)),
        (rollout, json!({"spec": {"restartAt": null}})),
        (opted_out, without_annotations),
    ];
    let answers = || {
        reverts.each_ref().map(|(workload, patch)| {
            let path = format!("{}?dryRun=All&fieldManager=deployer", workload.path());
            cluster.api.send("PATCH", &path, patch).code
        })
    };

    install.upgrade_to("deploy/chart", "--reuse-values");
    install.start_replicas();
    until("the new markers to be guarded", || {
        answers() == [403, 403, 403, 200]
    });

    install.upgrade_to("deploy/chart", "--reuse-values -f as-before.yaml");
    install.start_replicas();
    until("the answers of the older chart", || {
        answers() == [200, 200, 200, 403]
    });
}
