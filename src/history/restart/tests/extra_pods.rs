//! A rolling update whose extra pod waits for an old pod.

use serde_json::{Value, json};

use super::eviction::next;
use super::setting::{AFTER, BEFORE, crashed, reader, restarted_reader, stale};
use crate::history::tests::scene::{DEPLOYMENT, PodState, Scene, at, now};
use crate::history::{Diagnostics, Suspects};

fn unschedulable(why: &str) -> Value {
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": why});
    json!({"spec": {"nodeName": null}, "status": {"conditions": [condition], "containerStatuses": []}})
}

fn running_unready() -> Value {
    let container = json!({"name": "app", "state": {"running": {"startedAt": at(AFTER)}}});
    json!({"status": {"phase": "Running", "containerStatuses": [container]}})
}

fn restarted() -> Scene {
    stale(DEPLOYMENT, 2).revision(restarted_reader("app:1"), AFTER)
}

fn with_an_extra_pod(scene: Scene, patch: Value) -> Scene {
    scene
        .pod(2, AFTER, PodState::Starting)
        .last_pod_patched(patch)
}

fn refused(why: &str) -> Scene {
    restarted()
        .patched(json!({"status": {"conditions": [{"type": "ReplicaFailure", "message": why}]}}))
}

const ANTI_AFFINITY: &str =
    "0/2 nodes are available: 2 node(s) didn't match pod anti-affinity rules.";

#[test]
fn the_cause_is_certain_only_where_the_cluster_gives_it() {
    let extra = |patch| with_an_extra_pod(restarted(), patch);
    let ports = "2 node(s) didn't have free ports for the requested pod ports";
    for (scene, expected) in [
        (
            extra(unschedulable(ANTI_AFFINITY)),
            Some("Anti-affinity leaves no node for an extra pod, so an old pod has"),
        ),
        (
            extra(unschedulable(ports)),
            Some("host port for an extra pod, so an old pod has"),
        ),
        (
            refused("exceeded quota: pods"),
            Some("quota has no room for an extra pod, so an old pod has"),
        ),
        (
            extra(unschedulable("2 Insufficient cpu")),
            Some("so an old pod may have"),
        ),
        (
            extra(running_unready()),
            Some("leader's lease, so an old pod may have"),
        ),
        (
            extra(unschedulable("2 node(s) had untolerated taint")),
            None,
        ),
        (refused("violates PodSecurity"), None),
        (extra(json!({})), None),
        (extra(crashed(1, &at(AFTER))), None),
        (
            extra(unschedulable(ANTI_AFFINITY)).pod(1, BEFORE, PodState::Terminating),
            None,
        ),
    ] {
        let cause =
            scene.with_history(|it| Suspects::of(it, now()).diagnose(&Diagnostics::default(), ""));
        let said = cause.sentences.join(" ");
        match expected {
            Some(words) => {
                assert!(said.contains(words), "{said}");
                assert!(
                    cause
                        .fix
                        .unwrap()
                        .ends_with(r#"{"maxSurge":0,"maxUnavailable":1}}}}'"#)
                );
            }
            None => assert_eq!(cause.fix, None, "{said}"),
        }
    }
}

#[test]
fn an_eviction_does_not_wait_for_the_pod_that_waits_for_it() {
    let past_the_deadline =
        json!({"status": {"conditions": [{"reason": "ProgressDeadlineExceeded"}]}});
    let wedged = with_an_extra_pod(restarted(), unschedulable(ANTI_AFFINITY));
    for scene in [
        wedged.clone().patched(past_the_deadline),
        wedged,
        with_an_extra_pod(restarted(), running_unready()),
        refused("exceeded quota: pods"),
    ] {
        assert_eq!(next(&scene, 0, &scene), "evict pod-0");
    }
    let bad_image = with_an_extra_pod(restarted(), json!({}));
    assert_eq!(next(&bad_image, 0, &bad_image), "wait: Not ready: pod-2.");
}

#[test]
fn a_replacement_that_takes_the_extra_pods_place_goes_too() {
    let planned = with_an_extra_pod(restarted(), unschedulable(ANTI_AFFINITY));
    let mut later = Scene::new(DEPLOYMENT, 2)
        .revision(reader("app:1"), BEFORE)
        .revision(restarted_reader("app:1"), AFTER);
    for name in ["first", "second"] {
        later = later
            .ready_pod(1, AFTER)
            .last_pod_patched(json!({"metadata": {"name": name, "uid": name}}));
    }
    let later = with_an_extra_pod(later, unschedulable(ANTI_AFFINITY));
    assert_eq!(next(&planned, 2, &later), "evict first");
}
