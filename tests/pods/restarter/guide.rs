//! docs/restarter.md, with the commands that the page has.

use jiff::Timestamp;
use serde_json::json;

use super::setting::RESTARTER;
use crate::harness::{
    NAMESPACE, ROOT, assert_contains, assert_no_trace_of, code_blocks, next_second,
    restarter_events, results_in, until,
};
use crate::real_cluster::RealCluster;

const PAGE: &str = include_str!("../../../docs/restarter.md");
const HALTED: &str = r#"rollout_guard_rotations{phase="Halted",workload_namespace="shop"} 1"#;
const FIRST: &str = "first-value-7f3a";

#[test]
#[ignore = "needs real pods"]
fn a_rotation_finishes_by_itself_and_a_wrong_value_halts_until_it_is_taken_back() {
    let cluster = RealCluster::start();
    cluster.prepare_for_the_chart(&[env!("CARGO_PKG_VERSION")]);
    cluster
        .sh(&format!("helm package {ROOT}/deploy/chart"))
        .ok();
    // The page's upgrade keeps these values. Three quiet periods of 30 s would only make the test long.
    cluster.helm("--set image.repository=lab/rollout-guard,restarter.quietPeriod=2s");
    cluster.set_password(FIRST);
    let apps = [("Deployment", "web"), ("DaemonSet", "agent")];
    let [web, agent] = apps.map(|(kind, name)| cluster.deploy(kind, name, json!({})));
    let [turn_on, opt_in, read, spoil, take_back, stop] = code_blocks(PAGE, "sh")[..] else {
        panic!("the page has other steps");
    };
    let follow = |block: &str| {
        let rotations = cluster.rotations_of("db", next_second());
        (cluster.sh(&format!("set -e\n{block}")).ok(), rotations)
    };
    let _ = [&web, &agent].map(|it| it.await_ready());
    follow(turn_on);
    cluster.await_record("db");

    let (_, rotations) = follow(opt_in);
    until("a Rotation", || !rotations.all().is_empty());
    follow(read)
        .0
        .says(&["condition met", "web: done", "agent: done"]);
    web.assert_holds("new");
    agent.assert_holds("new");
    let receipt = rotations.latest()["status"]["receipt"].take();
    assert_eq!(
        (
            &receipt["exitCode"],
            receipt["pods"].as_array().unwrap().len()
        ),
        (&json!(0), 4)
    );
    cluster
        .sh("kubectl get rotations -n shop")
        .says(&["Done", "4 pods reading Secret db, 0 stale."]);

    let untouched = agent.uids();
    let (_, rotations) = follow(spoil);
    let halted = rotations.await_phase("Halted");
    assert_eq!(
        results_in(&halted),
        json!({"web": "unhealthy", "agent": "skipped"})
    );
    until("the alert's metric", || {
        cluster.admin_port_of(RESTARTER).metrics().contains(HALTED)
    });

    cluster.kill_the_restarter();
    assert_eq!(rotations.latest()["status"], halted["status"]);
    assert_contains(&cluster.admin_port_of(RESTARTER).metrics(), &[HALTED]);

    follow(take_back).1.await_phase("Done");
    web.assert_holds("new");
    assert_eq!(agent.uids(), untouched);
    assert!(
        !cluster
            .admin_port_of(RESTARTER)
            .metrics()
            .contains("Halted")
    );
    let events = restarter_events(&cluster.api, "shop").join("\n");
    assert_contains(
        &events,
        &[
            "RotationRestart agent Restarted after a change of password in Secret db",
            "RotationHalted web It has failed after a change of password in Secret db",
        ],
    );
    assert_eq!(events.matches("RotationHalted").count(), 1);

    assert_rights(&cluster);
    cluster
        .sh("rollout-guard doctor -A")
        .ok()
        .says(&["ok: restarter"]);
    let everything = cluster.sh(&format!(
        "kubectl get rotations,events -A -o yaml && kubectl logs -n {NAMESPACE} deployment/rollout-guard-restarter --previous"
    ));
    assert_no_trace_of(&[FIRST], &everything.ok().stdout);

    follow(stop);
    until("the restarter to end", || {
        cluster.pods_of(RESTARTER).is_empty()
    });
    assert_eq!(cluster.rotations_of("db", Timestamp::MIN).all().len(), 3);
}

fn assert_rights(cluster: &RealCluster) {
    let account = format!("-n shop --as system:serviceaccount:{NAMESPACE}:rollout-guard-restarter");
    for (command, refusal) in [
        ("get secret db", "forbidden"),
        ("get configmaps", "forbidden"),
        ("set image deployment/web app=other", "and nothing else"),
    ] {
        cluster
            .sh(&format!("kubectl {command} {account}"))
            .exits(1)
            .says(&[refusal]);
    }
    for (role, may) in [("view", "yes no no no"), ("edit", "yes yes yes no")] {
        let asked = cluster.sh(&format!(
            "kubectl create rolebinding {role} -n shop --clusterrole {role} --user {role} >&2 && sleep 1
             for right in 'list rotations' 'patch rotations' 'delete rotations' 'update rotations --subresource status'; do
               kubectl auth can-i $right -n shop --as {role}
             done"
        ));
        assert_eq!(
            Vec::from_iter(asked.stdout.lines()).join(" "),
            may,
            "{role}"
        );
    }
}
