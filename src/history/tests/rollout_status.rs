//! Each status of a rollout, for each kind.

use serde_json::json;

use super::scene::{
    DAEMON_SET, DEPLOYMENT, EVERY_KIND, PodState, ROLLOUT, STATEFUL_SET, Scene, at, now, plain,
    restarted,
};
use crate::history::goal::Goal;
use crate::history::index::Index;
use crate::history::observed_restart::ObservedRestart;
use crate::history::rollout_status::{Consistency, Ending, RolloutStatus};
use crate::workload::Summary;

fn status(scene: &Scene, consistency: Consistency, observed: &[ObservedRestart]) -> RolloutStatus {
    scene.with_history(|history| {
        RolloutStatus::of(history, consistency, observed, &Goal::default(), now())
    })
}

#[track_caller]
fn assert_status(scene: &Scene, ending: Option<Ending>, words: &str, case: &str) {
    let status = status(scene, Consistency::Consistent, &[]);
    assert_eq!(status.ending, ending, "{case}: {}", status.message);
    assert!(status.message.contains(words), "{case}: {}", status.message);
}

/// Two replicas, on their way from revision 1 to revision 2.
fn release(kind: &str) -> Scene {
    Scene::new(kind, 2)
        .revision(plain("app:1"), 1)
        .revision(plain("app:2"), 5)
}

fn finished(kind: &str) -> Scene {
    release(kind).ready_pod(2, 5).ready_pod(2, 5)
}

fn half_way(kind: &str) -> Scene {
    release(kind).ready_pod(1, 1).ready_pod(2, 5)
}

#[test]
fn what_every_kind_shares() {
    for kind in EVERY_KIND {
        let undone = Scene::new(kind, 2)
            .revision(restarted("app:1", 5), 5)
            .revision(plain("app:1"), 1);
        let no_replicas = || Scene::new(kind, 0).revision(plain("app:1"), 1);
        let unobserved = json!({"status": {"observedGeneration": 6}});
        let table = [
            (
                "finished",
                finished(kind),
                Some(Ending::Done),
                "2 of 2 replicas updated, 2 available, 0 old pods left.",
            ),
            (
                "an evicted old pod",
                finished(kind).pod(1, 1, PodState::Evicted),
                Some(Ending::Done),
                "0 old pods",
            ),
            (
                "a terminating old pod",
                finished(kind).pod(1, 1, PodState::Terminating),
                None,
                "1 old pod left",
            ),
            (
                "the controller is behind",
                finished(kind).patched(unobserved),
                None,
                "has not seen generation 7",
            ),
            ("half way", half_way(kind), None, "1 of 2 replicas updated"),
            (
                "a pod is not ready",
                release(kind).ready_pod(2, 5).pod(2, 5, PodState::Starting),
                None,
                "1 available",
            ),
            (
                "a pod is missing",
                release(kind).ready_pod(2, 5),
                None,
                "1 available",
            ),
            (
                "no replicas",
                no_replicas(),
                Some(Ending::Done),
                "0 of 0 replicas",
            ),
            (
                "no replicas, and a last pod",
                no_replicas().pod(1, 1, PodState::Terminating),
                None,
                "1 old pod left",
            ),
            (
                "undone",
                undone.clone().ready_pod(2, 1).ready_pod(2, 6),
                Some(Ending::RestartReverted),
                "1 of 2 pods is older",
            ),
            (
                "undone after every pod was replaced",
                undone.ready_pod(2, 6).ready_pod(2, 6),
                Some(Ending::Done),
                "2 available",
            ),
        ];
        for (case, scene, ending, words) in table {
            assert_status(&scene, ending, words, &format!("{kind}: {case}"));
        }
        assert_eq!(
            status(&finished(kind), Consistency::Stale, &[]).ending,
            None,
            "{kind}: a stale consistency"
        );
    }
}

#[test]
fn a_rollout_that_cannot_finish() {
    let paused = || json!({"spec": {"paused": true}});
    let late = || json!({"status": {"conditions": [{"reason": "ProgressDeadlineExceeded"}]}});
    let on_delete = || json!({"type": "OnDelete"});
    let partition = || json!({"rollingUpdate": {"partition": 1}});
    let table = [
        (
            "paused by Reloader",
            half_way(DEPLOYMENT).paused_by_reloader(22, "1h5m"),
            None,
            "paused it until 2026-03-02T23:05:00Z",
        ),
        (
            "paused",
            half_way(DEPLOYMENT).patched(paused()),
            Some(Ending::Paused),
            "kubectl rollout resume deployment/web -n shop",
        ),
        (
            "paused from the start",
            Scene::new(DEPLOYMENT, 2).patched(paused()),
            Some(Ending::Paused),
            "It is paused",
        ),
        (
            "paused when finished",
            finished(DEPLOYMENT).patched(paused()),
            Some(Ending::Done),
            "0 old pods",
        ),
        (
            "late",
            half_way(DEPLOYMENT).patched(late()),
            Some(Ending::ProgressDeadline),
            "passed its progress deadline",
        ),
        (
            "late but finished",
            finished(DEPLOYMENT).patched(late()),
            Some(Ending::Done),
            "0 old pods",
        ),
        (
            "a DaemonSet under OnDelete",
            half_way(DAEMON_SET).strategy(on_delete()),
            Some(Ending::OnDelete),
            "deletes them: pod-0.",
        ),
        (
            "a StatefulSet under OnDelete",
            half_way(STATEFUL_SET).strategy(on_delete()),
            Some(Ending::OnDelete),
            "deletes them: pod-0.",
        ),
        (
            "OnDelete, and deleted",
            finished(STATEFUL_SET).strategy(on_delete()),
            Some(Ending::Done),
            "0 old pods",
        ),
        (
            "at the partition",
            half_way(STATEFUL_SET).strategy(partition()),
            Some(Ending::Partitioned),
            "partition of 1 holds these back: pod-0.",
        ),
        (
            "above the partition",
            release(STATEFUL_SET)
                .ready_pod(1, 1)
                .ready_pod(1, 1)
                .strategy(partition()),
            None,
            "2 old pods left",
        ),
    ];
    for (case, scene, ending, words) in table {
        assert_status(&scene, ending, words, case);
    }
}

#[test]
fn a_restart_that_only_the_wait_has_seen() {
    for kind in EVERY_KIND {
        let before = || Scene::new(kind, 1).revision(plain("app:1"), 1);
        let under_way = before().revision(restarted("app:1", 5), 5).ready_pod(1, 1);
        let observed = under_way.with_history(ObservedRestart::under_way_in);

        let undone_and_pruned = status(
            &before().ready_pod(1, 1),
            Consistency::Consistent,
            &observed,
        );
        assert_eq!(
            undone_and_pruned.ending,
            Some(Ending::RestartReverted),
            "{kind}"
        );
        assert_eq!(
            status(&under_way, Consistency::Consistent, &observed).ending,
            None,
            "{kind}"
        );
        let held = before().revision(restarted("app:1", 5), 5).ready_pod(2, 5);
        assert_eq!(
            status(&held, Consistency::Consistent, &observed).ending,
            Some(Ending::Done),
            "{kind}"
        );
    }
}

#[test]
fn the_pods_in_the_way_are_named_with_the_reason() {
    for kind in EVERY_KIND {
        let scene = release(kind)
            .ready_pod(1, 1)
            .pod(1, 1, PodState::Terminating)
            .pod(2, 5, PodState::Starting)
            .ready_pod(2, 5);
        let why = "Not ready: pod-2 (ImagePullBackOff). Old and still running: pod-0. Still terminating: pod-1.";
        assert_status(&scene, None, why, kind);
        assert_eq!(
            status(&scene, Consistency::Consistent, &[]).pods,
            ["pod-0", "pod-1", "pod-2"]
        );
    }
}

#[test]
fn a_terminating_pod_of_a_replaced_workload_is_old() {
    for kind in EVERY_KIND {
        let mut summaries = finished(kind).pod(2, 1, PodState::Terminating).summaries();
        let Some(Summary::Pod(pod)) = summaries.last_mut() else {
            unreachable!()
        };
        pod.owner = Some("the uid of what was deleted".to_owned());
        let Summary::Workload(workload) = &summaries[0] else {
            unreachable!()
        };
        let status = RolloutStatus::of(
            &Index::of(&summaries).history_of(workload),
            Consistency::Consistent,
            &[],
            &Goal::default(),
            now(),
        );
        assert_eq!(
            (status.ending, status.pods),
            (None, vec!["pod-2".to_owned()]),
            "{kind}"
        );
    }
}

#[test]
fn an_argo_rollout_goes_by_its_pods() {
    let restart =
        |hour| json!({"spec": {"restartAt": at(hour)}, "status": {"restartedAt": at(hour)}});
    let paused = |reason: &str, strategy| {
        let status = json!({"phase": "Paused", "currentStepIndex": 0, "pauseConditions": [{"reason": reason}]});
        half_way(ROLLOUT).patched(json!({"spec": {"strategy": strategy}, "status": status}))
    };
    let step = |pause| json!({"canary": {"steps": [{"pause": pause}]}});
    let promotion = |is_automatic| json!({"blueGreen": {"autoPromotionEnabled": is_automatic}});
    let healthy = json!({"status": {"phase": "Healthy", "stableRS": "2"}});
    let deadline =
        json!({"metadata": {"annotations": {"scale-down-deadline": "2026-03-02T23:00:30Z"}}});
    let waiting_for_deadline = finished(ROLLOUT)
        .ready_pod(1, 1)
        .patched(healthy)
        .first_revision_patched(deadline);
    let aborted =
        json!({"status": {"phase": "Degraded", "abort": true, "message": "Metric failed"}});
    let late = json!({"status": {"phase": "Degraded", "conditions": [{"reason": "ProgressDeadlineExceeded"}]}});
    let scheduled = json!({"spec": {"restartAt": "2026-03-03T04:00:00Z"}});
    let mut consumed = scheduled.clone();
    consumed["status"]["restartedAt"] = scheduled["spec"]["restartAt"].clone();
    let last_pod_to_come = Scene::new(ROLLOUT, 2)
        .revision(plain("app:1"), 1)
        .ready_pod(1, 6)
        .pod(1, 6, PodState::Starting)
        .patched(restart(6))
        .patched(json!({"status": {"availableReplicas": 2}}));
    let table = [
        (
            "restarted, says the status",
            finished(ROLLOUT).patched(restart(23)),
            None,
            "Old and still running: pod-0, pod-1.",
        ),
        (
            "a change of the template has consumed a scheduled restart",
            finished(ROLLOUT).patched(consumed),
            Some(Ending::RestartReverted),
            "The restart of 2026-03-03T04:00:00Z evicts no pod",
        ),
        (
            "and its time has passed",
            finished(ROLLOUT).patched(restart(6)),
            Some(Ending::RestartReverted),
            "evicts no pod",
        ),
        (
            "healthy with the counts from before its last eviction",
            last_pod_to_come,
            None,
            "Not ready: pod-1",
        ),
        (
            "restarted indeed",
            finished(ROLLOUT).patched(restart(5)),
            Some(Ending::Done),
            "0 old pods",
        ),
        (
            "a scheduled restart",
            finished(ROLLOUT).patched(scheduled),
            None,
            "scheduled for 2026-03-03T04:00:00Z",
        ),
        (
            "healthy with old pods",
            waiting_for_deadline,
            None,
            "web-1 keeps its pods until 2026-03-02T23:00:30Z.",
        ),
        (
            "not promoted yet",
            finished(ROLLOUT).patched(json!({"status": {"stableRS": "1"}})),
            None,
            "0 old pods",
        ),
        (
            "a step with no duration",
            paused("CanaryPauseStep", step(json!({}))),
            Some(Ending::Paused),
            "rollouts promote web",
        ),
        (
            "a timed step",
            paused("CanaryPauseStep", step(json!({"duration": "1m"}))),
            None,
            "1 old pod",
        ),
        (
            "a promotion by hand",
            paused("BlueGreenPause", promotion(false)),
            Some(Ending::Paused),
            "these stay: pod-0.",
        ),
        (
            "a promotion in a while",
            paused("BlueGreenPause", promotion(true)),
            None,
            "1 old pod",
        ),
        (
            "an abort",
            half_way(ROLLOUT).patched(aborted),
            Some(Ending::Aborted),
            "It was aborted: Metric failed.",
        ),
        (
            "a timeout",
            half_way(ROLLOUT).patched(late),
            Some(Ending::ProgressDeadline),
            "progress deadline",
        ),
    ];
    for (case, scene, ending, words) in table {
        assert_status(&scene, ending, words, case);
    }

    let observed = finished(ROLLOUT)
        .patched(restart(6))
        .with_history(ObservedRestart::under_way_in);
    let removed_midway = status(&finished(ROLLOUT), Consistency::Consistent, &observed);
    assert_eq!(removed_midway.ending, Some(Ending::RestartReverted));
    assert!(
        removed_midway
            .message
            .contains("the workload has lost its spec.restartAt"),
        "{}",
        removed_midway.message
    );
}

#[test]
fn a_rollout_with_a_workload_ref_goes_by_that_deployments_template() {
    let undone = Scene::new(ROLLOUT, 1)
        .revision(restarted("app:1", 5), 5)
        .revision(plain("app:1"), 1)
        .ready_pod(2, 1);
    let held = Scene::new(ROLLOUT, 1)
        .revision(restarted("app:1", 5), 5)
        .ready_pod(1, 5);
    for (case, rollout, template, observed_generation, ending) in [
        (
            "the marker holds",
            held.clone(),
            Some(restarted("app:1", 5)),
            "7",
            Some(Ending::Done),
        ),
        (
            "the controller is behind",
            held.clone(),
            Some(restarted("app:1", 6)),
            "6",
            None,
        ),
        ("the Deployment is missing", held, None, "7", None),
        (
            "the marker is lost",
            undone.clone(),
            Some(plain("app:1")),
            "7",
            Some(Ending::RestartReverted),
        ),
        (
            "a later restart is evicting the survivors",
            undone.patched(json!({"spec": {"restartAt": at(6)}})),
            Some(plain("app:1")),
            "7",
            None,
        ),
    ] {
        let spec = json!({"template": null, "workloadRef": {"kind": "Deployment", "name": "web"}});
        let patch =
            json!({"spec": spec, "status": {"workloadObservedGeneration": observed_generation}});
        let mut summaries = rollout.patched(patch).summaries();
        summaries.extend(template.map(|template| {
            Scene::new(DEPLOYMENT, 0)
                .revision(template, 1)
                .summaries()
                .remove(0)
        }));
        let Summary::Workload(workload) = &summaries[0] else {
            unreachable!()
        };
        let status = RolloutStatus::of(
            &Index::of(&summaries).history_of(workload),
            Consistency::Consistent,
            &[],
            &Goal::default(),
            now(),
        );
        assert_eq!(status.ending, ending, "{case}: {}", status.message);
    }
}
