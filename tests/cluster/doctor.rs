//! `rollout-guard doctor` on installs that are not what they seem.

use serde_json::json;

use crate::harness::{Cluster, Install, until};

#[test]
#[ignore = "needs a control plane"]
fn the_doctor_names_what_is_not_guarded_and_what_it_did_not_probe() {
    let cluster = Cluster::without_controllers("");
    cluster.define("lab.example", "v1", "Widget");
    let install = Install::start(
        &cluster,
        "audit",
        "--set 'resources={widgets.lab.example,widget.lab.example}' --set 'excludeNamespaces={vendor}'",
    );
    cluster.await_probe("", &["in audit"]);
    for (name, label) in [
        ("capital", "Enforce"),
        ("empty", "enforce"),
        ("off", "disabled"),
        ("vendor", "enforce"),
        ("wrong-key", ""),
    ] {
        cluster.namespace(name, label);
    }
    cluster
        .sh("kubectl label namespace wrong-key rollout-guard/mode=enforce")
        .ok();

    let ran = cluster.sh("rollout-guard doctor -A").ok().says(&[
        "ok: resources: The cluster serves widgets.lab.example.",
        "warning: resources: The cluster does not serve widget.lab.example",
        r#"warning: namespace: The namespace capital is in the default mode, since its label "Enforce" is no mode"#,
        "skipped: namespace: The namespace off is not guarded",
        "skipped: namespace: The namespace rollout-guard is not guarded",
        "warning: namespace: The namespace vendor is left out of the guard",
        "its label rollout-guard/mode is not the label rollout-guard.dev/mode",
        "No dry run was sent to enforce.validate.rollout-guard.dev: there is no workload to probe in empty.",
        "reached the guard, in audit mode",
    ]);
    assert!(!ran.text().contains("argoproj"), "{}", ran.text());
    cluster.sh("kubectl delete deployments --all -n probe").ok();
    cluster
        .sh("rollout-guard doctor -A")
        .ok()
        .says(&["warning: probe: No guarded namespace has a workload yet"]);
    cluster.workload("probe", "Deployment", "probe").create();
    cluster
        .sh("rollout-guard doctor -n off")
        .fails_with(&["rollout-guard.dev/mode=disabled", "left out"]);

    cluster.define("argoproj.io", "v1alpha1", "Rollout");
    cluster.workload("empty", "Rollout", "canary").create();
    cluster
        .sh("rollout-guard doctor -n empty")
        .ok()
        .says(&["Rollout empty/canary reached the guard, in enforce mode"]);
    let token = cluster.account_that_may(
        "before-rollouts",
        "get,list,patch",
        "deployments,daemonsets,statefulsets,namespaces,validatingwebhookconfigurations,mutatingwebhookconfigurations",
    );
    let kubeconfig = cluster.kubeconfig_for(json!({ "token": token }));
    cluster
        .sh(&format!(
            "rollout-guard doctor -A --kubeconfig {}",
            kubeconfig.display()
        ))
        .ok()
        .says(&["no workload to probe in empty"]);

    let capital = cluster.workload("capital", "Deployment", "web");
    capital.create();
    let advice = cluster.sh("rollout-guard doctor -n capital").ok();
    let advice = advice.says(&["No namespace but capital was examined"]);
    let command = &advice.stdout[advice.stdout.find("kubectl label").unwrap()..];
    cluster
        .sh(&command.lines().next().unwrap().replace("MODE", "enforce"))
        .ok();
    until("the new label to hold", || {
        let ran = cluster.sh("rollout-guard doctor -n capital");
        ran.stdout.contains("in enforce mode") && !ran.stdout.contains("warning: namespace")
    });

    install.upgrade(
        "audit",
        "--set-string objectSelector.matchLabels.app=with-label",
    );
    let selected = cluster.workload("capital", "Deployment", "with-label");
    selected.create();
    until("the selector to hold", || {
        let ran = cluster.sh("rollout-guard doctor -n capital deploy/web");
        ran.code == Some(2) && ran.stderr.contains("objectSelector app=with-label")
    });
    cluster.sh("rollout-guard doctor -n capital").ok().says(&[
        "Deployment capital/with-label reached the guard",
        "not guarded unless its labels match",
    ]);
}
