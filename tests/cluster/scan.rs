//! `rollout-guard scan` on the damage that real controllers leave, with no guard installed.

use serde_json::{Value, json};

use crate::harness::{Cluster, KINDS, OPERATOR, assert_contains, until};
use crate::scene::{argo_cd_sync, blank_a_deadline, expire_events, guarded, shop_chart};

/// What a scan of the namespace says, which must be the same from both kinds of dump.
fn scan(cluster: &Cluster, namespace: &str, code: i32) -> Vec<Value> {
    let live = cluster
        .sh(&format!("rollout-guard scan -n {namespace} -o json"))
        .exits(code)
        .json_lines();
    for format in ["yaml", "json"] {
        let dump = format!("kubectl get rs,controllerrevisions,deploy,ds,sts,pods -A -o {format}");
        let command = format!("{dump} | rollout-guard scan -n {namespace} -o json -f -");
        let mut from_dump = cluster.sh(&command).exits(code).json_lines();
        for line in &mut from_dump {
            let fields = line.as_object_mut().unwrap();
            assert_eq!(fields.remove("file").unwrap(), "standard input");
            assert!(fields.remove("line").unwrap().is_u64());
        }
        assert_eq!(from_dump, live);
    }
    live
}

#[track_caller]
fn assert_seen(lines: &[Value], name: &str, check: &str, severity: &str, parts: &[&str]) {
    let line = lines
        .iter()
        .find(|line| line["workload"]["name"] == name && line["check"] == check);
    let line = line.unwrap_or_else(|| panic!("no {check} for {name} in {lines:#?}"));
    assert_eq!(line["severity"], severity, "{line}");
    assert_contains(line["message"].as_str().unwrap(), parts);
}

#[test]
#[ignore = "needs a control plane"]
fn scan_explains_the_incidents() {
    let cluster = Cluster::start();
    let operator = cluster.controller("operator", OPERATOR);
    let mut restarts = Vec::new();
    for kind in KINDS {
        let agent = cluster.workload("default", kind, &kind.to_lowercase());
        agent.create_by(&operator, "Agent", json!({})).settle();
        restarts.push(
            agent.restart_and(|| (agent.marker(), agent.write_template_back(&operator).ok()).0),
        );
        agent.settle();
    }
    let web = cluster.workload("default", "Deployment", "web");
    cluster.sh(&argo_cd_sync(&web)).ok();
    web.settle();
    web.kubectl("set image", "app=app:2").ok();
    web.settle();
    cluster.sh(&argo_cd_sync(&web)).ok();
    web.settle();
    web.restart_and(|| cluster.sh(&argo_cd_sync(&web)).ok());
    web.settle();
    blank_a_deadline(
        &cluster.workload("default", "ReplicaSet", "canary"),
        &operator,
    )
    .ok();
    cluster
        .sh(&format!(
            "helm install blind {} --server-side=false --set replicas=1,maxUnavailable=1",
            shop_chart()
        ))
        .ok();

    let lines = scan(&cluster, "default", 1);

    for ((kind, pods), time) in KINDS
        .map(str::to_lowercase)
        .iter()
        .zip(["3 of 3", "2 of 3", "2 of 3"])
        .zip(restarts)
    {
        let time = time
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
            .to_string();
        let fix = format!("kubectl rollout restart {kind}/{kind} -n default");
        assert_seen(
            &lines,
            kind,
            "restart-reverted",
            "problem",
            &[&time, "revision 2 (", "revision 3,", pods, &fix],
        );
    }
    assert_seen(&lines, "web", "restart-reverted", "problem", &["3 of 3"]);
    assert_seen(
        &lines,
        "web",
        "restart-at-risk",
        "problem",
        &["annotations: null"],
    );
    assert_seen(
        &lines,
        "web",
        "idle-replicasets",
        "info",
        &[
            "2 empty",
            "(revision 2). Left by a reverted restart: web-",
            "(revision 4).",
        ],
    );
    assert_seen(
        &lines,
        "canary",
        "deadline-broken",
        "problem",
        &["is blank"],
    );
    assert_seen(&lines, "blind", "wait-blind", "info", &["--wait=legacy"]);
    assert_eq!(lines.len(), 9, "{lines:#?}");
}

#[test]
#[ignore = "needs a control plane"]
fn healthy_restarts_and_rollbacks_are_no_problem() {
    let cluster = Cluster::start();
    for kind in KINDS {
        let web = cluster.workload("default", kind, &kind.to_lowercase());
        web.create().settle();
        web.restart();
        web.settle();
        web.kubectl("set image", "app=app:2").ok();
        web.settle();
        web.restart();
        web.settle();
        web.kubectl("rollout undo", "--to-revision=2").ok();
        web.settle();
    }
    let checks: Vec<_> = scan(&cluster, "default", 0)
        .iter()
        .map(|line| line["check"].clone())
        .collect();
    assert_eq!(checks, ["idle-replicasets"]);

    let late = cluster.workload("default", "Deployment", "late");
    late.create().settle();
    late.restart();
    late.settle();
    late.set_marker("deployer", Value::Null).ok();
    late.settle();
    assert_seen(
        &scan(&cluster, "default", 0),
        "late",
        "restart-reverted",
        "info",
        &["No pod is older"],
    );
}

#[test]
#[ignore = "needs a control plane"]
fn scan_keeps_kubectls_habits_and_owns_up_to_gaps() {
    let cluster = Cluster::without_controllers("");
    cluster.namespace("shop", "");
    (0..520).for_each(|number| {
        _ = cluster
            .workload("shop", "Deployment", &format!("web-{number}"))
            .create()
    });

    cluster
        .sh("rollout-guard scan")
        .ok()
        .says(&["0 workloads scanned"]);
    cluster
        .sh("KUBECONFIG=missing:$KUBECONFIG rollout-guard scan --context shop")
        .ok()
        .says(&["520 workloads scanned"]);
    cluster
        .sh("rollout-guard scan -n shpo")
        .fails_with(&["shpo", "not found"]);
    cluster
        .sh("rollout-guard scan --context nowhere")
        .fails_with(&["nowhere"]);
    let plugin = "mkdir bin && ln -s $(command -v rollout-guard) bin/kubectl-rollout_guard && PATH=$PWD/bin:$PATH kubectl rollout-guard";
    cluster
        .sh(&format!("{plugin} scan -A"))
        .ok()
        .says(&["520 workloads scanned"]);

    let token = cluster.account_that_may("viewer", "list", "deployments,replicasets,pods");
    let api_version = "client.authentication.k8s.io/v1";
    let credential =
        json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": token}})
            .to_string();
    let exec = json!({"apiVersion": api_version, "command": "echo", "args": [credential], "interactiveMode": "Never"});
    let scan_as = |user| {
        cluster.sh(&format!(
            "rollout-guard scan -A --kubeconfig {}",
            cluster.kubeconfig_for(user).display()
        ))
    };
    scan_as(json!({ "exec": exec })).exits(2).says(&[
        "may not list Events",
        "incomplete",
        "ControllerRevisions, DaemonSets, StatefulSets",
    ]);
    scan_as(json!({"token": "wrong"})).fails_with(&["credentials"]);
}

#[test]
#[ignore = "needs a control plane"]
fn an_event_shows_the_revert_whose_history_was_pruned() {
    let cluster = Cluster::start();
    let guard = guarded(&cluster);
    let web = cluster.workload("audit", "Deployment", "web");
    web.create_with(json!({"spec": {"revisionHistoryLimit": 0}}))
        .settle();
    cluster
        .workload("audit", "Deployment", "other")
        .create()
        .settle();
    web.restart_and(|| web.set_marker("deployer", Value::Null).ok());
    web.settle();
    web.event("Recorded");
    let replica_sets = "/apis/apps/v1/namespaces/audit/replicasets?labelSelector=app%3Dweb";
    until("the restart's ReplicaSet to be pruned", || {
        cluster.api.list(replica_sets).len() == 1
    });

    let dump = "kubectl get rs,deploy,pods,events -n audit -o yaml | rollout-guard scan -f -";
    for scan in [
        "rollout-guard scan -n audit",
        "rollout-guard scan -n audit -l app=web",
        dump,
    ] {
        cluster.sh(scan).exits(1).says(&[
            "restart-reverted",
            "field manager deployer",
            "3 of 3 pods are older",
        ]);
    }
    cluster
        .sh("rollout-guard scan -n audit deploy/other")
        .ok()
        .says(&["1 workload scanned"]);
    cluster
        .sh("rollout-guard scan -n audit -l app=other")
        .ok()
        .says(&["1 workload scanned"]);
    cluster
        .sh("rollout-guard scan -n audit -l app=typo")
        .fails_with(&["no workload"]);
    let result = cluster
        .sh("rollout-guard scan -n audit deploy/web -o json")
        .json_lines()
        .remove(0);

    expire_events(&cluster, guard);
    cluster
        .sh("rollout-guard scan -n audit")
        .ok()
        .says(&["has been pruned", "cannot be told"]);
    let wait = "rollout-guard wait deploy/web -n audit";
    cluster.sh(wait).ok().says(&["cannot be told"]);
    cluster
        .sh(&format!("{wait} --strict"))
        .exits(2)
        .says(&["1 workload could not be checked"]);

    let annotations = json!({"rollout-guard.dev/finding": "{}"});
    let damaged = json!({
        "metadata": {"name": "damaged", "annotations": annotations}, "reportingComponent": "rollout-guard.dev/webhook",
        "involvedObject": {"namespace": "audit", "uid": web.get()["metadata"]["uid"]}, "type": "Warning",
    });
    cluster
        .api
        .send("POST", "/api/v1/namespaces/audit/events", &damaged)
        .ok();
    for (command, code) in [
        ("scan", 2),
        ("events", 2),
        ("wait deploy/web", 0),
        ("wait deploy/web --strict", 2),
    ] {
        cluster
            .sh(&format!("rollout-guard {command} -n audit"))
            .exits(code)
            .says(&["the finding in the Event audit/damaged"]);
    }
    cluster.sh("kubectl delete events --all -n audit").ok();

    let before = web.pods();
    cluster
        .sh(result["message"]
            .as_str()
            .unwrap()
            .rsplit_once(": ")
            .unwrap()
            .1)
        .ok();
    assert!(
        web.settle().is_disjoint(&before),
        "the printed command replaces the survivors"
    );
}

#[test]
#[ignore = "needs a control plane"]
fn a_restart_between_two_lists_is_no_revert() {
    let cluster = Cluster::start();
    for kind in KINDS {
        let web = cluster.workload("default", kind, &kind.to_lowercase());
        web.create().settle();
        web.kubectl("get", "-o yaml >workload.yaml").ok();
        web.restart_and(|| {
            cluster
                .sh("kubectl get rs,controllerrevisions,pods -o yaml >history.yaml")
                .ok()
        });
        assert_eq!(
            cluster
                .sh("rollout-guard scan -f workload.yaml -f history.yaml -o json")
                .ok()
                .stdout
                .matches("reverted")
                .count(),
            0
        );
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_revert_that_the_revisions_show_gets_its_writer_from_the_event() {
    let cluster = Cluster::start();
    let _guard = guarded(&cluster);
    let web = cluster.workload("audit", "Deployment", "web");
    web.create().settle();
    web.restart_and(|| web.set_marker("deployer", Value::Null).ok());
    web.settle();
    web.event("Recorded");
    cluster
        .sh("rollout-guard scan -n audit")
        .exits(1)
        .says(&["is in revision 2", "removed by field manager deployer"]);
}
