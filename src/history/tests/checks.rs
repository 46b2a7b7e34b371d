//! Each check of `scan`, for each kind.

use serde_json::json;

use super::scene::{
    DAEMON_SET, DEPLOYMENT, EVERY_KIND, PodState, ROLLOUT, STATEFUL_SET, Scene, at, now, plain,
    restarted,
};
use crate::history::checks::Severity::{Info, Problem};
use crate::history::checks::{ScanContext, Severity, run_all};
use crate::history::index::Index;
use crate::history::recorded_loss::RecordedLoss;
use crate::workload::markers::{Location, RESTARTED_AT};

/// The severity and a part of the message, or no result at all.
type Expected = Option<(Severity, &'static str)>;

#[track_caller]
pub fn assert_check(check: &str, scene: &Scene, expected: Expected, case: &str) {
    assert_check_with(Vec::new(), check, scene, expected, case);
}

#[track_caller]
fn assert_check_with(
    losses: Vec<RecordedLoss>,
    check: &str,
    scene: &Scene,
    expected: Expected,
    case: &str,
) {
    let summaries = scene.summaries();
    let scan = ScanContext {
        now: now(),
        allows_opt_outs: true,
        recorded_losses: [("uid-web".to_owned(), losses)].into(),
        ..ScanContext::default()
    };
    let results = run_all(summaries.iter(), &[], &Index::of(&summaries), &scan);
    let result = results.iter().find(|result| result.check == check);
    assert_eq!(
        result.map(|it| it.severity),
        expected.map(|it| it.0),
        "{case}: {result:?}"
    );
    if let (Some(result), Some((_, words))) = (result, expected) {
        assert!(result.message.contains(words), "{case}: {}", result.message);
    }
}

#[test]
fn restart_reverted() {
    for kind in EVERY_KIND {
        let after = |first, hour| Scene::new(kind, 1).revision(first, hour);
        // The controller moves the old revision back to the top.
        let undone = || after(restarted("app:1", 5), 5).revision(plain("app:1"), 1);
        let rolled_back = || after(restarted("app:2", 5), 5).revision(plain("app:1"), 1);
        let unobserved = json!({"status": {"observedGeneration": 6}});
        let table = [
            (
                "a pod from before survives",
                undone().ready_pod(2, 1),
                Some((Problem, "1 of 1 pod is older")),
            ),
            (
                "the revisions are named",
                undone().ready_pod(2, 1),
                Some((
                    Problem,
                    "in revision 1 (web-1), and the current template, revision 2,",
                )),
            ),
            (
                "every pod is newer",
                undone().ready_pod(2, 6),
                Some((Info, "No pod is older")),
            ),
            (
                "a pod from the same second",
                undone().ready_pod(2, 5),
                Some((Info, "No pod is older")),
            ),
            (
                "the old pod is leaving",
                undone().ready_pod(2, 6).pod(2, 1, PodState::Terminating),
                Some((Info, "No pod is older")),
            ),
            (
                "the old pod has ended",
                undone().ready_pod(2, 6).pod(2, 1, PodState::Evicted),
                Some((Info, "No pod is older")),
            ),
            ("there is no pod", undone(), Some((Info, "No pod was seen"))),
            (
                "the controller is behind",
                undone().ready_pod(2, 1).patched(unobserved),
                Some((Info, "has not settled")),
            ),
            (
                "back to an earlier release",
                rolled_back().ready_pod(2, 1),
                Some((Problem, "older than that restart")),
            ),
            ("an ordinary rollback", rolled_back().ready_pod(2, 6), None),
            (
                "back to an earlier marker",
                after(restarted("app:1", 5), 5)
                    .revision(restarted("app:1", 1), 1)
                    .ready_pod(2, 1),
                Some((Problem, "T05:00:00Z was undone")),
            ),
            (
                "a restart from a slow clock",
                after(restarted("app:1", 5), 5)
                    .revision(restarted("app:1", 4), 6)
                    .ready_pod(2, 6),
                None,
            ),
            (
                "a restart that held",
                after(plain("app:1"), 1)
                    .revision(restarted("app:1", 5), 5)
                    .ready_pod(2, 5),
                None,
            ),
        ];
        for (case, scene, expected) in table {
            assert_check(
                "restart-reverted",
                &scene,
                expected,
                &format!("{kind}: {case}"),
            );
        }
    }
}

#[test]
fn deadline_broken() {
    for (deadline, pods, expected) in [
        ("", 1, Some((Problem, "is blank"))),
        ("soon", 1, Some((Problem, "is no RFC 3339 time: soon"))),
        (
            &at(22),
            1,
            Some((Problem, "passed at 2026-03-02T22:00:00Z")),
        ),
        ("2026-03-02T22:45:00Z", 1, None),
        ("2026-03-03T00:00:00Z", 1, None),
        ("", 0, None),
    ] {
        let patch = json!({"metadata": {"annotations": {"scale-down-deadline": deadline}}, "spec": {"replicas": pods}});
        let scene = Scene::new(DEPLOYMENT, 1)
            .revision(plain("app:1"), 1)
            .first_revision_patched(patch);
        assert_check(
            "deadline-broken",
            &scene,
            expected,
            &format!("{deadline:?} with {pods} pods"),
        );
    }
}

#[test]
fn wait_blind() {
    let rolling = |max_unavailable| json!({"rollingUpdate": {"maxUnavailable": max_unavailable}});
    for (kind, desired, strategy, expected) in [
        (
            DEPLOYMENT,
            1,
            rolling(json!(1)),
            Some((Info, "1 replica and maxUnavailable 1,")),
        ),
        (
            DEPLOYMENT,
            3,
            rolling(json!("100%")),
            Some((Info, "3 replicas and maxUnavailable 100%,")),
        ),
        (DEPLOYMENT, 1, rolling(json!("99%")), None),
        (DEPLOYMENT, 1, json!({}), None),
        (
            DEPLOYMENT,
            1,
            json!({"rollingUpdate": {"maxSurge": 0}}),
            Some((Info, "25% (1 pod, because maxSurge is 0)")),
        ),
        (
            DEPLOYMENT,
            2,
            json!({"rollingUpdate": {"maxSurge": "0%"}}),
            None,
        ),
        (DEPLOYMENT, 0, rolling(json!(1)), None),
        (DEPLOYMENT, 1, json!({"type": "Recreate"}), None),
        (
            DAEMON_SET,
            1,
            rolling(json!("10%")),
            Some((Info, "maxUnavailable 10%,")),
        ),
        (DAEMON_SET, 1, json!({}), Some((Info, "maxUnavailable 1,"))),
        (DAEMON_SET, 2, rolling(json!(1)), None),
        (DAEMON_SET, 1, json!({"type": "OnDelete"}), None),
        (STATEFUL_SET, 1, rolling(json!(1)), None),
    ] {
        let case = format!("{kind} of {desired} with {strategy}");
        let scene = Scene::new(kind, desired)
            .revision(plain("app:1"), 1)
            .strategy(strategy);
        assert_check("wait-blind", &scene, expected, &case);
    }
}

#[test]
fn idle_replicasets() {
    let released = |kind| {
        Scene::new(kind, 1)
            .revision(plain("app:1"), 1)
            .revision(plain("app:2"), 2)
    };
    let undone = Scene::new(DEPLOYMENT, 1)
        .revision(restarted("app:1", 5), 5)
        .revision(plain("app:1"), 1);
    for (case, scene, expected) in [
        (
            "a release",
            released(DEPLOYMENT).ready_pod(2, 2),
            Some((Info, "prunes: web-1 (revision 1).")),
        ),
        (
            "an undone restart",
            undone.ready_pod(2, 1),
            Some((Info, "reverted restart: web-1 (revision 1).")),
        ),
        (
            "a Rollout's release",
            released(ROLLOUT).ready_pod(2, 2),
            Some((Info, "prunes: web-1")),
        ),
        (
            "the old one has a pod",
            released(DEPLOYMENT).ready_pod(1, 1),
            None,
        ),
        (
            "a DaemonSet has none",
            released(DAEMON_SET).ready_pod(2, 2),
            None,
        ),
        (
            "a StatefulSet has none",
            released(STATEFUL_SET).ready_pod(2, 2),
            None,
        ),
    ] {
        assert_check("idle-replicasets", &scene, expected, case);
    }
}

#[test]
fn a_restart_that_came_after_the_workload_was_read_is_not_lost() {
    for kind in EVERY_KIND {
        let restart = Scene::new(kind, 1)
            .revision(plain("app:1"), 1)
            .revision(restarted("app:1", 5), 5)
            .ready_pod(1, 1);
        let as_read_before = json!({
            "metadata": {"resourceVersion": "99"}, "spec": {"template": {"metadata": {"annotations": null}}},
            "status": {"updatedReplicas": 1, "updatedNumberScheduled": 1},
        });
        for (version, expected) in [("100", None), ("98", Some((Problem, "was undone")))] {
            let revision = json!({"metadata": {"resourceVersion": version}});
            let scene = restart
                .clone()
                .patched(as_read_before.clone())
                .last_revision_patched(revision);
            assert_check(
                "restart-reverted",
                &scene,
                expected,
                &format!("{kind} with a revision of version {version}"),
            );
        }
    }
}

#[test]
fn an_event_shows_a_reverted_restart_that_left_no_revision() {
    for kind in EVERY_KIND {
        let pruned = |template, hour| Scene::new(kind, 1).revision(template, 1).ready_pod(1, hour);
        for (case, scene, expected) in [
            (
                "an older pod",
                pruned(plain("app:1"), 1),
                Some((Problem, "it was removed by someone. 1 of 1 pod is older")),
            ),
            ("a newer pod", pruned(plain("app:1"), 7), None),
            ("the marker is back", pruned(restarted("app:1", 5), 5), None),
        ] {
            let loss = RecordedLoss {
                location: Location::TemplateAnnotation,
                key: RESTARTED_AT.to_owned(),
                old_value: at(5),
                time: at(6).parse().unwrap(),
                is_repeated: false,
                cancelled_a_restart: true,
                deed: "removed by someone".to_owned(),
            };
            assert_check_with(
                vec![loss],
                "restart-reverted",
                &scene,
                expected,
                &format!("{kind}: {case}"),
            );
        }
    }
}

#[test]
fn a_return_from_a_pruned_revision_is_owned_up_to() {
    let annotations = json!({"deployment.kubernetes.io/revision": "3", "deployment.kubernetes.io/revision-history": "1"});
    let scene = Scene::new(DEPLOYMENT, 1)
        .revision(plain("app:1"), 1)
        .ready_pod(1, 1);
    let scene = scene.last_revision_patched(json!({"metadata": {"annotations": annotations}}));
    assert_check(
        "restart-reverted",
        &scene,
        Some((Info, "from revision 2")),
        "revisionHistoryLimit: 0",
    );
}

#[test]
fn revision_storm() {
    for kind in EVERY_KIND {
        let restarts = |times: u8, hour| {
            let revisions = (1..=times).map(|time| restarted("app:1", time));
            revisions.fold(Scene::new(kind, 0), |scene, template| {
                scene.revision(template, hour)
            })
        };
        let collisions = |count| json!({"status": {"collisionCount": count}});
        let release = Scene::new(kind, 1)
            .revision(plain("app:1"), 1)
            .revision(plain("app:2"), 5)
            .ready_pod(1, 1);
        let edited = release
            .clone()
            .patched(json!({"spec": {"template": plain("app:3")}}));
        for (case, scene, expected) in [
            (
                "five restarts in an hour",
                restarts(5, 22),
                Some((Info, "restarted 5 times")),
            ),
            ("four", restarts(4, 22), None),
            ("five, but long ago", restarts(5, 21), None),
            (
                "edited revisions",
                edited.clone().patched(collisions(5)),
                Some((Problem, "After 5 hash collisions")),
            ),
            ("one collision", edited.patched(collisions(1)), None),
            (
                "collisions of the past",
                release.patched(collisions(5)),
                Some((Info, "do not hold it up now")),
            ),
        ] {
            assert_check(
                "revision-storm",
                &scene,
                expected,
                &format!("{kind}: {case}"),
            );
        }
    }
}

#[test]
fn opted_out() {
    for kind in EVERY_KIND {
        for (reason, until, words) in [
            (
                "vendor chart",
                None,
                r#"reason "vendor chart". It never expires."#,
            ),
            (
                "vendor chart",
                Some("2026-04-01T00:00:00Z"),
                "holds until 2026-04-01T00:00:00Z",
            ),
            (
                "vendor chart",
                Some("2026-03-01T00:00:00Z"),
                "expired at 2026-03-01T00:00:00Z",
            ),
            ("", None, "gives no reason"),
        ] {
            let annotations = json!({"rollout-guard.dev/exempt": reason, "rollout-guard.dev/exempt-until": until});
            let scene =
                Scene::new(kind, 0).patched(json!({"metadata": {"annotations": annotations}}));
            assert_check("opted-out", &scene, Some((Info, words)), kind);
        }
        assert_check("opted-out", &Scene::new(kind, 0), None, kind);
    }
}
