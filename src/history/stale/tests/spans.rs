//! When a container may have read. The Secret was written at 9:00:00, and each time here is seconds from then.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::setting::{WRITTEN, db, first_line, from_db, pod_json, rotation, time};

fn at(seconds: i64) -> Value {
    json!(time(WRITTEN) + SignedDuration::from_secs(seconds))
}

fn ended(seconds: i64, exit_code: i64) -> Value {
    json!({"terminated": {"startedAt": at(seconds - 1), "finishedAt": at(seconds), "exitCode": exit_code}})
}

fn started(seconds: i64) -> Value {
    json!({"running": {"startedAt": at(seconds)}})
}

fn file() -> Value {
    json!({"volumeMounts": [{"name": "files", "subPath": "a"}]})
}

fn pod(container: Value, pod_start: i64, state: Value) -> Value {
    let mut pod = pod_json(
        "containers",
        container,
        state,
        json!({"secret": {"secretName": "db"}}),
    );
    pod["spec"]["nodeName"] = json!("node");
    pod["status"]["startTime"] = at(pod_start);
    pod
}

fn after_a_crash(mut pod: Value, seconds: i64) -> Value {
    pod["status"]["containerStatuses"][0]["lastState"] = ended(seconds, 1);
    pod
}

fn after_init(mut pod: Value, state: Value) -> Value {
    pod["spec"]["initContainers"] = json!([{"name": "init"}]);
    pod["status"]["initContainerStatuses"] = json!([{"name": "init", "state": state}]);
    pod
}

fn never_restarted(mut pod: Value) -> Value {
    pod["spec"]["restartPolicy"] = json!("Never");
    pod
}

#[test]
fn a_container_is_fresh_only_if_its_whole_span_follows_the_write() {
    let waiting = || json!({"waiting": {"reason": "ContainerCreating"}});
    let variable = |pod_start, state| pod(from_db(), pod_start, state);
    let file = |pod_start, state| pod(file(), pod_start, state);
    for (case, pod, said) in [
        ("a later pod", variable(1, started(2)), ""),
        ("a tie", variable(0, started(2)), "the very second"),
        (
            "a start after the write",
            variable(-1, started(1)),
            "had begun to start",
        ),
        (
            "two minutes later",
            variable(-1, started(120)),
            "had begun to start",
        ),
        ("a longer pull", variable(-1, started(121)), ""),
        (
            "a later crash",
            after_a_crash(variable(-99, started(2)), 1),
            "",
        ),
        (
            "an earlier crash",
            after_a_crash(variable(-99, started(2)), -1),
            "had begun to start",
        ),
        (
            "a later init",
            after_init(variable(-9, started(2)), ended(1, 0)),
            "",
        ),
        (
            "an earlier init",
            after_init(variable(-9, started(2)), ended(-1, 0)),
            "had begun to start",
        ),
        (
            "being created",
            variable(-1, waiting()),
            "had begun to start",
        ),
        (
            "behind an init",
            after_init(variable(-9, waiting()), started(-8)),
            "",
        ),
        ("a later pod's file", file(1, started(2)), ""),
        (
            "a file and a long pull",
            file(-1, started(999)),
            "had begun to start",
        ),
        (
            "a file, still pulling",
            file(-999, waiting()),
            "had begun to start",
        ),
        (
            "a file and a crash",
            after_a_crash(file(-99, started(120)), 119),
            "had begun to start",
        ),
        (
            "a file and a later crash",
            after_a_crash(file(-99, started(121)), 119),
            "",
        ),
        ("a file, down", file(-99, ended(5, 1)), "had begun to start"),
        (
            "a file, ended for good",
            never_restarted(file(-99, ended(5, 1))),
            "",
        ),
    ] {
        let mut evidence = rotation(vec![db()]);
        evidence.now = time(WRITTEN) + SignedDuration::from_secs(10);
        let line = first_line(evidence, pod);
        let message = line["message"].as_str().unwrap_or_default();
        assert!(
            message.contains(said) && message.is_empty() == said.is_empty(),
            "{case}: {message}"
        );
    }
}
