//! What a plan does about each workload, and in which order.

use serde_json::json;

use super::setting::{
    AFTER, BEFORE, CHANGED, Request, action_of, crashed, named, picked, plan, reader, readers,
    restarted_reader, stale,
};
use crate::history::restart::Method::{Eviction, Marker};
use crate::history::restart::decision::proof_for;
use crate::history::restart::{PodPrerequisites, RestartPlan};
use crate::history::tests::scene::{
    DAEMON_SET, DEPLOYMENT, EVERY_KIND, PodState, ROLLOUT, STATEFUL_SET, Scene, at, now,
};
use crate::history::{Consistency, Ending, Index, RolloutStatus};
use crate::workload::Summary;

fn since_the_change() -> Request {
    Request {
        since: at(CHANGED).parse().ok(),
        ..named(Marker)
    }
}

/// Each scene stands in an index of its own, since they all use the same names.
fn plan_for(scenes: &[Scene], request: &Request) -> RestartPlan {
    let summaries: Vec<_> = scenes.iter().map(Scene::summaries).collect();
    let mut histories = Vec::new();
    for summaries in &summaries {
        if let Summary::Workload(workload) = &summaries[0] {
            histories.push(Index::of(summaries).history_of(workload));
        }
    }
    request.plan(&histories, &PodPrerequisites::default())
}

/// The status of a restart that was planned for the first scene, once the workload has become the second.
fn status_later(planned: &Scene, request: &Request, later: &Scene) -> RolloutStatus {
    let mut goal = plan(planned, request).state.goal;
    goal.proof = planned.with_history(proof_for);
    later.with_history(|history| {
        RolloutStatus::of(history, Consistency::Consistent, &[], &goal, now())
    })
}

#[test]
fn a_rollout_that_replaces_the_old_pods_is_followed() {
    let unseen =
        json!({"metadata": {"generation": 8}, "spec": {"template": restarted_reader("app:1")}});
    let restart_at = |hour| json!({"spec": {"restartAt": at(hour)}});
    let mut finished = restart_at(AFTER);
    finished["status"] = json!({"restartedAt": at(AFTER)});
    let in_steps = json!({"spec": {"strategy": {"canary": {"steps": [{"pause": {}}]}}}});
    let under_way = |kind| stale(kind, 2).revision(restarted_reader("app:1"), AFTER);
    for (case, scene, expected) in [
        ("at rest", stale(DEPLOYMENT, 2), "restart"),
        (
            "under way",
            under_way(DEPLOYMENT).ready_pod(2, AFTER),
            "follow",
        ),
        ("a DaemonSet", under_way(DAEMON_SET), "follow"),
        (
            "not seen yet",
            stale(DEPLOYMENT, 2).patched(unseen),
            "follow",
        ),
        (
            "its new pod is old too",
            under_way(DEPLOYMENT).ready_pod(2, BEFORE),
            "restart",
        ),
        (
            "restartAt",
            stale(ROLLOUT, 2).patched(restart_at(AFTER)),
            "follow",
        ),
        (
            "restartAt is done with",
            stale(ROLLOUT, 2).patched(finished),
            "restart",
        ),
        (
            "restartAt is too early",
            stale(ROLLOUT, 2).patched(restart_at(0)),
            "restart",
        ),
        ("a plain release", under_way(ROLLOUT), "follow"),
        (
            "a release in steps",
            under_way(ROLLOUT).patched(in_steps),
            "restart",
        ),
    ] {
        for request in [picked(Marker), since_the_change()] {
            assert_eq!(action_of(&plan(&scene, &request)), expected, "{case}");
        }
        assert_eq!(
            action_of(&plan(&scene, &named(Marker))),
            "restart",
            "{case}"
        );
    }
}

#[test]
fn a_terminating_old_pod_starts_nothing_and_counts_until_it_is_gone() {
    let running = json!({"status": {"phase": "Running"}});
    for kind in EVERY_KIND {
        let replaced = readers(kind, 2, AFTER);
        let scene = replaced
            .clone()
            .pod(1, BEFORE, PodState::Terminating)
            .last_pod_patched(running.clone());
        for request in [picked(Marker), picked(Eviction), since_the_change()] {
            assert_eq!(action_of(&plan(&scene, &request)), "follow", "{kind}");
            let status = status_later(&scene, &request, &scene);
            assert_eq!(
                (status.ending, status.pods),
                (None, vec!["pod-2".to_owned()]),
                "{kind}"
            );
            assert_eq!(
                status_later(&scene, &request, &replaced).ending,
                Some(Ending::Done)
            );
        }
    }
}

#[test]
fn a_pod_that_crashed_on_an_earlier_value_is_replaced() {
    for (kind, last_start, expected) in [
        (DEPLOYMENT, BEFORE, "restart"),
        (DEPLOYMENT, AFTER, "check"),
        // Its controller would wait for that pod.
        (STATEFUL_SET, BEFORE, "check"),
    ] {
        let scene = stale(kind, 1).last_pod_patched(crashed(4, &at(last_start)));
        assert_eq!(
            action_of(&plan(&scene, &picked(Marker))),
            expected,
            "{kind}"
        );
    }
}

#[test]
fn the_trial_is_the_workload_that_has_least_to_lose() {
    let scenes = [
        stale(STATEFUL_SET, 2).strategy(json!({"type": "OnDelete"})),
        stale(DEPLOYMENT, 2).strategy(json!({"type": "Recreate"})),
        stale(STATEFUL_SET, 2),
        stale(DEPLOYMENT, 2),
        stale(DEPLOYMENT, 2).last_pod_patched(crashed(4, &at(BEFORE))),
        readers(DAEMON_SET, 2, AFTER),
        readers(STATEFUL_SET, 3, BEFORE)
            .last_pod_patched(json!({"metadata": {"deletionTimestamp": at(22)}})),
    ];
    let named_by_index = |(index, scene): (usize, Scene)| {
        scene.patched(json!({"metadata": {"name": index.to_string()}}))
    };
    let scenes = Vec::from_iter(scenes.into_iter().enumerate().map(named_by_index));
    let order = |request| {
        let steps = plan_for(&scenes, &request).steps.into_iter();
        String::from_iter(steps.map(|it| it.state.workload.name))
    };
    assert_eq!(order(picked(Marker)), "5643210");
    assert_eq!(order(named(Marker)), "0123456");
}

#[test]
fn a_deployment_that_only_holds_a_rollouts_template_is_left_alone() {
    let reference =
        json!({"spec": {"template": null, "workloadRef": {"kind": "Deployment", "name": "web"}}});
    let rollout = stale(ROLLOUT, 2).patched(reference).summaries();
    for (replicas, expected) in [(0, &["Rollout"][..]), (1, &["Deployment", "Rollout"])] {
        let holder = Scene::new(DEPLOYMENT, replicas).revision(reader("app:1"), BEFORE);
        let mut summaries = holder
            .patched(json!({"metadata": {"uid": "holder"}}))
            .summaries();
        summaries.truncate(1);
        summaries.extend(rollout.clone());
        let index = Index::of(&summaries);
        let histories = [0, 1].map(|place| match &summaries[place] {
            Summary::Workload(workload) => index.history_of(workload),
            _ => unreachable!(),
        });
        let plan = named(Marker).plan(&histories, &PodPrerequisites::default());
        assert_eq!(
            Vec::from_iter(plan.steps.iter().map(|it| &it.state.workload.kind)),
            expected
        );
    }
}

#[test]
fn a_held_rollout_is_judged_by_the_age_of_its_pods() {
    let canary = |hour, state| {
        let scene = Scene::new(ROLLOUT, 2)
            .revision(reader("app:1"), BEFORE)
            .revision(reader("app:2"), BEFORE);
        let uid = |name| json!({"metadata": {"uid": format!("{name}-{hour}")}});
        let scene = scene.ready_pod(1, hour).last_pod_patched(uid("stable"));
        scene.pod(2, hour, state).last_pod_patched(uid("canary"))
    };
    let moving = json!({});
    let paused = json!({"spec": {"paused": true}, "status": {"phase": "Paused"}});
    let timed = json!({"status": {"phase": "Paused"}});
    let aborted = json!({"status": {"abort": true, "phase": "Degraded"}});
    for (at_first, later, expected) in [
        (&paused, &paused, Some(Ending::Done)),
        (&moving, &paused, Some(Ending::Done)),
        (&timed, &timed, Some(Ending::Done)),
        (&aborted, &aborted, Some(Ending::Done)),
        (&paused, &aborted, Some(Ending::Aborted)),
        (&moving, &moving, None),
    ] {
        let planned = canary(BEFORE, PodState::Ready).patched(at_first.clone());
        let ending = |scene: Scene| {
            status_later(&planned, &named(Marker), &scene.patched(later.clone())).ending
        };
        assert_eq!(
            ending(canary(AFTER, PodState::Ready)),
            expected,
            "{at_first} {later}"
        );
        assert_ne!(
            ending(canary(AFTER, PodState::Starting)),
            Some(Ending::Done)
        );
        assert_ne!(ending(canary(BEFORE, PodState::Ready)), Some(Ending::Done));
    }
}
