//! Trouble in the middle of a rotation.

use jiff::Timestamp;
use serde_json::json;

use super::setting::*;
use crate::harness::{Cluster, NAMESPACE, Proxy, entry_in, restarter_events, results_in, until};

#[test]
#[ignore = "needs a control plane"]
fn a_rotation_outlasts_the_api_servers_restart_and_the_loss_of_the_lease() {
    let lease = format!(
        "/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/rollout-guard-restarter"
    );
    let mut cluster = Cluster::start();
    let processes = start_both(&install(&cluster, ""));
    write(&cluster, "default", "db", "first");
    let names = ["a", "b", "c"];
    let [a, ..] = names.map(|name| deploy(&cluster, "default", name, &["db"]));
    let rotations = write(&cluster, "default", "db", "second");
    await_marker(&a);

    cluster.restart_api_server();
    let [a, b, c] = names.map(|name| cluster.workload("default", "Deployment", name));
    await_marker(&b);

    let taken = json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}});
    cluster.api.send("PATCH", &lease, &taken).ok();
    let losses = || {
        processes[1]
            .process
            .stderr()
            .matches("the Lease has been lost")
            .count()
    };
    let earlier = losses();
    until("the restarter to stand by", || losses() > earlier);
    b.settle();
    let version = rotations.latest()["metadata"]["resourceVersion"].take();
    cluster
        .sh("rollout-guard wait deployment/b --settle 13s")
        .ok();
    assert_eq!(rotations.latest()["metadata"]["resourceVersion"], version);
    assert!(c.marker().is_null());

    cluster.api.send("DELETE", &lease, &json!({})).ok();
    let done = rotations.await_phase("Done");
    assert_eq!(
        results_in(&done),
        json!({"a": "done", "b": "done", "c": "done"})
    );
    assert_eq!([a, b, c].each_ref().map(restarts), [1, 1, 1]);
    assert_eq!(restarter_events(&cluster.api, "default").len(), 3);
}

#[test]
#[ignore = "needs a control plane"]
fn a_silent_watch_starts_no_restart_and_proves_nothing() {
    const LARGE: usize = 200_000;
    let cluster = Cluster::start();
    let (install, proxy) = (install(&cluster, ""), Proxy::start(&[cluster.port]));
    let (_monitor, restarter) = (
        install.start_monitor(),
        install.start_restarter(Some(&proxy)),
    );
    write(&cluster, "default", "db", "first");
    let web = deploy(&cluster, "default", "web", &["db"]);

    // The pods' watch falls silent, and so misses this pod, which has the old value.
    proxy.fall_silent_after(Some(LARGE / 2));
    let pods = "/api/v1/namespaces/default/pods";
    let spec = reading(&["db"], &[])["spec"]["template"]["spec"].take();
    let metadata = json!({"name": "unseen", "annotations": {"ballast": "x".repeat(LARGE)}});
    cluster
        .api
        .send("POST", pods, &json!({"metadata": metadata, "spec": spec}))
        .ok();
    until("the pod to run", || {
        cluster.api.get(&format!("{pods}/unseen"))["status"]["phase"] == "Running"
    });
    proxy.fall_silent_after(None);

    let rotations = write(&cluster, "default", "db", "second");
    await_marker(&web);
    let mut phases = Vec::new();
    until("the Rotation's end", || {
        phases.push(rotations.latest()["status"]["phase"].take());
        phases.last().is_some_and(|it| it == "Partial")
    });
    assert!(!phases.contains(&json!("Done")) && !phases.contains(&json!("Halted")));
    assert_eq!(
        results_in(&rotations.latest()),
        json!({"web": "done", "unseen": "refused"})
    );
    assert_eq!(restarts(&web), 1);
    until("the gaps to go", || restarter.port.gaps().is_empty());
}

#[test]
#[ignore = "needs a control plane"]
fn a_deleted_workload_source_or_namespace_holds_nothing_up() {
    let cluster = Cluster::start();
    let [_monitor, restarter] = start_both(&install(&cluster, "--set restarter.parallel=1"));
    let [[gone, stays], [first, second], [doomed, _]] =
        ["workload", "source", "namespace"].map(|namespace| {
            cluster.namespace(namespace, "");
            write(&cluster, namespace, "db", "first");
            ["a", "b"].map(|name| deploy(&cluster, namespace, name, &["db"]))
        });

    write(&cluster, "namespace", "db", "second");
    await_marker(&doomed);
    let of_the_source = write(&cluster, "source", "db", "second");
    of_the_source.await_message("Waiting", "its turn");
    cluster
        .sh("kubectl delete namespace namespace --wait=false")
        .ok();

    await_marker(&first);
    let of_the_workload = write(&cluster, "workload", "db", "second");
    cluster.sh("kubectl delete secret db -n source").ok();

    await_marker(&gone);
    gone.kubectl("delete", "").ok();
    let done = of_the_workload.await_phase("Done");
    assert_eq!(results_in(&done), json!({"a": "deleted", "b": "done"}));
    assert_eq!(restarts(&stays), 1);

    let partial = of_the_source.await_message("Partial", "Secret db is not found");
    assert_eq!(partial["status"]["receipt"]["exitCode"], 2);
    assert_eq!(
        of_the_source.all()[0]["status"]["message"],
        "Secret db has been deleted."
    );
    assert_eq!(restarts(&second), 0);

    // With the same value, it is the same change.
    write(&cluster, "source", "db", "second");
    until("its first Rotation to finish", || {
        of_the_source.all()[0]["status"]["phase"] == "Done"
    });
    assert_eq!(entry_in(&of_the_source.all()[0], "b")["result"], "done");
    assert_eq!([&first, &second].map(restarts), [1, 1]);
    assert_eq!(restarter.port.gaps(), "");
}

#[test]
#[ignore = "needs a control plane"]
fn a_source_that_keeps_changing_restarts_once_and_holds_no_other_namespace_up() {
    let cluster = Cluster::start();
    let _processes = start_both(&install(&cluster, "--set restarter.quietPeriod=6s"));
    let [restless, stuck, calm] = ["restless", "stuck", "calm"].map(|namespace| {
        cluster.namespace(namespace, "");
        write(&cluster, namespace, "db", "first");
        deploy(&cluster, namespace, "web", &["db"])
    });
    // Its new pod will not become available for five minutes.
    stuck.patch(json!({"spec": {"minReadySeconds": 300}})).ok();
    let of_stuck = write(&cluster, "stuck", "db", "second");
    let of_calm = write(&cluster, "calm", "db", "second");

    let (since, mut changes) = (Timestamp::now(), 0);
    let mut of_restless = None;
    until("the calm namespace to finish", || {
        changes += 1;
        of_restless = Some(write(
            &cluster,
            "restless",
            "db",
            &format!("value-{changes}"),
        ));
        of_calm.latest()["status"]["phase"] == "Done"
    });
    assert!(changes > 10);
    assert_eq!([&restless, &stuck, &calm].map(restarts), [0, 1, 1]);
    assert_eq!(of_stuck.latest()["status"]["phase"], "Running");

    of_restless.unwrap().await_phase("Done");
    assert_eq!(restarts(&restless), 1);
    let kept = crate::harness::Rotations::of(&cluster.api, "restless", "db", since).all();
    let phases = Vec::from_iter(
        kept.iter()
            .map(|it| it["status"]["phase"].as_str().unwrap()),
    );
    assert_eq!(
        phases,
        [
            "Superseded",
            "Superseded",
            "Superseded",
            "Superseded",
            "Done"
        ]
    );
}
