//! When the next pod may be evicted.

use serde_json::json;

use super::setting::{AFTER, BEFORE, picked, plan, reader, stale, with_sighting};
use crate::history::restart::Method::Eviction;
use crate::history::restart::writes::NextEviction;
use crate::history::restart::{PodPrerequisites, Task};
use crate::history::tests::scene::{DAEMON_SET, PodState, STATEFUL_SET, Scene, at, now};

/// What follows when this many pods of the first scene are evicted, and the workload has become the second.
pub fn next(planned: &Scene, evicted: usize, later: &Scene) -> String {
    let request = picked(Eviction);
    let mut workload = plan(planned, &request).state;
    let Task::Evict(mut queue) = workload.task.clone() else {
        panic!("nothing is to be evicted");
    };
    (0..evicted).for_each(|_| queue.note_next_evicted());
    workload.trial.is_proven = evicted > 1;
    with_sighting(later, request.options, now(), |seen| {
        queue.update(&seen.history, now());
        match workload.next_eviction(&queue, seen, &PodPrerequisites::default()) {
            NextEviction::Pod(pod) => format!("evict {}", pod.name),
            NextEviction::Wait(why) => format!("wait: {why}"),
            NextEviction::Refuse(it) => format!("give up: {} {:?}", it.message, it.hint),
            NextEviction::Finished => "finished".to_owned(),
        }
    })
}

/// Adds a replacement that has been ready since this hour.
fn replaced(scene: Scene, uid: &str, hour: u8) -> Scene {
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": at(hour)});
    let patch = json!({"metadata": {"uid": uid}, "status": {"conditions": [ready]}});
    scene.ready_pod(1, hour).last_pod_patched(patch)
}

/// A workload that wants three pods, with this many of its old ones.
fn with_old_pods(kind: &str, pods: usize) -> Scene {
    let scene = Scene::new(kind, 3).revision(reader("app:1"), BEFORE);
    (0..pods).fold(scene, |scene, _| scene.ready_pod(1, BEFORE))
}

#[test]
fn a_pod_goes_only_while_the_workload_is_whole() {
    let db = stale(STATEFUL_SET, 3);
    let two_left = || with_old_pods(STATEFUL_SET, 2);
    let whole = replaced(two_left(), "new", AFTER);
    assert_eq!(next(&db, 0, &db), "evict pod-2");
    for (later, expected) in [
        (
            two_left().pod(1, BEFORE, PodState::Terminating),
            "wait: Still terminating: pod-2.",
        ),
        (two_left(), "wait: It has 2 pods and wants 3."),
        (
            two_left().pod(1, AFTER, PodState::Starting),
            "wait: Not ready: pod-2.",
        ),
        (
            whole
                .clone()
                .patched(json!({"status": {"availableReplicas": 2}})),
            "wait: 2 of 3 pods available.",
        ),
        (
            whole.clone().revision(reader("app:2"), AFTER),
            "wait: A rollout is under way.",
        ),
        (
            whole
                .clone()
                .patched(json!({"metadata": {"generation": 8}})),
            "wait: The controller has not seen generation 8 yet.",
        ),
        (whole, "evict pod-1"),
    ] {
        assert_eq!(next(&db, 1, &later), expected);
    }
}

#[test]
fn the_first_new_pod_settles_before_a_second_goes() {
    const JUST_NOW: u8 = 23;
    let db = stale(STATEFUL_SET, 3);
    let first = replaced(with_old_pods(STATEFUL_SET, 2), "first", JUST_NOW);
    assert_eq!(next(&db, 1, &first), "wait: Settling: pod-2.");

    let second = replaced(with_old_pods(STATEFUL_SET, 1), "second", JUST_NOW);
    assert_eq!(
        next(&db, 2, &replaced(second, "first", AFTER)),
        "evict pod-0"
    );
}

#[test]
fn evictions_end_when_the_workload_has_changed_under_them() {
    let on_delete = json!({"type": "OnDelete"});
    let staged = stale(STATEFUL_SET, 3)
        .strategy(on_delete)
        .revision(reader("app:2"), AFTER);
    let moved = json!({"spec": {"nodeName": "elsewhere"}});
    let off_its_node = ["a", "b", "c"]
        .iter()
        .fold(with_old_pods(DAEMON_SET, 0), |scene, uid| {
            replaced(scene, uid, AFTER).last_pod_patched(moved.clone())
        });
    for (kind, evicted, later, expected) in [
        (STATEFUL_SET, 0, staged, "would also ship"),
        (STATEFUL_SET, 0, stale(STATEFUL_SET, 1), "--allow-downtime"),
        (
            DAEMON_SET,
            1,
            off_its_node,
            "no pod back on the node node-0",
        ),
    ] {
        let next = next(&stale(kind, 3), evicted, &later);
        assert!(
            next.starts_with("give up: ") && next.contains(expected),
            "{next}"
        );
    }
}
