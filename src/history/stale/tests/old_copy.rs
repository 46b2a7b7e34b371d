//! Which workloads may have got a kubelet's old copy of an immutable source that was created at 5 o'clock.

use serde_json::{Value, json};

use super::setting::{db, time};
use crate::history::Index;
use crate::history::stale::old_copy::OldCopies;
use crate::history::tests::scene::{
    DAEMON_SET, DEPLOYMENT, ROLLOUT, STATEFUL_SET, Scene, at, plain, restarted,
};
use crate::workload::Object;
use crate::workload::markers::Markers;

fn reading(mut template: Value) -> Value {
    template["spec"]["containers"][0]["envFrom"] = json!([{"secretRef": {"name": "db"}}]);
    template
}

fn available_since(scene: Scene, hour: u8) -> Scene {
    let condition = json!({"type": "Available", "status": "True", "lastTransitionTime": at(hour)});
    scene.patched(json!({"status": {"conditions": [condition]}}))
}

fn verdict(scene: &Scene) -> &'static str {
    let mut summaries = scene.summaries();
    for (summary, json) in summaries.iter_mut().zip(scene.objects()) {
        let json = json.to_string();
        summary.add_template_details(&Object::parse(&json).unwrap(), &Markers::default());
    }
    let pods = scene.with_history(|history| Vec::from_iter(history.pods.iter().copied().cloned()));
    match OldCopies::find(
        &db(),
        time(&at(5)),
        &Vec::from_iter(&pods),
        &Index::of(&summaries),
    ) {
        found if found.is_empty() => "clear",
        found if found.nodes.is_empty() => "undecided",
        _ => "old copy",
    }
}

#[test]
fn a_workload_that_has_read_it_with_no_break_since_before_its_creation() {
    let first = |kind| Scene::new(kind, 2).revision(reading(plain("app:1")), 1);
    let rolled = |kind| first(kind).revision(reading(restarted("app:1", 6)), 6);
    let deployment = |scene: Scene, hour| available_since(scene.ready_pod(2, 7), hour);
    let renamed = |hour| {
        let scene = Scene::new(DEPLOYMENT, 1).revision(plain("app:1"), 1);
        let emptied = json!({"metadata": {"managedFields": [{"time": at(6)}]}});
        let scene = scene.revision(reading(plain("app:1")), hour);
        deployment(scene.first_revision_patched(emptied), 1)
    };
    let pruned = |template| {
        let scene = Scene::new(DEPLOYMENT, 1).revision(reading(template), 6);
        available_since(scene.ready_pod(1, 6), 1)
    };
    let late_start = json!({"status": {"startTime": at(6)}});
    let waited = first(DEPLOYMENT)
        .ready_pod(1, 1)
        .last_pod_patched(late_start);
    let surge = json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}});
    let evicted = first(ROLLOUT).patched(json!({"spec": {"restartAt": at(6)}}));
    for (case, scene, expected) in [
        (
            "a pod from before",
            first(DAEMON_SET).ready_pod(1, 1),
            "old copy",
        ),
        (
            "a rolling restart",
            deployment(rolled(DEPLOYMENT), 1),
            "old copy",
        ),
        ("zero and back", deployment(rolled(DEPLOYMENT), 7), "clear"),
        ("it came later", available_since(waited, 1), "clear"),
        ("a new name", renamed(6), "clear"),
        ("a new name, whose source came later", renamed(4), "clear"),
        ("pruned", pruned(plain("app:2")), "undecided"),
        (
            "pruned by a restart",
            pruned(restarted("app:1", 6)),
            "old copy",
        ),
        (
            "from the top down",
            rolled(STATEFUL_SET).ready_pod(2, 7).ready_pod(2, 6),
            "old copy",
        ),
        (
            "from zero up",
            rolled(STATEFUL_SET).ready_pod(2, 6).ready_pod(2, 7),
            "clear",
        ),
        (
            "alone on its node",
            rolled(DAEMON_SET).ready_pod(2, 6),
            "clear",
        ),
        (
            "with a surge",
            rolled(DAEMON_SET).strategy(surge).ready_pod(2, 6),
            "old copy",
        ),
        ("a Rollout's restart", evicted.ready_pod(1, 6), "old copy"),
    ] {
        assert_eq!(verdict(&scene), expected, "{case}");
    }
}
