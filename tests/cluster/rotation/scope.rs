//! Which readers a restart is about, and what it does with few rights.

use serde_json::{Value, json};

use super::setting::{as_account, reading_db, run_pod, stale_deployments, with_pods, write_secret};
use crate::harness::{Cluster, by_workload, next_second};

#[test]
#[ignore = "needs a control plane"]
fn names_labels_and_exclusions_narrow_a_source() {
    let cluster = Cluster::start();
    let workloads = stale_deployments(&cluster, ["a", "b", "c", "d"]);
    run_pod(&cluster, json!({"name": "bare"}));
    write_secret(&cluster, "default", "third");
    let bystander = cluster.workload("default", "Deployment", "bystander");
    bystander.create().settle();
    let restart = |arguments: &str| {
        cluster.sh(&format!(
            "rollout-guard restart secret/db --settle 0 {arguments}"
        ))
    };
    let restarted = || workloads.each_ref().map(|it| it.marker().is_string());

    let pod = cluster.sh("kubectl get pod -l app=a -o name").ok().stdout;
    for (arguments, cause) in [
        ("deploy/typo", "not found"),
        ("--exclude deploy/typo", "names no workload"),
        ("--exclude deplyo/a", "names no workload"),
        (&format!("--exclude {}", pod.trim()), "cannot be left out"),
    ] {
        restart(arguments).fails_with(&[cause]);
    }
    assert_eq!(restarted(), [false; 4]);

    restart("deploy/a deploy/bystander").ok().says(&[
        "Summary: 1 done.",
        "no pod that reads Secret db: Deployment default/bystander",
        "5 pods reading Secret db, 4 stale.",
        "still have the old value: b-",
    ]);
    assert_eq!(restarted(), [true, false, false, false]);
    restart("-l 'app in (b, c)' --exclude deploy/c")
        .ok()
        .says(&["Excluded: Deployment default/c."]);
    assert_eq!(restarted(), [true, true, false, false]);

    restart("--exclude deploy/c")
        .exits(1)
        .says(&["Summary: 1 done, 1 refused, 2 with no stale pod."]);
    let rest = restart("--exclude Deployment/c,pod/bare --exclude job/ended").ok();
    rest.says(&["2 stale.", "job/ended leaves nothing out"]);
    assert_eq!(
        (restarted(), bystander.marker()),
        ([true, true, false, true], Value::Null)
    );
}

#[test]
#[ignore = "needs a control plane"]
fn a_further_right_that_is_missing_is_a_remark() {
    let cluster = Cluster::start();
    write_secret(&cluster, "default", "first");
    let agent = cluster.workload("default", "DaemonSet", "agent");
    agent.create_with(with_pods(reading_db()));
    let resources = "pods,pods/eviction,daemonsets,controllerrevisions";
    let account = as_account(
        &cluster,
        "releaser",
        "get,list,watch,patch,create",
        resources,
    );

    for (flag, remark) in [
        ("", "may not read Nodes"),
        ("--evict", "whether another run is evicting"),
    ] {
        let before = agent.settle();
        let since = next_second();
        let command =
            format!("rollout-guard restart secret/db --since {since} --settle 0 {flag} {account}");
        cluster
            .sh(&command)
            .ok()
            .says(&[remark, "you may not read Secret db", "0 stale."]);
        assert!(agent.pods().is_disjoint(&before));
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_source_is_read_whole_only_where_its_metadata_cannot_tell() {
    let cluster = Cluster::start();
    let create = |rest: &str| {
        next_second();
        let secret = format!(
            r#"{{"apiVersion": "v1", "kind": "Secret", "metadata": {{"name": "db"}}, {rest}}}"#
        );
        cluster.file("db.json", secret);
        cluster.sh("kubectl delete secret db --ignore-not-found && kubectl apply --server-side -f db.json").ok();
    };
    create(r#""stringData": {"password": "first"}"#);
    let variable = json!({"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}});
    let containers = json!({"containers": [{"name": "app", "image": "app:1", "env": [variable]}]});
    cluster
        .workload("default", "Deployment", "web")
        .create_with(with_pods(containers))
        .settle();
    let resources = "pods,secrets,deployments,replicasets";
    let lister = as_account(&cluster, "lister", "list,watch,patch", resources);

    // A server-side apply of `stringData` owns no key of `data`, and metadata has no value for `immutable`.
    for (secret, expected) in [
        (
            r#""stringData": {"password": "hunter2"}, "immutable": false"#,
            "dry-run",
        ),
        (
            r#""stringData": {"password": "hunter2"}, "immutable": true"#,
            "refused",
        ),
        (r#""stringData": {"renamed": "hunter2"}"#, "refused"),
    ] {
        create(secret);
        for flags in ["", &format!("-A {lister}")] {
            let ran = cluster.sh(&format!(
                "rollout-guard restart secret/db --dry-run -o json {flags}"
            ));
            assert_eq!(
                by_workload(&ran.json_lines(), "result")["Deployment/web"],
                expected,
                "{}",
                ran.text()
            );
            assert!(!ran.text().contains("hunter2") && !ran.text().contains("aHVudGVyMg"));
        }
    }
}
