//! Each thing is said once, and each fix works.

use serde_json::json;

use super::setting::{reading_db, run_pod, running, stale_deployments, with_pods, write_secret};
use crate::harness::{Cluster, KINDS, OPERATOR, until};

#[test]
#[ignore = "needs a control plane"]
fn after_an_undone_restart_stale_advises_an_eviction() {
    let cluster = Cluster::start();
    let operator = cluster.controller("operator", OPERATOR);
    for kind in KINDS {
        let namespace = kind.to_lowercase();
        cluster
            .sh(&format!("kubectl create namespace {namespace}"))
            .ok();
        write_secret(&cluster, &namespace, "first");
        let agent = cluster.workload(&namespace, kind, "agent");
        let before = agent
            .create_by(&operator, "Agent", with_pods(reading_db()))
            .settle();
        write_secret(&cluster, &namespace, "second");
        let stale = format!("rollout-guard stale secret/db -n {namespace}");
        let plain = cluster.sh(&stale).exits(1).after("Fix: ");
        assert_eq!(
            plain,
            format!("rollout-guard restart secret/db -n {namespace}")
        );

        cluster.nodes().hold_starts(true);
        let mut restart = running(&cluster, &format!("{plain} --settle 0"), "Restarted.");
        until("a new pod", || !agent.pods().is_subset(&before));
        agent
            .patch(json!({"spec": {"template": {"metadata": {"annotations": null}}}}))
            .ok();
        cluster.nodes().hold_starts(false);
        let undone = restart.finish().exits(1).stdout;
        for words in ["was undone", "--evict"] {
            assert_eq!(undone.matches(words).count(), 1, "{undone}");
        }

        agent.settle();
        let fix = cluster.sh(&stale).exits(1).after("Fix: ");
        assert_eq!(
            fix,
            format!("rollout-guard restart secret/db {} --evict", agent.target())
        );
        cluster.sh(&format!("{fix} --settle 0")).ok();
        assert!(agent.pods().is_disjoint(&before));
        cluster.sh(&stale).ok();
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_job_has_a_fix_and_is_refused_only_if_its_pod_outlasts_the_restart() {
    let cluster = Cluster::start();
    write_secret(&cluster, "default", "first");
    // The Job controller does not run here, so the test makes the Job's pod.
    cluster.sh("kubectl create job backup --image app:1").ok();
    let uid = cluster
        .api
        .get("/apis/batch/v1/namespaces/default/jobs/backup")["metadata"]["uid"]
        .take();
    let job = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "backup", "uid": uid, "controller": true}]);
    run_pod(
        &cluster,
        json!({"name": "backup-1", "ownerReferences": job}),
    );
    stale_deployments(&cluster, ["a"]);

    let fix = cluster
        .sh("rollout-guard stale secret/db")
        .exits(1)
        .after("start over, run: ");
    assert_eq!(fix, "kubectl delete pod backup-1 -n default");
    let restart = "rollout-guard restart secret/db --settle 0";
    cluster
        .sh(&format!("{restart} --dry-run"))
        .exits(1)
        .says(&["refused: Job default/backup", &fix]);

    cluster.nodes().hold_starts(true);
    let mut run = running(&cluster, restart, "Restarted.");
    cluster.sh(&fix).ok();
    cluster.nodes().hold_starts(false);
    let ended = run.finish().ok().says(&["Summary: 1 done.", "0 stale."]);
    assert!(!ended.text().contains("Still stale"));
}
