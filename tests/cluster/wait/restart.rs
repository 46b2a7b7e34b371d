//! `wait --restart`, when it must not or cannot restart everything.

use serde_json::{Value, json};

use crate::harness::{Cluster, by_workload, until};

#[test]
#[ignore = "needs a control plane"]
fn a_restart_stays_in_its_namespace_and_a_refused_write_ends_one_workload() {
    let cluster = Cluster::without_controllers("");
    cluster.namespace("b", "");
    let web = cluster.workload("default", "Deployment", "web");
    let stray = cluster.workload("b", "Deployment", "stray");
    let manifests = [&web, &stray].map(|it| it.create().manifest(json!({})));
    cluster.file("release.json", json!(manifests).to_string());

    cluster
        .sh("rollout-guard wait --restart -n default -f release.json --timeout 1s")
        .fails_with(&["stray in the namespace b", "-n default"]);
    cluster
        .sh("rollout-guard wait --restart deploy/web --timeout 0")
        .fails_with(&["a --timeout other than 0"]);
    assert_eq!([web.marker(), stray.marker()], [Value::Null, Value::Null]);

    let agent = cluster.workload("default", "DaemonSet", "agent");
    agent.create();
    cluster.workload("default", "StatefulSet", "db").create();
    cluster.account_that_may(
        "drill",
        "get,list,watch",
        "deployments,daemonsets,statefulsets,replicasets,controllerrevisions,pods",
    );
    cluster
        .sh(
            "kubectl create role patcher --verb=patch --resource=deployments && \
             kubectl create rolebinding patcher --role=patcher --serviceaccount=default:drill",
        )
        .ok();
    let kubeconfig = cluster.kubeconfig_for(json!({"token": cluster.token("default", "drill")}));
    cluster
        .sh(&format!(
            "rollout-guard wait --restart -l app --kubeconfig {}",
            kubeconfig.display()
        ))
        .fails_with(&["you may not patch daemonsets", "Nothing was restarted"]);
    cluster
        .sh("rollout-guard wait --restart -l app --timeout 0")
        .fails_with(&["--timeout other than 0"]);
    assert_eq!(web.marker(), Value::Null);

    freeze_daemon_sets(&cluster);
    until("the policy to hold", || agent.patch(json!({})).code != 200);
    // No controller runs, so the other two run out of time.
    let ran = cluster.sh("rollout-guard wait --restart -l app --timeout 3s -o json");
    let ran = ran.exits(1).says(&["Its restart was refused", "freeze"]);
    assert_eq!(
        by_workload(&ran.json_lines(), "result"),
        json!({"Deployment/web": "timeout", "DaemonSet/agent": "refused", "StatefulSet/db": "timeout"})
    );
    assert!(web.marker().is_string() && agent.marker().is_null());
}

fn freeze_daemon_sets(cluster: &Cluster) {
    let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["daemonsets"]});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
    let binding = json!({"policyName": "freeze", "validationActions": ["Deny"]});
    for (resource, spec) in [("policies", policy), ("policybindings", binding)] {
        let path = format!("/apis/admissionregistration.k8s.io/v1/validatingadmission{resource}");
        let object = json!({"metadata": {"name": "freeze"}, "spec": spec});
        cluster.api.send("POST", &path, &object).ok();
    }
}
