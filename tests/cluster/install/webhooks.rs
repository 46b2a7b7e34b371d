//! The installed guard, called through its own webhook configurations.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Cluster, Guard, Install, NAMESPACE, ROOT, during, until};
use crate::scene::{LONG_AGO, MODES, guarded_write, restarted};

#[test]
#[ignore = "needs a control plane"]
fn a_namespaces_label_picks_the_mode() {
    let cluster = Cluster::start();
    cluster.namespace(NAMESPACE, "");
    cluster
        .sh(&format!(
            "kubectl label namespace {NAMESPACE} pod-security.kubernetes.io/enforce=restricted"
        ))
        .ok();
    let _install = Install::start(&cluster, "audit", "--set 'exempt[0].manager=trusted-*'");
    cluster.await_probe("repair", &["/mutate in repair", "/validate in repair"]);
    assert_eq!(
        cluster
            .sh(&format!(
                "rollout-guard wait deploy/rollout-guard -n {NAMESPACE}"
            ))
            .code,
        Some(0),
        "its pods are restricted"
    );

    let labels = MODES
        .into_iter()
        .zip(["Recorded", "Warned", "Denied", "Repaired"])
        .chain([("", "Recorded"), ("enfroce", "Recorded")]);
    for (label, action) in labels {
        let namespace = format!("is{label}");
        cluster.namespace(&namespace, label);
        let web = restarted(&cluster, &namespace, "web");
        // With no pod, there would be no restart to undo.
        web.patch(json!({"spec": {"replicas": 1}})).ok();

        let reply = web.set_marker("deployer", Value::Null);

        assert_eq!(
            reply.code,
            if action == "Denied" { 403 } else { 200 },
            "{reply:?}"
        );
        assert_eq!(
            !reply.warnings.is_empty(),
            matches!(action, "Warned" | "Repaired"),
            "{reply:?}"
        );
        assert_eq!(
            web.marker() == LONG_AGO,
            matches!(action, "Denied" | "Repaired"),
            "{label}"
        );
        assert!(
            web.event(action)["reportingInstance"]
                .as_str()
                .unwrap()
                .starts_with("replica-")
        );
    }
    let exempt = restarted(&cluster, "isenforce", "exempt");
    exempt.set_marker("trusted-tool", Value::Null).ok();
    exempt.event("Exempted");

    let diagnoses = cluster
        .sh("rollout-guard doctor -A -o json")
        .ok()
        .json_lines();
    let mut modes: Vec<_> = diagnoses
        .iter()
        .filter_map(|diagnosis| diagnosis["mode"].as_str())
        .collect();
    modes.sort_unstable();
    assert_eq!(modes, ["audit", "enforce", "repair", "warn"]);
    cluster.sh("rollout-guard doctor -n isenfroce").ok().says(&[
        "vouches",
        "in audit mode",
        r#""enfroce" is no mode"#,
    ]);
    assert!(
        !exempt.get().to_string().contains("probe"),
        "the doctor changes nothing"
    );
    cluster
        .sh("rollout-guard doctor -n default")
        .fails_with(&["no Deployment, DaemonSet, StatefulSet or Rollout to probe"]);
    cluster
        .sh(&format!("rollout-guard doctor -n {NAMESPACE}"))
        .fails_with(&["left out"]);
}

#[test]
#[ignore = "needs a control plane"]
fn ordinary_writes_make_no_call() {
    let cluster = Cluster::start();
    let install = Install::start(&cluster, "guard", "");
    cluster.await_probe("", &["/mutate in repair", "/validate in repair"]);
    cluster.namespace("off", "disabled");
    let calls = install.metric("reviews_total");

    let web = cluster.workload("default", "Deployment", "web");
    web.create().settle();
    web.kubectl("scale", "--replicas=2").ok();
    web.patch(json!({"spec": {"replicas": 3}})).ok();
    web.restart();
    web.restart();
    web.kubectl("set image", "app=app:2").ok();
    web.patch(
        json!({"spec": {"template": {"metadata": {"annotations": {"checksum/config": "1"}}}}}),
    )
    .ok();
    web.settle();
    restarted(&cluster, "off", "web")
        .set_marker("deployer", Value::Null)
        .ok();
    restarted(&cluster, NAMESPACE, "web")
        .set_marker("deployer", Value::Null)
        .ok();
    assert_eq!(install.metric("reviews_total"), calls);

    web.set_marker("deployer", Value::Null).ok();
    assert!(install.metric("reviews_total") > calls);
}

#[test]
#[ignore = "needs a control plane"]
fn with_the_guard_down_only_staging_blocks_and_only_guarded_writes() {
    let cluster = Cluster::without_controllers("");
    cluster
        .sh("rollout-guard doctor")
        .exits(1)
        .says(&["missing", "Install"]);
    for (profile, answers) in [
        ("audit", &["in audit"][..]),
        ("guard", &["/mutate", "/validate"]),
        ("staging", &["in enforce"]),
    ] {
        let mut install = Install::start(&cluster, profile, "");
        cluster.await_probe("", answers);
        let web = restarted(&cluster, "default", profile);
        cluster.sh("rollout-guard doctor").ok();

        install.replicas.clear();

        web.patch(json!({"spec": {"replicas": 1}})).ok();
        web.restart();
        web.kubectl("set image", "app=app:2").ok();
        restarted(&cluster, "kube-system", profile)
            .set_marker("deployer", Value::Null)
            .ok();
        assert_eq!(
            web.set_marker("deployer", Value::Null).code,
            if profile == "staging" { 500 } else { 200 }
        );
        let verdict = if profile == "staging" {
            "failed, as guarded writes do now"
        } else {
            "writes pass unguarded"
        };
        cluster
            .sh("rollout-guard doctor")
            .exits(1)
            .says(&[verdict, "Fix: ", "kubectl logs"]);

        cluster
            .sh(&format!("helm uninstall rollout-guard -n {NAMESPACE}"))
            .ok();
        assert_eq!(
            cluster.sh("kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o name").ok().stdout,
            ""
        );
        until("the webhooks to be gone", || {
            guarded_write(&web).code == 200
        });
    }
}

#[test]
#[ignore = "needs a control plane"]
fn the_emergency_switch_holds_until_the_next_upgrade() {
    let cluster = Cluster::without_controllers("");
    let install = Install::start(&cluster, "staging", "");
    cluster.await_probe("", &["in enforce"]);

    cluster.sh("kubectl delete validatingwebhookconfiguration,mutatingwebhookconfiguration rollout-guard").ok();
    cluster.await_probe("", &[]);
    cluster
        .sh("rollout-guard doctor -n probe")
        .exits(1)
        .says(&["missing"]);

    install.upgrade("staging", "");
    cluster.await_probe("", &["in enforce"]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_rolling_restart_under_load_fails_no_call() {
    let cluster = Cluster::without_controllers("");
    let mut install = Install::start(&cluster, "staging", "");
    cluster.await_probe("", &["in enforce"]);
    let web = restarted(&cluster, "default", "web");

    let roll = || {
        for _ in 0..2 {
            install
                .replicas
                .push(Guard::start_with(install.replica_command(), |_| ()));
            let mut leaving = install.replicas.remove(0);
            leaving.process.signal(Signal::TERM);
            until("the replica to turn unready", || !leaving.is_ready());
            // Endpoints are removed late.
            std::thread::sleep(std::time::Duration::from_secs(1));
            install.route_to_ready_replicas();
            leaving.process.finish().ok();
        }
    };
    let replies = during(roll, || guarded_write(&web));

    assert!(replies.len() > 20);
    replies.iter().for_each(|reply| _ = reply.ok());
}

#[test]
#[ignore = "needs a control plane"]
fn the_rendered_manifests_apply_and_delete() {
    let cluster = Cluster::without_controllers("");
    cluster
        .sh(&format!("kubectl apply -f {ROOT}/deploy/install.yaml"))
        .ok();
    cluster.sh(&format!("kubectl diff -k {ROOT}/deploy")).ok();
    cluster
        .sh("rollout-guard doctor")
        .exits(1)
        .says(&["has no caBundle"]);
    cluster
        .sh(&format!(
            "kubectl delete --wait=false -f {ROOT}/deploy/install.yaml"
        ))
        .ok();
    cluster
        .sh("rollout-guard doctor")
        .exits(1)
        .says(&["missing"]);
}
