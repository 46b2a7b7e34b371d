//! The fixes for Argo Rollouts. Stand-ins play their controller, Argo's plugin, Flux and Reloader.

use serde_json::{Value, json};

use super::flux::{MANAGER, take_over_kubectls_fields};
use super::hint::Hint;
use crate::harness::{ArgoRollouts, Cluster, Ran, Workload, eventually, next_second};
use crate::scene::guarded;

/// The Rollout's containers are one value, as they are before Argo Rollouts 1.9.
fn apply(rollout: &Workload, patch: Value) -> Ran {
    let file = rollout
        .cluster
        .file("rollout.json", rollout.manifest(patch).to_string());
    rollout.cluster.sh(&format!(
        "kubectl apply --server-side --force-conflicts --field-manager={MANAGER} -f {}",
        file.display()
    ))
}

fn set_restart_at(rollout: &Workload, manager: &str) {
    let patch = json!({"spec": {"restartAt": format!("{:.0}", next_second())}});
    rollout
        .kubectl(
            "patch",
            &format!("--field-manager={manager} --type=merge -p '{patch}'"),
        )
        .ok();
}

#[test]
#[ignore = "needs a control plane"]
fn the_fix_for_restart_at_under_flux_works() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    let _guard = guarded(&cluster);
    let web = cluster.workload("enforce", "Rollout", "web");
    let reconcile = || {
        take_over_kubectls_fields(&web);
        apply(&web, json!({}))
    };
    reconcile().ok();
    web.await_phase("Healthy");
    let old_pods = web.pods();

    cluster.nodes().hold_starts(true);
    set_restart_at(&web, "kubectl-argo-rollouts");
    let first = web.get()["spec"]["restartAt"].take();
    let hint = Hint(reconcile().exits(1).stderr);

    let command = hint.code_with("--field-manager");
    let mut restart = cluster.spawn(&format!("{command} {} --settle 0", web.target()));
    let second = eventually("the second restart", || {
        Some(web.get()["spec"]["restartAt"].take()).filter(|it| *it != first)
    });
    reconcile().ok();
    assert_eq!(web.get()["spec"]["restartAt"], second);
    cluster.nodes().hold_starts(false);
    restart.finish().ok();
    assert!(web.pods().is_disjoint(&old_pods));
}

#[test]
#[ignore = "needs a control plane"]
fn the_fix_for_reloaders_variable_works() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    let _guard = guarded(&cluster);
    let web = cluster.workload("enforce", "Rollout", "web");
    let with =
        |container: Value| json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    apply(&web, json!({})).ok();
    let env = json!([{"name": "STAKATER_DB_SECRET", "value": "5d1f0c9b"}]);
    web.patch(with(json!({"name": "app", "image": "app:1", "env": env})))
        .ok();

    let hint = Hint(apply(&web, json!({})).exits(1).stderr);

    let key = "reloader.stakater.com/rollout-strategy";
    hint.says("with a change of the pod template");
    let mut fixed = with(json!({"name": "app", "image": "app:2"}));
    fixed["metadata"] = json!({"annotations": {key: hint.value_of(key)}});
    apply(&web, fixed.clone()).ok();
    assert_eq!(
        web.await_phase("Healthy")["metadata"]["annotations"][key],
        "restart"
    );
    cluster.nodes().hold_starts(true);
    set_restart_at(&web, "Reloader");
    apply(&web, fixed).ok();
    assert!(web.get()["spec"]["restartAt"].is_string());
}
