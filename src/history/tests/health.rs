//! When new pods have settled, and when they are unhealthy. Times are seconds after the pods were created.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::rotation::{AFTER, BEFORE, CHANGED, crashed, reader, readers, restarted_reader};
use super::scene::{DEPLOYMENT, STATEFUL_SET, Scene, at};
use crate::history::TrackerStage::{self, Checking, Ended, Passed, Queued, Rolling, Settling};
use crate::history::{Assessment, Consistency, Ending, HealthLog, Tracker};

fn second(second: i64) -> Timestamp {
    at(AFTER).parse::<Timestamp>().unwrap() + SignedDuration::from_secs(second)
}

/// The patch for a pod that has run since this second, and whose earlier runs each took 12 s.
fn running_since(start: i64, ends: u32) -> Value {
    let mut container = json!({"name": "app", "restartCount": ends, "state": {"running": {"startedAt": second(start)}}});
    if ends > 0 {
        let run =
            json!({"startedAt": second(start - 12), "finishedAt": second(start), "exitCode": 3});
        container["lastState"] = json!({"terminated": run});
    }
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": second(0)});
    json!({"status": {"conditions": [ready], "containerStatuses": [container]}})
}

fn web(pod: Value) -> Scene {
    readers(DEPLOYMENT, 1, AFTER).last_pod_patched(pod)
}

fn down(ends: u32) -> Scene {
    web(crashed(ends, &at(AFTER)))
}

struct Watcher(Tracker);

impl Watcher {
    fn new(stage: TrackerStage, settle: i64) -> Self {
        let mut tracker = web(json!({})).with_history(Tracker::new);
        tracker.stage = stage;
        let settle = SignedDuration::from_secs(settle);
        tracker.health_log = Some(HealthLog::new(settle, at(CHANGED).parse().ok()));
        Self(tracker)
    }

    fn assess(&mut self, scene: &Scene, time: i64) -> Assessment {
        let assessment = scene.with_history(|history| {
            self.0.see(history, Vec::new(), second(time));
            self.0
                .assess(history, Consistency::Consistent, second(time))
        });
        self.0.stage = assessment.stage;
        assessment
    }

    fn stage(&mut self, scene: &Scene, time: i64) -> TrackerStage {
        self.assess(scene, time).stage
    }
}

#[test]
fn a_pod_settles_from_when_it_became_ready() {
    let scene = web(running_since(0, 0));
    let mut watching = Watcher::new(Rolling, 10);
    assert_eq!(
        [0, 9, 10].map(|time| watching.stage(&scene, time)),
        [Settling, Settling, Passed]
    );

    // The pod may have become ready at the very end of its second.
    assert_eq!(Watcher::new(Rolling, 10).stage(&scene, 10), Settling);
    assert_eq!(Watcher::new(Rolling, 10).stage(&scene, 11), Passed);
    assert_eq!(Watcher::new(Rolling, 0).stage(&scene, 0), Passed);
}

#[test]
fn a_wrong_clock_on_the_node_neither_shortens_nor_lengthens_that() {
    for skew in [-300, 300] {
        let mut patch = running_since(skew, 0);
        patch["status"]["conditions"][0]["lastTransitionTime"] = json!(second(skew));
        let (scene, mut watching) = (web(patch), Watcher::new(Rolling, 10));
        assert_eq!(
            [0, 9, 10].map(|time| watching.stage(&scene, time)),
            [Settling, Settling, Passed]
        );
    }
}

#[test]
fn a_container_that_ends_after_passing_has_to_outlast_that_run() {
    let mut watching = Watcher::new(Rolling, 10);
    assert_eq!(watching.stage(&web(running_since(0, 0)), 11), Passed);

    let again = web(running_since(12, 1));
    let assessment = watching.assess(&again, 12);
    assert_eq!((assessment.stage, assessment.has_setback), (Settling, true));
    assert_eq!(
        [24, 27].map(|time| watching.stage(&again, time)),
        [Settling, Passed]
    );
}

#[test]
fn a_pod_that_loses_its_readiness_takes_a_pass_back() {
    let mut watching = Watcher::new(Rolling, 10);
    assert_eq!(watching.stage(&web(running_since(0, 0)), 11), Passed);
    let assessment = watching.assess(&web(json!({"status": {"conditions": []}})), 12);
    assert_eq!((assessment.stage, assessment.has_setback), (Rolling, true));
}

#[test]
fn the_third_end_is_unhealthy_and_names_the_pod_its_exit_code_and_its_logs() {
    for stage in [Checking, Queued, TrackerStage::Evicting, Rolling, Passed] {
        let mut watching = Watcher::new(stage, 10);
        assert!(!matches!(
            watching.stage(&down(2), 5),
            Ended(_) | Passed | Queued
        ));
        let status = watching.assess(&down(3), 20).status.unwrap();
        assert_eq!(status.ending, Some(Ending::Unhealthy));
        assert_eq!(
            status.message,
            "The container app of pod-0 has ended 3 times since the change, last with exit code 3."
        );
        assert_eq!(status.hint.unwrap(), "kubectl logs pod-0 -n shop -c app");
    }
}

#[test]
fn a_back_off_and_a_failing_init_container_count_too() {
    let run = json!({"terminated": {"startedAt": at(AFTER), "exitCode": 1}});
    let waiting =
        json!({"name": "app", "restartCount": 2, "state": {"waiting": {}}, "lastState": run});
    let init = |exit_code: u8| {
        let status = json!({"name": "init", "restartCount": 2, "state": {"terminated": {"exitCode": exit_code}}});
        json!({"spec": {"initContainers": [{"name": "init"}]}, "status": {"initContainerStatuses": [status]}})
    };
    let mut failing_init = init(1);
    failing_init["status"]["conditions"] = json!([]);
    for (patch, expected) in [
        (
            json!({"status": {"conditions": [], "containerStatuses": [waiting]}}),
            Ended(Ending::Unhealthy),
        ),
        (failing_init, Ended(Ending::Unhealthy)),
        (init(0), Passed),
    ] {
        assert_eq!(
            Watcher::new(Rolling, 0).stage(&web(patch.clone()), 30),
            expected,
            "{patch}"
        );
    }
}

#[test]
fn ends_from_before_the_change_or_before_a_recovery_blame_nobody() {
    let older =
        |ends, hour| readers(DEPLOYMENT, 1, BEFORE).last_pod_patched(crashed(ends, &at(hour)));
    let mut watching = Watcher::new(Rolling, 10);
    assert_eq!(watching.stage(&older(40, BEFORE), 0), Rolling);
    assert_eq!(watching.stage(&older(42, AFTER), 30), Rolling);
    assert_eq!(
        watching.stage(&older(43, AFTER), 60),
        Ended(Ending::Unhealthy)
    );

    assert_eq!(
        Watcher::new(Rolling, 10).stage(&web(running_since(60, 5)), 600),
        Passed
    );
}

#[test]
fn pods_that_have_the_new_value_settle_before_the_others_are_replaced() {
    let (scene, mut watching) = (web(running_since(0, 0)), Watcher::new(Checking, 10));
    assert_eq!(
        [0, 10].map(|time| watching.stage(&scene, time)),
        [Checking, Queued]
    );
    assert_eq!(watching.stage(&down(1), 11), Checking);
}

#[test]
fn a_result_that_lets_others_begin_waits_for_a_failing_pod() {
    let swallowed = Scene::new(STATEFUL_SET, 2)
        .strategy(json!({"type": "OnDelete"}))
        .revision(reader("app:1"), BEFORE)
        .revision(restarted_reader("app:1"), AFTER)
        .ready_pod(1, BEFORE)
        .ready_pod(2, AFTER);
    assert_eq!(
        Watcher::new(Rolling, 10).stage(&swallowed, 30),
        Ended(Ending::OnDelete)
    );
    let failing = swallowed.last_pod_patched(crashed(1, &at(AFTER)));
    assert_eq!(Watcher::new(Rolling, 10).stage(&failing, 30), Rolling);
}

#[test]
fn the_last_look_sees_a_pod_that_has_gone_since_the_pass() {
    let (scene, mut watching) = (web(running_since(0, 0)), Watcher::new(Rolling, 10));
    assert_eq!(watching.stage(&scene, 11), Passed);
    let is_done =
        |scene: Scene| scene.with_history(|history| watching.0.is_done(history, second(20)));
    assert!(is_done(scene));
    assert!(!is_done(
        Scene::new(DEPLOYMENT, 1).revision(reader("app:1"), BEFORE)
    ));
    assert!(!is_done(down(1)));
}
