//! Which workloads are restarted, by which means and when.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::setting::*;
use crate::harness::{
    ArgoRollouts, Cluster, annotated, assert_contains, entry_in, restarter_events, results_in,
    until,
};

#[test]
#[ignore = "needs a control plane"]
fn a_garbled_setting_a_window_and_the_mode_each_keep_a_restart_back() {
    let cluster = Cluster::start();
    let _processes = start_both(&install(&cluster, ""));
    write(&cluster, "default", "db", "first");
    let [typo, late, garbled] =
        ["typo", "late", "garbled"].map(|name| deploy(&cluster, "default", name, &["db"]));
    let in_hours = |hours| (Timestamp::now() + SignedDuration::from_hours(hours)).strftime("%H:%M");
    // That zone is three hours ahead of UTC, so the window opens in about an hour.
    let window = format!("{}-{} Africa/Nairobi", in_hours(4), in_hours(5));
    typo.patch(annotated(&[("restart-on", "secrt/db")])).ok();
    late.patch(annotated(&[("restart-window", &window)])).ok();
    garbled
        .patch(annotated(&[("restart-window", "nightly")]))
        .ok();

    let rotations = write(&cluster, "default", "db", "second");
    let waiting = rotations.await_message("Waiting", "a window that opens at");
    assert_eq!(
        results_in(&waiting),
        json!({"typo": "skipped", "late": null, "garbled": "refused"})
    );

    // A label that cannot be read disables, and that beats an approval.
    cluster
        .sh("kubectl label namespace default rollout-guard.dev/restarter=of")
        .ok();
    rotations.await_message("Waiting", "disabled");
    let approval = json!({"spec": {"approved": true}});
    cluster
        .api
        .send("PATCH", &rotations.path_of(&waiting), &approval)
        .ok();
    until("the approval to be seen", || {
        rotations.latest()["status"]["observedGeneration"] == 2
    });
    rotations.await_message("Waiting", "disabled");
    assert_contains(
        &restarter_events(&cluster.api, "default").join("\n"),
        &[
            r#"InvalidRestartSetting typo In rollout-guard.dev/restart-on, "secrt/db" is not"#,
            r#"InvalidRestartSetting garbled In rollout-guard.dev/restart-window, "nightly" is no"#,
            r#"InvalidRestartSetting default In rollout-guard.dev/restarter, "of" is not"#,
        ],
    );
    assert_eq!(restarts(&late), 0);

    cluster
        .sh("kubectl label namespace default rollout-guard.dev/restarter-")
        .ok();
    rotations.await_phase("Partial");
    assert_eq!([&typo, &late, &garbled].map(restarts), [0, 1, 0]);
}

#[test]
#[ignore = "needs a control plane"]
fn the_label_stops_a_rotation_that_is_under_way() {
    let cluster = Cluster::start();
    let _processes = start_both(&install(&cluster, ""));
    write(&cluster, "default", "db", "first");
    let [a, b] = ["a", "b"].map(|name| deploy(&cluster, "default", name, &["db"]));
    let rotations = write(&cluster, "default", "db", "second");
    await_marker(&a);
    cluster
        .sh("kubectl label namespace default rollout-guard.dev/restarter=disabled")
        .ok();
    let waiting = rotations.await_message("Waiting", "disabled");
    assert_eq!(results_in(&waiting), json!({"a": "done", "b": null}));
    assert_eq!(restarts(&b), 0);
}

#[test]
#[ignore = "needs a control plane"]
fn each_kind_of_reader_gets_the_means_that_it_allows() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    let _processes = start_both(&install(
        &cluster,
        "--set restarter.mayEvict=true,restarter.reloaderAnnotations=true",
    ));
    let create = |namespace: &str, kind, name, mut patch, more| {
        json_patch::merge(&mut patch, &more);
        let workload = cluster.workload(namespace, kind, name);
        workload.create_with(patch);
        match kind {
            "Rollout" => _ = workload.await_phase("Healthy"),
            _ => _ = workload.settle(),
        }
        workload
    };
    // Each namespace goes its own way, which keeps the test short.
    for namespace in ["default", "by-name", "on-delete", "recreate", "reloader"] {
        if namespace != "default" {
            cluster.namespace(namespace, "");
        }
        write(&cluster, namespace, "db", "first");
    }
    let reader = |allowed| reading(&["db"], &[("restart-on", "*"), ("restart-allow", allowed)]);
    let rollout = create(
        "default",
        "Rollout",
        "canary",
        reader("none"),
        json!({"spec": {"replicas": 2, "strategy": {"canary": {}}}}),
    );
    let by_name = create(
        "by-name",
        "Deployment",
        "fetcher",
        reading(&[], &[("restart-on", "secret/db,secret/absent")]),
        json!({}),
    );
    let on_delete = json!({"spec": {"replicas": 2, "updateStrategy": {"type": "OnDelete"}}});
    let store = create(
        "on-delete",
        "StatefulSet",
        "store",
        reader("evict"),
        on_delete,
    );
    let recreate = create(
        "recreate",
        "Deployment",
        "single",
        reader("none"),
        json!({"spec": {"strategy": {"type": "Recreate"}}}),
    );
    let reloader = |key: &str, value| json!({"metadata": {"annotations": {key: value}}});
    let searching = reloader("reloader.stakater.com/search", "true");
    let searcher = create(
        "reloader",
        "Deployment",
        "searcher",
        reading(&["db"], &[]),
        searching,
    );
    let by_expression = reloader("secret.reloader.stakater.com/reload", "d.");
    let lister = create(
        "reloader",
        "Deployment",
        "lister",
        reading(&[], &[]),
        by_expression,
    );
    cluster
        .sh("kubectl annotate secret db -n reloader reloader.stakater.com/match=true")
        .ok();
    let old_pods = store.pods();

    let [of_rollout, of_name, of_store, of_recreate, of_reloader] =
        ["default", "by-name", "on-delete", "recreate", "reloader"].map(|namespace| {
            await_records(&cluster, namespace, &["db"]);
            write(&cluster, namespace, "db", "second")
        });

    let refused = of_recreate.await_phase("Partial");
    assert_contains(
        &entry_in(&refused, "single").to_string(),
        &["refused", "add downtime to its annotation"],
    );
    assert_eq!(restarts(&recreate), 0);
    recreate
        .patch(annotated(&[("restart-allow", "downtime")]))
        .ok();

    for rotations in [of_rollout, of_name, of_store, of_recreate, of_reloader] {
        rotations.await_phase("Done");
    }
    assert!(rollout.get()["spec"]["restartAt"].is_string());
    assert!(store.marker().is_null() && store.pods().is_disjoint(&old_pods));
    assert_eq!(
        [&by_name, &recreate, &searcher, &lister].map(restarts),
        [1; 4]
    );
}
