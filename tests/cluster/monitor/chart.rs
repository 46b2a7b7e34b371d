//! Who gets which right, and what `doctor` says.

use super::setting::*;
use crate::harness::{Cluster, Install, NAMESPACE, helm_template, until};

#[test]
#[ignore = "needs a control plane"]
fn an_upgrade_grants_only_what_its_values_ask_for() {
    let cluster = Cluster::without_controllers("");
    let install = Install::start_chart(&cluster, "tests/released/chart-2", "");
    let rules = || install.rules();
    let released = rules();
    install.upgrade_to("deploy/chart", "--reuse-values");
    assert_eq!(rules(), released);

    let monitor_may = |what| install.may("rollout-guard-monitor", what);
    install.upgrade_to("deploy/chart", "--reuse-values --set monitor.enabled=true");
    until("its rights", || monitor_may("watch pods -A"));
    assert!(!monitor_may("list secrets -A") && !monitor_may("list configmaps -A"));
    cluster
        .sh("kubectl get crd sourcerecords.rollout-guard.dev")
        .exits(1);

    install.upgrade_to(
        "deploy/chart",
        "--reuse-values --set monitor.recordSources=true",
    );
    until("its further rights", || monitor_may("watch secrets -A"));
    cluster
        .sh("kubectl get crd sourcerecords.rollout-guard.dev")
        .ok();
    install.start_monitor().port.await_samples(&[]);
    for write in [
        "patch deployments -A",
        "delete pods -A",
        "update secrets -A",
        "create secrets -n default",
    ] {
        assert!(!monitor_may(write), "{write}");
    }

    install.upgrade_to(
        "deploy/chart",
        r#"--reuse-values --set "monitor.namespaces={default}""#,
    );
    until("its rights to narrow", || {
        !monitor_may("list secrets -n kube-system")
    });
    assert!(monitor_may("list secrets -n default") && !monitor_may("list nodes"));
    assert!(
        released.lines().all(|role| rules().contains(role)),
        "the webhook's rights have changed"
    );
}

#[test]
#[ignore = "needs helm"]
fn only_an_installed_monitor_is_scraped_and_missed() {
    let options =
        "--set alerts.enabled=true,serviceMonitor.enabled=true,networkPolicy.enabled=true";
    let count = |arguments: &str, text| helm_template(arguments).ok().stdout.matches(text).count();
    for text in ["kind: ServiceMonitor", "kind: NetworkPolicy"] {
        assert_eq!(count(options, text), 1);
        assert_eq!(count(&format!("{options} {RECORDING}"), text), 2);
    }
    assert_eq!(count(options, "RolloutGuardMonitorGaps"), 0);
    assert_eq!(
        count(&format!("{options} {RECORDING}"), "RolloutGuardMonitorGaps"),
        1
    );
}

#[test]
#[ignore = "needs a control plane"]
fn the_doctor_misses_a_monitor_that_does_not_run() {
    let cluster = Cluster::without_controllers("");
    let install = install(&cluster, "--set monitor.enabled=true,doctor.enabled=true");
    cluster.await_probe("", &["in audit"]);
    install
        .run_job("rollout-guard-doctor")
        .exits(1)
        .says(&["The monitor has no ready pod"]);
    cluster
        .sh(&format!(
            "kubectl delete deployment rollout-guard-monitor -n {NAMESPACE}"
        ))
        .ok();
    cluster
        .sh("rollout-guard doctor -A")
        .exits(1)
        .says(&["problem: monitor:", "is missing"]);
}
