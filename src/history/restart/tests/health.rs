//! When new pods have settled, and when they are unhealthy. Times are seconds after the pods were created.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::setting::{
    AFTER, BEFORE, CHANGED, crashed, db, picked, reader, readers, restarted_reader, with_sighting,
};
use crate::history::Ending;
use crate::history::health::HealthLog;
use crate::history::restart::Method::Marker;
use crate::history::restart::StepState::{
    self, Checking, Ended, Evicting, Passed, Queued, Rolling, Settling,
};
use crate::history::restart::trial::Key;
use crate::history::restart::{Clock, RunOptions, Task, WorkloadState};
use crate::history::tests::scene::{DEPLOYMENT, STATEFUL_SET, Scene, at};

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

struct Watcher(WorkloadState, RunOptions);

impl Watcher {
    fn new(state: StepState, settle: i64) -> Self {
        let mut workload = WorkloadState {
            state,
            task: Task::WriteMarker,
            health_log: HealthLog::new(at(CHANGED).parse().ok()),
            ..WorkloadState::default()
        };
        workload.trial.held.extend(Key::all_of(&db(), &[]));
        let settle = Some(SignedDuration::from_secs(settle));
        Self(
            workload,
            RunOptions {
                settle,
                ..picked(Marker).options
            },
        )
    }

    fn state(&mut self, scene: &Scene, time: i64) -> StepState {
        let found = with_sighting(scene, self.1, second(time), |seen| {
            self.0.see(seen, &[]);
            self.0.assess(seen, &Clock::starting(second(0)))
        });
        (self.0.state, self.0.new_pods) = (found.next.0, found.new_pods);
        self.0.status = found.next.1.unwrap_or_default();
        self.0.state
    }

    fn ending(&mut self, scene: &Scene, time: i64) -> Option<Ending> {
        self.state(scene, time);
        self.0.ending()
    }
}

#[test]
fn a_pod_settles_from_when_it_became_ready() {
    let scene = web(running_since(0, 0));
    let mut watching = Watcher::new(Rolling, 10);
    assert_eq!(
        [0, 9, 10].map(|time| watching.state(&scene, time)),
        [Settling, Settling, Passed]
    );

    // The pod may have become ready at the very end of its second.
    assert_eq!(Watcher::new(Rolling, 10).state(&scene, 10), Settling);
    assert_eq!(Watcher::new(Rolling, 10).state(&scene, 11), Passed);
    assert_eq!(Watcher::new(Rolling, 0).state(&scene, 0), Passed);
}

#[test]
fn by_default_a_liveness_probe_gets_the_time_to_end_its_container() {
    let quick =
        json!({"periodSeconds": 2, "failureThreshold": 1, "terminationGracePeriodSeconds": 1});
    let late = json!({"initialDelaySeconds": 100, "periodSeconds": 5, "timeoutSeconds": 8});
    for (container, grace, given, seconds) in [
        (json!({}), 30, None, 10),
        (json!({"livenessProbe": {}}), 30, None, 63),
        (json!({"livenessProbe": {}}), 3600, None, 93),
        (json!({"livenessProbe": late}), 0, None, 134),
        (json!({"livenessProbe": quick}), 30, None, 10),
        (
            json!({"livenessProbe": {}, "readinessProbe": {}}),
            30,
            None,
            10,
        ),
        (json!({"livenessProbe": {}}), 30, Some(5), 5),
    ] {
        let mut spec = json!({"containers": [container], "terminationGracePeriodSeconds": grace});
        spec["containers"][0]["name"] = json!("app");
        let scene = web(running_since(0, 0)).last_pod_patched(json!({ "spec": spec }));
        let mut watching = Watcher::new(Rolling, 0);
        watching.1.settle = given.map(SignedDuration::from_secs);
        assert_eq!(
            [0, seconds - 1, seconds].map(|time| watching.state(&scene, time)),
            [Settling, Settling, Passed],
            "{spec}"
        );
    }
}

#[test]
fn a_wrong_clock_on_the_node_neither_shortens_nor_lengthens_that() {
    for skew in [-300, 300] {
        let mut patch = running_since(skew, 0);
        patch["status"]["conditions"][0]["lastTransitionTime"] = json!(second(skew));
        let (scene, mut watching) = (web(patch), Watcher::new(Rolling, 10));
        assert_eq!(
            [0, 9, 10].map(|time| watching.state(&scene, time)),
            [Settling, Settling, Passed]
        );
    }
}

#[test]
fn a_container_that_ends_after_passing_has_to_outlast_that_run() {
    let mut watching = Watcher::new(Rolling, 10);
    assert_eq!(watching.state(&web(running_since(0, 0)), 11), Passed);

    let again = web(running_since(12, 1));
    let state = watching.state(&again, 12);
    assert_eq!((state, watching.0.new_pods.has_setback), (Settling, true));
    assert_eq!(
        [24, 27].map(|time| watching.state(&again, time)),
        [Settling, Passed]
    );
}

#[test]
fn a_pod_that_loses_its_readiness_takes_a_pass_back() {
    let mut watching = Watcher::new(Rolling, 10);
    assert_eq!(watching.state(&web(running_since(0, 0)), 11), Passed);
    let state = watching.state(&web(json!({"status": {"conditions": []}})), 12);
    assert_eq!((state, watching.0.new_pods.has_setback), (Rolling, true));
}

#[test]
fn the_third_end_is_unhealthy_and_names_the_pod_its_exit_code_and_its_logs() {
    for state in [Checking, Queued, Evicting, Rolling, Passed] {
        let mut watching = Watcher::new(state, 10);
        assert!(!matches!(
            watching.state(&down(2), 5),
            Ended | Passed | Queued
        ));
        let ending = watching.ending(&down(3), 20);
        let status = watching.0.status;
        assert_eq!(ending, Some(Ending::Unhealthy));
        assert_eq!(
            status.message,
            "The container app of pod-0 has ended 3 times since the change, last with exit code 3."
        );
        assert_eq!(status.hint.unwrap(), "kubectl logs pod-0 -n shop -c app");
    }
}

#[test]
fn the_third_end_counts_even_if_the_container_is_never_seen_down() {
    let mut watching = Watcher::new(Rolling, 60);
    let endings = [0, 1, 2, 3].map(|ends| {
        let start = 12 * i64::from(ends);
        watching.ending(&web(running_since(start, ends)), start)
    });
    assert_eq!(endings, [None, None, None, Some(Ending::Unhealthy)]);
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
            Ended,
        ),
        (failing_init, Ended),
        (init(0), Passed),
    ] {
        assert_eq!(
            Watcher::new(Rolling, 0).state(&web(patch.clone()), 30),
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
    assert_eq!(watching.state(&older(40, BEFORE), 0), Rolling);
    assert_eq!(watching.state(&older(42, AFTER), 30), Rolling);
    assert_eq!(
        watching.ending(&older(43, AFTER), 60),
        Some(Ending::Unhealthy)
    );

    assert_eq!(
        Watcher::new(Rolling, 10).state(&web(running_since(60, 5)), 600),
        Passed
    );
}

#[test]
fn pods_that_have_the_new_value_settle_before_the_others_are_replaced() {
    let (scene, mut watching) = (web(running_since(0, 0)), Watcher::new(Checking, 10));
    assert_eq!(
        [0, 10].map(|time| watching.state(&scene, time)),
        [Checking, Queued]
    );
    assert_eq!(watching.state(&down(1), 11), Checking);
}

#[test]
fn a_result_that_lets_others_begin_waits_until_the_new_pods_have_settled() {
    let swallowed = Scene::new(STATEFUL_SET, 2)
        .strategy(json!({"type": "OnDelete"}))
        .revision(reader("app:1"), BEFORE)
        .revision(restarted_reader("app:1"), AFTER)
        .ready_pod(1, BEFORE)
        .ready_pod(2, AFTER);
    let mut watching = Watcher::new(Rolling, 10);
    assert_eq!(
        [0, 10].map(|time| watching.ending(&swallowed, time)),
        [None, Some(Ending::OnDelete)]
    );
    let failing = swallowed.last_pod_patched(crashed(1, &at(AFTER)));
    assert_eq!(Watcher::new(Rolling, 10).state(&failing, 30), Rolling);
}

#[test]
fn the_last_look_sees_a_pod_that_has_gone_since_the_pass() {
    let (scene, mut watching) = (web(running_since(0, 0)), Watcher::new(Rolling, 10));
    assert_eq!(watching.state(&scene, 11), Passed);
    let is_done = |scene: Scene| {
        with_sighting(&scene, watching.1, second(20), |seen| {
            watching.0.is_still_done(seen)
        })
    };
    assert!(is_done(scene));
    assert!(!is_done(
        Scene::new(DEPLOYMENT, 1).revision(reader("app:1"), BEFORE)
    ));
    assert!(!is_done(down(1)));
}
