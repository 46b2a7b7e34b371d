//! Readers that differ. Each has to prove a value for itself, so a bad value harms one of them.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::app::{App, RESTART, container, password_from, with_pods};
use crate::harness::{by_workload, next_second, run, until};
use crate::real_cluster::RealCluster;

const RESTART_APP: &str = "rollout-guard restart configmap/app -n shop";

/// A cluster with the ConfigMap `app`, whose keys `host` and `port` are `old`.
fn with_settings() -> RealCluster {
    let cluster = RealCluster::start();
    cluster
        .sh("kubectl create configmap app -n shop --from-literal host=old --from-literal port=old")
        .ok();
    cluster
}

/// The keys that it leaves alone keep their own time.
fn change(cluster: &RealCluster, data: Value) {
    next_second();
    let path = "/api/v1/namespaces/shop/configmaps/app";
    cluster
        .api
        .send("PATCH", path, &json!({ "data": data }))
        .ok();
}

/// The container of a program that depends on this key.
fn using(key: &str) -> Value {
    let reference = json!({"configMapKeyRef": {"name": "app", "key": key}});
    container(json!({"env": [{"name": "password", "valueFrom": reference}]}))
}

/// It has every key in its environment, and depends on this one.
fn ignoring_all_but(key: &str) -> Value {
    let mut program = using(key);
    program["envFrom"] = json!([{"configMapRef": {"name": "app"}}]);
    program
}

/// Deployments of one pod, named `a`, `b` and so on.
fn readers<const N: usize>(cluster: &RealCluster, programs: [Value; N]) -> [App<'_>; N] {
    let mut names = 'a'..;
    let apps = programs.map(|program| {
        let mut patch = with_pods(json!({"containers": [program]}));
        patch["spec"]["replicas"] = json!(1);
        cluster.deploy("Deployment", &names.next().unwrap().to_string(), patch)
    });
    apps.iter().for_each(|app| _ = app.await_ready());
    apps
}

fn harmed<'a>(apps: &'a [App]) -> Vec<&'a str> {
    let crashed = apps.iter().filter(|app| app.has_crashed());
    crashed.map(|app| app.name.as_str()).collect()
}

#[test]
#[ignore = "needs real pods"]
fn a_reader_of_a_key_that_did_not_change_proves_nothing() {
    let cluster = with_settings();
    let apps = readers(&cluster, ["host", "port", "port", "port"].map(using));

    change(&cluster, json!({"port": "wrong"}));

    cluster
        .sh(RESTART_APP)
        .exits(1)
        .says(&["1 unhealthy, 2 skipped, 1 with no stale pod."]);
    assert_eq!(harmed(&apps), ["b"]);
    apps[2..].iter().for_each(|app| app.assert_holds("old"));
}

#[test]
#[ignore = "needs real pods"]
fn a_reader_of_the_good_key_proves_nothing_of_the_bad_one() {
    let cluster = with_settings();
    let apps = readers(&cluster, ["host", "port", "port", "port"].map(using));

    for (host, flags) in [("new", ""), ("newer", "--parallel 4")] {
        change(&cluster, json!({"host": host, "port": "wrong"}));

        cluster.sh(&format!("{RESTART_APP} {flags}")).exits(1);
        assert_eq!(harmed(&apps), ["b"]);
        apps[0].assert_holds(host);
        apps[2..].iter().for_each(|app| app.assert_holds("old"));

        change(&cluster, json!({"port": "old"}));
        cluster
            .sh(&format!("{RESTART_APP} deploy/b --settle 0"))
            .ok();
    }
}

#[test]
#[ignore = "needs real pods"]
fn a_change_of_another_key_does_not_hide_the_workload_that_a_typo_has_harmed() {
    let cluster = with_settings();
    let apps = readers(&cluster, [using("port"), ignoring_all_but("port")]);
    change(&cluster, json!({"port": "wrong"}));
    cluster.sh(RESTART_APP).exits(1);

    next_second();
    cluster
        .sh(r#"kubectl patch configmap app -n shop -p '{"data": {"host": "new"}}'"#)
        .ok();

    cluster
        .sh(RESTART_APP)
        .exits(1)
        .says(&["1 unhealthy, 1 skipped."]);
    assert_eq!(harmed(&apps), ["a"]);
}

#[test]
#[ignore = "needs real pods"]
fn a_program_that_ignores_the_mistyped_key_proves_nothing_for_the_next() {
    let cluster = with_settings();
    let apps = readers(&cluster, ["host", "port", "port"].map(ignoring_all_but));

    change(&cluster, json!({"port": "wrong"}));

    cluster
        .sh(RESTART_APP)
        .exits(1)
        .says(&["Summary: 1 done, 1 unhealthy, 1 skipped."]);
    assert_eq!(harmed(&apps), ["b"]);
    apps[2].assert_holds("old");
}

#[test]
#[ignore = "needs real pods"]
fn a_bad_value_that_is_written_during_the_trial_harms_one_workload() {
    let cluster = with_settings();
    let apps = readers(&cluster, ["port"; 4].map(using));
    change(&cluster, json!({"port": "new"}));
    let mut restart = cluster.spawn(RESTART_APP);
    restart.await_progress("Settling: a-");

    change(&cluster, json!({"port": "wrong"}));

    restart.finish().exits(1).says(&["1 unhealthy, 2 skipped."]);
    assert_eq!(harmed(&apps), ["b"]);
    apps[2..].iter().for_each(|app| app.assert_holds("old"));
}

#[test]
#[ignore = "needs real pods"]
fn a_liveness_probe_gets_the_time_to_end_the_first_pod() {
    let cluster = with_settings();
    let mut program = using("port");
    let check = ["sh", "-c", "! grep -q hangs /tmp/held"];
    program["livenessProbe"] =
        json!({"exec": {"command": check}, "initialDelaySeconds": 9, "periodSeconds": 3});
    let apps = readers(&cluster, [(); 3].map(|()| program.clone()));

    change(&cluster, json!({"port": "hangs"}));

    cluster
        .sh(RESTART_APP)
        .exits(1)
        .says(&["Summary: 1 unhealthy, 2 skipped."]);
    assert_eq!(harmed(&apps), ["a"]);
    apps[1..].iter().for_each(|app| app.assert_holds("old"));
}

#[test]
#[ignore = "needs real pods"]
fn a_stateful_set_that_is_scaled_to_one_pod_before_its_turn_is_refused() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let web = cluster.deploy("Deployment", "web", json!({}));
    let mut db = cluster.deploy("StatefulSet", "db", json!({}));
    web.await_ready();
    db.await_ready();
    cluster.set_password("new");
    let mut restart = cluster.spawn(&format!("{RESTART} -o json"));
    restart.await_progress("shop/web: Restarted.");

    db.scale(1);

    let mut lines = Vec::new();
    let fewest_ready = db.fewest_ready_during(|| lines = restart.finish().exits(1).json_lines());
    assert_eq!(
        by_workload(&lines, "result"),
        json!({"Deployment/web": "done", "StatefulSet/db": "refused"})
    );
    assert_eq!(fewest_ready, 1);
    db.assert_holds("old");
}

#[test]
#[ignore = "needs real pods"]
fn an_account_that_may_not_list_replica_sets_gets_a_gap() {
    let cluster = RealCluster::start();
    cluster.set_password("old");
    let web = cluster.deploy("Deployment", "web", json!({}));
    web.await_ready();
    cluster
        .sh("kubectl create role r -n shop --verb get,list,watch,patch --resource pods,secrets,deployments && \
             kubectl create rolebinding r -n shop --role r --user deployer")
        .ok();
    cluster.set_password("new");

    cluster
        .sh(&format!("{RESTART} deploy/web --as deployer"))
        .exits(2)
        .says(&["its owners cannot be read"]);
    web.assert_holds("old");
}

#[test]
#[ignore = "needs real pods"]
fn wait_does_not_pass_a_program_that_exits_after_four_seconds() {
    let cluster = RealCluster::start();
    cluster.set_password("soon");
    let web = cluster.deploy("Deployment", "web", json!({}));
    let wait = format!("rollout-guard wait {}", web.target());

    // The second time it has crashed already.
    for _ in 0..2 {
        cluster
            .sh(&wait)
            .exits(1)
            .says(&["unhealthy: ", "exit code 4"]);
    }
}

/// One ignores the key `port`. The others fail on a bad one at once, late, or in their probe.
fn four_programs(cluster: &RealCluster) -> [App<'_>; 4] {
    let mut from_a_file = container(
        json!({"volumeMounts": [{"name": "app", "mountPath": "/db/password", "subPath": "port"}]}),
    );
    from_a_file["args"][1] = json!(format!(
        "sleep 1; {}",
        from_a_file["args"][1].as_str().unwrap()
    ));
    let mut late = using("port");
    late["args"][1] = json!(
        late["args"][1]
            .as_str()
            .unwrap()
            .replace("exit 3", "sleep 6; exit 3")
    );
    let mut probed = ignoring_all_but("port");
    probed["readinessProbe"] =
        json!({"exec": {"command": ["cat", "/tmp/held"]}, "periodSeconds": 1});
    let volumes = json!([{"name": "app", "configMap": {"name": "app"}}]);
    let apps = [
        (
            "Deployment",
            "api",
            json!({"containers": [ignoring_all_but("host")]}),
        ),
        ("Deployment", "web", json!({"containers": [late]})),
        (
            "DaemonSet",
            "agent",
            json!({"containers": [from_a_file], "volumes": volumes}),
        ),
        ("StatefulSet", "db", json!({"containers": [probed]})),
    ];
    let apps = apps.map(|(kind, name, spec)| cluster.deploy(kind, name, with_pods(spec)));
    apps.iter().for_each(|app| _ = app.await_ready());
    apps
}

/// Kills the command after 1.1 s, after 1.5 s and so on, until a run ends by itself.
fn run_between_kills(cluster: &RealCluster, command: &str, exit_code: i32) {
    for round in 0.. {
        let mut attempt = cluster.spawn(command);
        std::thread::sleep(Duration::from_millis(1100 + round * 400));
        if !attempt.is_running() {
            attempt.finish().exits(exit_code);
            assert!(round > 2, "hardly a run was killed");
            return;
        }
        attempt.signal(Signal::KILL);
    }
}

#[test]
#[ignore = "needs real pods"]
fn a_typo_harms_one_of_four_programs_however_often_the_run_is_killed() {
    let cluster = with_settings();
    let apps = four_programs(&cluster);

    change(&cluster, json!({"port": "wrong"}));
    run_between_kills(&cluster, RESTART_APP, 1);

    assert_eq!(harmed(&apps), ["web"]);
    assert_eq!(apps.each_ref().map(App::generation), [2, 2, 1, 1]);

    change(&cluster, json!({"port": "new"}));
    run_between_kills(&cluster, &format!("{RESTART_APP} --settle 3s"), 0);

    assert_eq!(apps.each_ref().map(App::generation), [3, 3, 2, 2]);
    apps[1..].iter().for_each(|app| app.assert_holds("new"));
}

#[test]
#[ignore = "needs real pods"]
fn a_deploy_can_end_by_restarting_whatever_is_stale() {
    let cluster = with_settings();
    cluster.set_password("old");
    let [settled, other_team] = readers(&cluster, ["host", "port"].map(using));
    let web = cluster.deploy("Deployment", "web", json!({}));
    let both = container(
        json!({"env": [password_from("db")], "envFrom": [{"configMapRef": {"name": "app"}}]}),
    );
    let db = cluster.deploy(
        "StatefulSet",
        "db",
        with_pods(json!({"containers": [both]})),
    );
    until("the pods", || web.ready_pods() + db.ready_pods() == 4);
    let release = json!([&settled, &web, &db].map(|app| app.manifest(json!({}))));
    let command = "rollout-guard restart --stale -n shop --settle 1s";
    let end_the_deploy = || {
        run(
            &mut cluster.shell(&format!("{command} -f -")),
            release.to_string(),
        )
    };

    cluster.set_password("new");
    change(&cluster, json!({"port": "new"}));

    end_the_deploy()
        .ok()
        .says(&["Summary: 2 done", "5 pods checked, 0 stale."]);
    end_the_deploy()
        .ok()
        .says(&["Summary: no workload to restart."]);
    web.assert_holds("new");
    db.assert_holds("new");
    other_team.assert_holds("old");
    assert_eq!([&settled, &web, &db].map(App::generation), [1, 2, 2]);

    cluster.sh(command).ok().says(&["Summary: 1 done"]);
    other_team.assert_holds("new");
    cluster.sh("rollout-guard stale -n shop").ok();
}
