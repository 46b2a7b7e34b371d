//! A rolling update whose extra pod waits for an old pod. The commands say so, and each way out works.

use serde_json::{Value, json};

use crate::app::{App, RESTART, container, password_from, with_pods};
use crate::harness::{Ran, until};
use crate::real_cluster::RealCluster;

/// Runs a restart that cannot finish, and asks `wait` and `scan` too.
fn wedge(cluster: &RealCluster, app: &App, password: &str, says: &str) -> Ran {
    cluster.set_password(password);
    let restart = format!("{RESTART} --timeout 15s --settle 1s");
    let ran = cluster.sh(&restart).exits(1).says(&[says]);
    assert!(!ran.text().contains("same command"), "{}", ran.text());
    let wait = format!("rollout-guard wait {} --timeout 0", app.target());
    cluster.sh(&wait).exits(1).says(&[says, "maxSurge"]);
    ran
}

fn assert_scan_says(cluster: &RealCluster, app: &App, says: &str) {
    let deadline = json!({"spec": {"progressDeadlineSeconds": 12}});
    cluster
        .sh(&format!("kubectl patch {} -p '{deadline}'", app.target()))
        .ok();
    let scan = || cluster.sh("rollout-guard scan -n shop");
    until("the stall", || scan().stdout.contains("rollout-stalled"));
    scan().exits(1).says(&[says, "maxSurge"]);
}

fn follow_the_fix(cluster: &RealCluster, app: &App, ran: &Ran) {
    cluster.sh(&ran.after("meanwhile: ")).ok();
    until("the rollout to go on", || {
        let status = format!("kubectl rollout status {} --timeout 5s", app.target());
        cluster.sh(&status).stdout.contains("successfully")
    });
    cluster.sh(&format!("{RESTART} --settle 1s")).ok();
}

fn on_its_own_node(name: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": "kubernetes.io/hostname"});
    with_pods(
        json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}),
    )
}

#[test]
#[ignore = "needs real pods"]
fn anti_affinity_that_fills_every_node_has_a_way_out_and_skips_no_other_workload() {
    const SAYS: &str =
        "Anti-affinity leaves no node for an extra pod, so an old pod has to go first.";
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let api = cluster.deploy("Deployment", "api", on_its_own_node("api"));
    let web = cluster.deploy("Deployment", "web", json!({"spec": {"replicas": 1}}));
    api.await_ready();
    web.await_ready();

    wedge(&cluster, &api, "second", SAYS).says(&["Summary: 1 done, 1 timeout."]);
    web.assert_holds("second");
    assert_scan_says(&cluster, &api, SAYS);

    let fewest_ready = api.fewest_ready_during(|| {
        let evicted = cluster.sh(&format!("{RESTART} --evict --settle 1s")).ok();
        println!("{}", evicted.text());
    });
    assert_eq!(fewest_ready, 1);
    api.assert_holds("second");

    let wedged = wedge(&cluster, &api, "third", SAYS);
    assert_eq!(
        api.fewest_ready_during(|| follow_the_fix(&cluster, &api, &wedged)),
        1
    );
    api.assert_holds("third");
}

#[test]
#[ignore = "needs real pods"]
fn a_host_port_that_every_node_has_taken_has_a_way_out() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let ports = json!([{"containerPort": 8080, "hostPort": 8080}]);
    let program = container(json!({"env": [password_from("db")], "ports": ports}));
    let mut patch = with_pods(json!({"containers": [program], "hostNetwork": true}));
    patch["spec"]["updateStrategy"] =
        json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}});
    let agent = cluster.deploy("DaemonSet", "agent", patch);
    agent.await_ready();

    let wedged = wedge(
        &cluster,
        &agent,
        "new",
        "free host port for an extra pod, so an old pod has to go first.",
    );

    follow_the_fix(&cluster, &agent, &wedged);
    agent.assert_holds("new");
}

#[test]
#[ignore = "needs real pods"]
fn a_full_quota_has_a_way_out() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let web = cluster.deploy("Deployment", "web", json!({}));
    web.await_ready();
    cluster
        .sh("kubectl create quota two -n shop --hard pods=2")
        .ok();
    until("the quota's status", || {
        cluster
            .api
            .get("/api/v1/namespaces/shop/resourcequotas/two")["status"]["used"]["pods"]
            == "2"
    });

    let wedged = wedge(
        &cluster,
        &web,
        "new",
        "A quota has no room for an extra pod, so an old pod has to go first.",
    );

    let evicted = cluster.sh(&format!("{RESTART} --evict --settle 1s")).ok();
    println!("{}", evicted.text());
    web.assert_holds("new");
    follow_the_fix(&cluster, &web, &wedged);
    web.assert_holds("new");
}

#[test]
#[ignore = "needs real pods"]
fn a_new_pod_that_waits_for_the_old_leader_has_a_way_out() {
    const SAYS: &str = "a leader's lease, so an old pod may have to go first.";
    let cluster = RealCluster::start();
    cluster.set_password("old");
    // A folder that both nodes share plays the lease.
    let lock = tempfile::tempdir().unwrap();
    let mut program = container(json!({
        "env": [password_from("db")], "volumeMounts": [{"name": "lock", "mountPath": "/lock"}],
        "readinessProbe": {"exec": {"command": ["cat", "/tmp/held"]}, "periodSeconds": 1},
    }));
    let as_leader = program["args"][1]
        .as_str()
        .unwrap()
        .replace("trap '", "trap 'rmdir /lock/held; ");
    let election = "trap 'exit 0' TERM; until mkdir /lock/held; do sleep 1; done";
    program["args"][1] = json!(format!("{election}; {as_leader}"));
    let mut patch = with_pods(
        json!({"containers": [program], "volumes": [{"name": "lock", "hostPath": {"path": lock.path()}}]}),
    );
    patch["spec"]["replicas"] = json!(1);
    let leader = cluster.deploy("Deployment", "leader", patch);
    leader.await_ready();

    wedge(&cluster, &leader, "second", SAYS);
    assert_scan_says(&cluster, &leader, SAYS);
    let evict = format!("{RESTART} --evict --settle 1s --timeout 60s");
    cluster
        .sh(&evict)
        .exits(1)
        .says(&["refused: ", "--allow-downtime"]);
    let evicted = cluster.sh(&format!("{evict} --allow-downtime")).ok();
    println!("{}", evicted.text());
    leader.assert_holds("second");

    let wedged = wedge(&cluster, &leader, "third", SAYS);
    follow_the_fix(&cluster, &leader, &wedged);
    leader.assert_holds("third");
}
