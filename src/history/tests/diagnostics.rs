//! The cause that `scan` gives for a stall, and its advice.

use serde_json::{Value, json};

use super::scene::{
    DAEMON_SET, DEPLOYMENT, PodState, STATEFUL_SET, Scene, at, now, plain, restarted,
};
use crate::history::checks::{ScanContext, run_all};
use crate::history::{Diagnostics, Index, Warning};

/// Empty if the rollout is not stalled.
fn stall(scene: &Scene, diagnostics: Diagnostics) -> String {
    let summaries = scene.summaries();
    let scan = ScanContext {
        now: now(),
        diagnostics,
        ..ScanContext::default()
    };
    let results = run_all(summaries.iter(), &[], &Index::of(&summaries), &scan);
    let stalled = results.into_iter().find(|it| it.check == "rollout-stalled");
    stalled.map(|it| it.message).unwrap_or_default()
}

/// Each warning has its object's name, its reason, its message and its hour.
fn warnings(warnings: &[(&str, &str, &str, u8)]) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    for (name, reason, message, hour) in warnings {
        let warning = Warning {
            reason: (*reason).to_owned(),
            message: (*message).to_owned(),
            last_seen: at(*hour).parse().unwrap(),
        };
        diagnostics
            .warnings
            .entry(format!("uid-{name}"))
            .or_default()
            .push(warning);
    }
    diagnostics
}

fn with_an_old_pod(kind: &str, template: Value) -> Scene {
    Scene::new(kind, 2)
        .revision(plain("app:1"), 1)
        .revision(template, 5)
        .ready_pod(1, 1)
}

/// A Deployment whose new pod, `pod-1`, waits for this reason.
fn past_its_deadline(template: Value, reason: &str) -> Scene {
    with_an_old_pod(DEPLOYMENT, template)
        .pod(2, 5, PodState::Starting)
        .last_pod_patched(
            json!({"status": {"containerStatuses": [{"state": {"waiting": {"reason": reason}}}]}}),
        )
        .patched(json!({"status": {"conditions": [{"reason": "ProgressDeadlineExceeded"}]}}))
}

#[test]
fn an_undo_is_advised_only_for_a_change_of_the_template_that_fails() {
    for (template, reason, is_advised) in [
        (plain("app:2"), "CrashLoopBackOff", true),
        (plain("app:2"), "ContainerCreating", false),
        (restarted("app:1", 5), "CrashLoopBackOff", false),
    ] {
        let message = stall(&past_its_deadline(template, reason), Diagnostics::default());
        assert!(message.contains(reason), "{message}");
        assert_eq!(message.contains("rollout undo"), is_advised, "{message}");
    }
}

#[test]
fn the_newest_warning_is_given_unless_it_is_over() {
    let scene = past_its_deadline(plain("app:2"), "ContainerCreating");
    let message = stall(
        &scene,
        warnings(&[
            ("pod-1", "FailedScheduling", "no room", 6),
            ("pod-1", "FailedMount", "no such Secret", 7),
            ("pod-0", "Unhealthy", "a slow probe", 8),
        ]),
    );
    assert!(
        message.contains("FailedMount, about Pod pod-1: no such Secret."),
        "{message}"
    );
    let message = stall(&scene, warnings(&[("web-2", "FailedCreate", "a quota", 4)]));
    assert!(!message.contains("quota"), "{message}");
}

#[test]
fn a_refusal_of_new_pods_is_a_stall_at_once() {
    for kind in [DAEMON_SET, STATEFUL_SET] {
        let scene = with_an_old_pod(kind, plain("app:2"))
            .last_revision_patched(json!({"metadata": {"creationTimestamp": at(23)}}));
        let refused = |hour| stall(&scene, warnings(&[("web", "FailedCreate", "denied", hour)]));
        assert!(refused(23).starts_with("It cannot create pods: denied. That leaves"));
        assert_eq!(refused(22), "");
    }
}

#[test]
fn a_node_is_named_unless_it_is_known_to_be_ready() {
    let scene = with_an_old_pod(DAEMON_SET, plain("app:2")).pod(1, 1, PodState::Terminating);
    let with_node = |is_ready: Option<bool>| {
        let nodes = is_ready.map(|is_ready| ("node-1".to_owned(), is_ready));
        stall(
            &scene,
            Diagnostics {
                nodes: nodes.into_iter().collect(),
                ..Diagnostics::default()
            },
        )
    };
    assert!(with_node(Some(false)).ends_with("kubectl describe node node-1"));
    assert!(with_node(None).contains("not known: node-1."));
    assert!(!with_node(Some(true)).contains("node-1"));
}

#[test]
fn a_volume_that_the_old_pod_holds_calls_for_another_strategy() {
    let mut template = plain("app:2");
    template["spec"]["volumes"] =
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let scene = past_its_deadline(template, "ContainerCreating");
    let in_use = ("pod-1", "FailedAttachVolume", "Multi-Attach error", 6);
    let timed_out = ("pod-1", "FailedMount", "timed out", 7);

    let message = stall(&scene, warnings(&[in_use, timed_out]));
    assert!(
        message.contains("pod-1 waits for a ReadWriteOnce") && message.contains("Recreate"),
        "{message}"
    );
    assert!(stall(&scene, warnings(&[])).contains("pod-1 may be waiting"));
    assert!(!stall(&scene, warnings(&[timed_out])).contains("Recreate"));
}
