//! `wait` on Argo Rollouts, whose controller a stand-in plays.

use serde_json::{Value, json};

use super::background::waiting;
use crate::harness::{ArgoRollouts, Cluster, Ran, Workload, until};

fn wait(workload: &Workload, flags: &str) -> Ran {
    let target = workload.target();
    workload
        .cluster
        .sh(&format!("rollout-guard wait {target} {flags} --settle 0"))
}

fn set_image(workload: &Workload, image: &str) {
    let containers = json!([{"name": "app", "image": image}]);
    let patch = json!({"spec": {"template": {"spec": {"containers": containers}}}});
    workload.patch(patch).ok();
}

#[test]
#[ignore = "needs a control plane"]
fn a_rollout_is_done_when_its_pods_say_so() {
    let cluster = Cluster::start();
    let web = cluster.workload("default", "Rollout", "web");
    wait(&web, "").fails_with(&["the cluster has no kind Rollout"]);
    let _argo = ArgoRollouts::play(&cluster);
    web.create();
    wait(&web, "").ok().says(&["done: Rollout default/web"]);

    let before = web.pods();
    wait(&web, "--restart").ok();
    assert!(web.get()["spec"]["restartAt"].is_string() && web.marker().is_null());
    assert!(web.pods().is_disjoint(&before));

    // Its restartAt is taken away after the first eviction.
    let before = web.pods();
    cluster.nodes().hold_starts(true);
    let mut drill = waiting(&web, "--restart -o json", "waiting: ");
    until("the first eviction", || !web.pods().is_subset(&before));
    web.patch(json!({"spec": {"restartAt": null}})).ok();
    cluster.nodes().hold_starts(false);
    let outcome = drill.finish().exits(1).json_lines().remove(0);
    assert_eq!(outcome["result"], "restart-reverted");
    assert_eq!(outcome["pods"].as_array().map(Vec::len), Some(2));

    // It is Healthy while its old ReplicaSet waits for its deadline.
    let blue_green = |settings: Value| json!({"spec": {"strategy": {"blueGreen": settings}}});
    web.patch(blue_green(json!({"scaleDownDelaySeconds": 3600})))
        .ok();
    set_image(&web, "app:2");
    web.await_phase("Healthy");
    wait(&web, "--timeout 0")
        .exits(1)
        .says(&["timeout: ", "keeps its pods until"]);

    web.patch(blue_green(json!({"autoPromotionEnabled": false})))
        .ok();
    set_image(&web, "app:3");
    wait(&web, "").exits(1).says(&["paused: "]);
    web.patch_status(json!({"abort": true}));
    web.await_phase("Degraded");
    wait(&web, "").exits(1).says(&["aborted: "]);

    // A Deployment with no replicas holds this Rollout's template, and so its restart marker.
    let template = cluster.workload("default", "Deployment", "api");
    template.create_with(json!({"spec": {"replicas": 0}}));
    let api = cluster.workload("default", "Rollout", "api");
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"});
    api.create_with(json!({"spec": {"template": null, "workloadRef": reference}}));
    wait(&api, "").ok();
    let before = api.pods();
    template.restart();
    wait(&api, "").ok();
    assert!(api.pods().is_disjoint(&before));

    a_missing_right_is_a_remark_unless_a_rollout_is_named(&template, &api);
}

fn a_missing_right_is_a_remark_unless_a_rollout_is_named(
    deployment: &Workload,
    rollout: &Workload,
) {
    let cluster = rollout.cluster;
    let rights = "deployments,daemonsets,statefulsets,replicasets,controllerrevisions,pods,events";
    let token = cluster.account_that_may("reader", "get,list,watch", rights);
    let kubeconfig = cluster.kubeconfig_for(json!({ "token": token }));
    let wait = |arguments: &str| {
        let kubeconfig = kubeconfig.display();
        cluster.sh(&format!(
            "rollout-guard wait {arguments} --kubeconfig {kubeconfig}"
        ))
    };
    cluster.file(
        "release.json",
        json!([deployment.get(), rollout.get()]).to_string(),
    );

    let done = "done: Deployment default/api";
    wait("-l app=api")
        .ok()
        .says(&[done, "not checked: Rollouts"]);
    wait("-f release.json")
        .ok()
        .says(&[done, "not checked: Rollout api"]);
    wait("-f release.json --strict").exits(2).says(&[done]);
    wait("rollout/api").fails_with(&["forbidden"]);
    wait("rollouts -l app=api").fails_with(&["forbidden"]);
}
