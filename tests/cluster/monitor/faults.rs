//! Whatever goes wrong shows as a gap, and the monitor comes back by itself.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::setting::*;
use crate::harness::{Cluster, NAMESPACE, until};

#[test]
#[ignore = "needs a control plane"]
fn it_outlives_a_frozen_api_server_and_a_restarted_one() {
    let mut cluster = Cluster::start();
    let mut monitor = install(&cluster, RECORDING).start_monitor();
    write_db(&cluster, "default", password("first"));
    deploy_web(&cluster, "default");
    await_record(&cluster, "default");
    write_db(&cluster, "default", password("second"));
    monitor.port.await_samples(&[WEB_IS_STALE]);

    cluster.api_server.signal(Signal::STOP);
    monitor.port.await_gap("the API server does not answer");
    assert!(monitor.port.samples().contains(WEB_IS_STALE));

    cluster.restart_api_server();
    monitor.port.await_samples(&[WEB_IS_STALE]);
    cluster
        .sh("rollout-guard restart secret/db --settle 0")
        .ok();
    monitor.port.await_samples(&[]);
    assert!(monitor.process.is_running());
}

#[test]
#[ignore = "needs a control plane"]
fn a_rotation_behind_an_expired_watch_is_found() {
    let mut cluster = Cluster::start();
    install(&cluster, RECORDING);
    write_db(&cluster, "default", password("first"));
    deploy_web(&cluster, "default");
    let (monitor, proxy) = monitor_behind_a_proxy(&cluster);
    await_record(&cluster, "default");

    proxy.route_to(&[]);
    proxy.drop_connections();
    monitor.port.await_gap("cannot watch Secrets");
    write_db(&cluster, "default", password("second"));
    // A new API server's cache begins after that write, so the old watch cannot be resumed.
    cluster.restart_api_server();
    proxy.route_to(&[cluster.port]);

    monitor.port.await_samples(&[WEB_IS_STALE]);
    let log = monitor.process.stderr();
    assert!(
        log.contains("cannot watch Secrets: too old resource version"),
        "{log}"
    );
}

#[test]
#[ignore = "needs a control plane"]
fn a_namespace_that_it_may_not_read_is_a_gap_and_hides_no_other() {
    let cluster = Cluster::start();
    for namespace in ["bank", "private"] {
        cluster.namespace(namespace, "");
    }
    let install = install(
        &cluster,
        &format!(r#"{RECORDING} --set "monitor.namespaces={{bank,default}}""#),
    );
    let binding = "rolebinding rollout-guard-monitor -n bank";
    cluster
        .sh(&format!(
            "kubectl get {binding} -o yaml >binding.yaml && kubectl delete {binding}"
        ))
        .ok();
    for namespace in ["bank", "default", "private"] {
        write_db(&cluster, namespace, password("first"));
        deploy_web(&cluster, namespace);
        write_db(&cluster, namespace, password("second"));
    }

    let monitor = install.start_monitor();
    monitor
        .port
        .await_gap("cannot watch Pods in the namespace bank");
    until("the other namespace", || {
        monitor.port.samples().contains(WEB_IS_STALE)
    });

    cluster.sh("kubectl create -f binding.yaml").ok();
    monitor
        .port
        .await_samples(&[WEB_IS_STALE, "stale_pods secret/db bank Deployment web 3"]);
}

#[test]
#[ignore = "needs a control plane"]
fn an_odd_object_a_refused_write_and_a_damaged_key_are_gaps() {
    let cluster = Cluster::start();
    let install = install(&cluster, RECORDING);
    write_db(&cluster, "default", password("first"));
    deploy_web(&cluster, "default");
    let key = format!("secret generic rollout-guard-monitor -n {NAMESPACE}");
    cluster
        .sh(&format!("kubectl create {key} --from-literal=key=short"))
        .ok();
    let monitor = install.start_monitor();
    monitor.port.await_gap("it holds no key: delete it");
    cluster
        .sh(&format!("kubectl delete {}", key.replace(" generic", "")))
        .ok();
    monitor.port.await_samples(&[]);
    await_record(&cluster, "default");

    // The kind arrives after the monitor has started.
    cluster.define("argoproj.io", "v1alpha1", "Rollout");
    let odd = cluster.workload("default", "Rollout", "odd");
    odd.create_with(json!({"status": "broken"}));
    monitor.port.await_gap("cannot read Rollout default/odd");
    let nested = format!("{}1{}", r#"{"a":"#.repeat(200), "}".repeat(200));
    let revision = format!(r#"{{"metadata":{{"name":"deep"}},"revision":1,"data":{nested}}}"#);
    let revisions = "/apis/apps/v1/namespaces/default/controllerrevisions";
    assert_eq!(
        cluster
            .api
            .try_send("POST", revisions, revision.as_bytes())
            .unwrap()
            .code,
        201
    );

    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/rollout-guard-monitor";
    let rules = cluster.api.get(role)["rules"].take();
    let without_updates: Value =
        serde_json::from_str(&rules.to_string().replace(r#""update","#, "")).unwrap();
    cluster
        .api
        .send("PATCH", role, &json!({ "rules": without_updates }))
        .ok();
    write_db(&cluster, "default", password("second"));
    monitor
        .port
        .await_samples(&[WEB_IS_STALE, "monitor_gaps 2"]);
    monitor
        .port
        .await_gap("cannot write a SourceRecord in the namespace default");

    cluster
        .api
        .send("PATCH", role, &json!({ "rules": rules }))
        .ok();
    odd.kubectl("delete", "").ok();
    monitor.port.await_samples(&[WEB_IS_STALE]);
    await_record(&cluster, "default");
}

#[test]
#[ignore = "needs a control plane"]
fn a_monitor_that_is_killed_among_its_writes_loses_no_change() {
    const SOURCES: usize = 150;
    let cluster = Cluster::start();
    let install = install(&cluster, RECORDING);
    let names = Vec::from_iter((0..SOURCES).map(|number| format!("part-{number}")));
    let secrets = "/api/v1/namespaces/default/secrets";
    for name in &names {
        let secret = json!({"metadata": {"name": name}, "stringData": {"password": "first"}});
        cluster.api.send("POST", secrets, &secret).ok();
    }
    let env_from = Vec::from_iter(
        names
            .iter()
            .map(|name| json!({"secretRef": {"name": name}})),
    );
    let pod = json!({"containers": [{"name": "app", "image": "app:1", "envFrom": env_from}]});
    let web = cluster.workload("default", "Deployment", "web");
    web.create_with(json!({"spec": {"replicas": 1, "template": {"spec": pod}}}))
        .settle();
    let records = || {
        cluster
            .api
            .list("/apis/rollout-guard.dev/v1alpha1/namespaces/default/sourcerecords")
    };
    let monitor = install.start_monitor();
    until("every record", || records().len() == SOURCES);

    for name in names.iter().step_by(2) {
        cluster
            .api
            .send("PATCH", &format!("{secrets}/{name}"), &password("second"))
            .ok();
    }
    let changed = || {
        let is_changed =
            |record: &&Value| record["spec"]["keys"]["password"]["basis"] == "observed";
        records().iter().filter(is_changed).count()
    };
    until("a first write", || changed() > 0);
    drop(monitor);

    let monitor = install.start_monitor();
    until("every change", || changed() == SOURCES / 2);
    assert_eq!(monitor.port.samples().len(), SOURCES / 2);
}
