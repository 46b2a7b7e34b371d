//! Who the commands act as, and what they make of a namespace that they may not read.

use serde_json::json;

use crate::harness::{Cluster, until};

const READ: &str =
    "deployments,daemonsets,statefulsets,replicasets,controllerrevisions,pods,events";

#[test]
#[ignore = "needs a control plane"]
fn a_command_acts_as_another_user_and_takes_what_kubectl_takes() {
    let cluster = Cluster::without_controllers("");
    cluster
        .sh("rollout-guard scan --as visitor")
        .exits(2)
        .says(&[r#"User "visitor" cannot list"#]);
    cluster
        .sh("rollout-guard scan --as visitor --as-group guests --as-group system:masters")
        .ok();

    let token = cluster.account_that_may("reader", "list", READ);
    let file = cluster.file("token", format!("{token}\r\n"));
    let kubeconfig = cluster.kubeconfig_for(json!({ "tokenFile": file }));
    let config = std::fs::read_to_string(&kubeconfig).unwrap();
    cluster.file("no-scheme", config.replace("https://", ""));
    for (command, failure) in [("kubectl get pods", 1), ("rollout-guard scan", 2)] {
        cluster
            .sh(&format!("{command} --kubeconfig {}", kubeconfig.display()))
            .ok();
        cluster
            .sh(&format!("{command} --kubeconfig no-scheme"))
            .exits(failure);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_misspelt_namespace_never_passes() {
    let cluster = Cluster::without_controllers("");
    cluster.account_that_may("everywhere", "list", READ);
    for namespace in ["shop", "empty"] {
        cluster.namespace(namespace, "");
    }
    cluster.workload("shop", "Deployment", "web").create();
    cluster
        .sh("kubectl create rolebinding team -n empty --clusterrole=everywhere --user=team")
        .ok();
    until("RBAC to take effect", || {
        cluster
            .sh("kubectl auth can-i list pods -n empty --as team")
            .code
            == Some(0)
    });

    let everywhere = "--as system:serviceaccount:default:everywhere";
    for command in ["scan", "events", "stale --since 1h"] {
        let run = |flags: &str| cluster.sh(&format!("rollout-guard {command} {flags}"));
        run(&format!("-n shpo {everywhere}"))
            .fails_with(&["cannot check that the namespace shpo exists"]);
        run(&format!("-n shop {everywhere}")).ok();
        run("-n empty --as team").ok();
    }
}
