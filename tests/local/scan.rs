//! `rollout-guard scan -f` at the edges of each check. The cluster tests have the real thing.

use serde_json::{Value, json};

use crate::harness::{RESTARTED_AT, ROOT, Ran};
use crate::run_with;

fn at(hour: u8) -> String {
    format!("2020-03-02T{hour:02}:00:00Z")
}

fn object(kind: &str, name: &str, owner: Option<(&str, &str)>, created: u8, rest: Value) -> Value {
    let owners = Vec::from_iter(
        owner.map(|(kind, name)| json!({"kind": kind, "name": name, "controller": true})),
    );
    let metadata = json!({"name": name, "namespace": "shop", "generation": 1, "creationTimestamp": at(created), "ownerReferences": owners});
    let mut object = json!({"apiVersion": if kind == "Pod" { "v1" } else { "apps/v1" }, "kind": kind, "metadata": metadata});
    json_patch::merge(&mut object, &rest);
    object
}

/// An image, and the hour of its marker.
type Template = (&'static str, Option<u8>);

fn spec((image, marker): Template) -> Value {
    json!({"template": {"metadata": {"annotations": {RESTARTED_AT: marker.map(at)}}, "spec": {"containers": [{"image": image}]}}})
}

/// A Deployment that has settled on the last of these revisions, each with the hour it was made, and has this one pod.
fn history(revisions: &[(Template, u8)], pod_created: u8, pod: Value) -> Vec<Value> {
    let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1});
    let mut objects = vec![object(
        "Deployment",
        "web",
        None,
        0,
        json!({"spec": spec(revisions.last().unwrap().0), "status": status}),
    )];
    for (number, (template, created)) in (1..).zip(revisions) {
        let rest = json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": number.to_string()}}, "spec": spec(*template)});
        objects.push(object(
            "ReplicaSet",
            &format!("web-{number}"),
            Some(("Deployment", "web")),
            *created,
            rest,
        ));
    }
    objects.push(object(
        "Pod",
        "pod",
        Some(("ReplicaSet", &format!("web-{}", revisions.len()))),
        pod_created,
        pod,
    ));
    objects
}

fn severity(objects: &[Value], check: &str) -> Value {
    let ran = run_with(
        &[("-", json!(objects).to_string().as_bytes())],
        "scan -o json -f -",
    );
    let lines = ran.json_lines();
    ran.exits(i32::from(
        lines.iter().any(|line| line["severity"] == "problem"),
    ));
    lines
        .into_iter()
        .find(|line| line["check"] == check)
        .map_or(Value::Null, |mut line| line["severity"].take())
}

#[test]
fn a_restart_is_reverted_only_if_a_running_pod_is_older() {
    let (plain, restarted) = (("app:1", None), ("app:1", Some(5)));
    let check = |revisions: &[_], pod_created, pod| {
        severity(&history(revisions, pod_created, pod), "restart-reverted")
    };
    assert_eq!(
        check(&[(restarted, 5), (plain, 1)], 1, json!({})),
        "problem"
    );
    assert_eq!(check(&[(restarted, 5), (plain, 1)], 6, json!({})), "info");
    assert_eq!(
        check(
            &[(restarted, 5), (plain, 1)],
            1,
            json!({"status": {"phase": "Failed"}})
        ),
        "info",
        "an evicted pod"
    );
    assert_eq!(
        check(
            &[(restarted, 5), (plain, 1)],
            1,
            json!({"metadata": {"deletionTimestamp": at(6)}})
        ),
        "info"
    );
    assert_eq!(
        check(&[(restarted, 2), (plain, 1)], 3, json!({})),
        "info",
        "a marker from a fast clock"
    );
    assert_eq!(
        check(&[(restarted, 5), (("app:1", Some(4)), 6)], 6, json!({})),
        Value::Null,
        "a restart from a slow clock"
    );
    assert_eq!(
        check(&[(restarted, 5), (("app:1", Some(1)), 1)], 1, json!({})),
        "problem",
        "back to an earlier marker"
    );
    assert_eq!(
        check(&[(("app:2", Some(5)), 5), (plain, 1)], 1, json!({})),
        "problem",
        "back to an earlier release"
    );
    assert_eq!(
        check(&[(("app:2", Some(5)), 5), (plain, 1)], 6, json!({})),
        Value::Null,
        "an ordinary rollback"
    );

    let mut under_way = history(&[(restarted, 5), (plain, 1)], 1, json!({}));
    under_way[0]["status"]["replicas"] = json!(2);
    assert_eq!(severity(&under_way, "restart-reverted"), "info");
}

#[test]
fn a_deadline_is_broken_only_with_pods() {
    let just_now = jiff::Timestamp::now().to_string();
    for (deadline, pods, is_broken) in [
        ("", 1, true),
        ("soon", 1, true),
        (&at(1), 1, true),
        (&just_now, 1, false),
        ("", 0, false),
    ] {
        let rest = json!({"metadata": {"annotations": {"scale-down-deadline": deadline}}, "status": {"replicas": pods}});
        assert_eq!(
            severity(
                &[object("ReplicaSet", "old", None, 0, rest)],
                "deadline-broken"
            ) == "problem",
            is_broken,
            "{deadline}"
        );
    }
}

#[test]
fn helm_is_blind_when_no_pod_need_be_ready() {
    for (kind, replicas, unavailable, is_blind) in [
        ("Deployment", 1, json!(1), true),
        ("Deployment", 3, json!("100%"), true),
        ("Deployment", 1, json!("99%"), false),
        ("Deployment", 0, json!(1), false),
        ("DaemonSet", 1, json!("10%"), true),
        ("DaemonSet", 2, json!(1), false),
        ("StatefulSet", 1, json!(1), false),
    ] {
        let strategy = if kind == "Deployment" {
            "strategy"
        } else {
            "updateStrategy"
        };
        let spec = json!({"replicas": replicas, strategy: {"rollingUpdate": {"maxUnavailable": unavailable}}});
        let workload = object(
            kind,
            "web",
            None,
            0,
            json!({"spec": spec, "status": {"desiredNumberScheduled": replicas}}),
        );
        assert_eq!(
            severity(&[workload], "wait-blind") == "info",
            is_blind,
            "{kind} {replicas} {unavailable}"
        );
    }
}

#[test]
fn a_dump_without_history_says_what_it_cannot_show() {
    let dump = object(
        "Deployment",
        "web\x1b[2J",
        None,
        0,
        json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}),
    );
    let ran = run_with(&[("-", dump.to_string().as_bytes())], "scan -f -")
        .ok()
        .says(&["shows only in a dump that has", r"web\u{1b}[2J"]);
    assert!(!ran.text().contains('\x1b'));
}

#[test]
fn a_recorded_dump_reads_the_same_however_it_was_saved() {
    for saved in crate::files::as_saved(include_str!("../dumps/reverted.yaml")) {
        run_with(&[("dump.yaml", &saved)], "scan -f dump.yaml")
            .exits(1)
            .says(&["DaemonSet unguarded/agent", "2 of 3 pods are older"]);
    }
}

#[test]
fn a_recorded_dump_reads_the_same_as_json() {
    run_with(&[], &format!("scan -f {ROOT}/tests/dumps/reverted.json"))
        .exits(1)
        .says(&["DaemonSet unguarded/agent", "2 of 3 pods are older"]);
}

fn scan_dump(name: &str, flags: &str) -> Ran {
    run_with(
        &[],
        &format!("scan -f {ROOT}/tests/dumps/{name}.yaml {flags}"),
    )
}

#[test]
fn each_recorded_dump_gets_its_result() {
    for (name, code, check, pods) in [
        (
            "foreign-revision",
            1,
            "restart-reverted",
            json!(["agent-c7dm8", "agent-x8qnb"]),
        ),
        (
            "reload-reverted",
            1,
            "restart-reverted",
            json!(["shipper-9d9wk", "shipper-j4b9d"]),
        ),
        (
            "on-delete",
            1,
            "rollout-stalled",
            json!(["broker-0", "broker-1"]),
        ),
        ("collisions", 1, "revision-storm", Value::Null),
        ("no-surge", 0, "wait-blind", Value::Null),
    ] {
        let lines = scan_dump(name, "-o json").exits(code).json_lines();
        let results: Vec<_> = lines
            .iter()
            .map(|line| json!([line["check"], line["pods"]]))
            .collect();
        assert_eq!(results, [json!([check, pods])], "{name}");
    }
}

#[test]
fn a_reloaders_hash_is_never_printed() {
    let dump = include_str!("../dumps/reload-reverted.yaml");
    let (_, after_the_name) = dump.split_once("name: STAKATER_").unwrap();
    let hash = after_the_name
        .split_once("value: ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    for format in ["text", "json"] {
        let ran = scan_dump("reload-reverted", &format!("-o {format}")).says(&["STAKATER_"]);
        assert!(!ran.text().contains(&hash[..8]), "{}", ran.text());
    }
}

#[test]
fn a_stored_workload_without_its_history_or_pods_is_a_gap() {
    scan_dump("get-all", "").fails_with(&[
        "lacks the ControllerRevisions of DaemonSet",
        "kubectl get rs,controllerrevisions,",
    ]);
    let mut dump: Value =
        serde_saphyr::from_str(include_str!("../dumps/foreign-revision.yaml")).unwrap();
    dump["items"]
        .as_array_mut()
        .unwrap()
        .retain(|item| item["kind"] != "Pod");
    run_with(&[("-", dump.to_string().as_bytes())], "scan -f -")
        .fails_with(&["lacks the Pods of DaemonSet"]);
}

#[test]
fn null_annotations_in_a_manifest_are_at_risk_whatever_its_kind() {
    let template =
        json!({"template": {"metadata": {"annotations": null}, "spec": {"containers": []}}});
    let config =
        "locations: [{group: db.example, kind: Cluster, annotations: metadata.annotations}]";
    for (api_version, kind, spec, code) in [
        ("apps/v1", "Deployment", &template, 1),
        ("argoproj.io/v1alpha1", "Rollout", &template, 0),
        ("apps.kruise.io/v1alpha1", "CloneSet", &template, 1),
        ("db.example/v1", "Cluster", &json!({}), 1),
        (
            "apps/v1",
            "Deployment",
            &json!({"template": {"metadata": {"annotations": {}}}}),
            0,
        ),
    ] {
        let manifest = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "annotations": null}, "spec": spec});
        let files = [
            ("-", crate::yaml(&manifest).into_bytes()),
            ("guard.yaml", config.into()),
        ];
        let ran = run_with(
            &files.each_ref().map(|(name, text)| (*name, &text[..])),
            "scan -f - --config guard.yaml",
        )
        .exits(code);
        assert_eq!(
            ran.stdout.contains("restart-at-risk"),
            code == 1 || kind == "Rollout",
            "{kind}"
        );
        assert_eq!(
            ran.stderr.contains("cannot follow the rollouts"),
            ["CloneSet", "Cluster"].contains(&kind),
            "{kind}"
        );
    }
}

#[test]
fn a_workload_with_no_name_is_called_by_its_kind() {
    let nameless = b"apiVersion: apps/v1\nkind: DaemonSet\n";
    run_with(&[("-", nameless)], "scan -f -").fails_with(&["DaemonSet: it has no name"]);
}

#[test]
fn an_odd_object_is_named_and_hides_no_other_result() {
    let odd = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: odd}\nspec: {replicas: many}\n---\n";
    for (dump, code, says) in [
        (
            include_str!("../dumps/on-delete.yaml"),
            1,
            "rollout-stalled",
        ),
        (include_str!("../dumps/no-surge.yaml"), 2, "wait-blind"),
    ] {
        run_with(&[("-", format!("{odd}{dump}").as_bytes())], "scan -f -")
            .exits(code)
            .says(&["Deployment odd", says]);
    }
}

#[test]
fn targets_pick_workloads_out_of_a_dump() {
    let both = format!("-f {ROOT}/tests/dumps/get-all.yaml");
    scan_dump("on-delete", &format!("{both} sts/broker"))
        .exits(1)
        .says(&["1 workload scanned"]);
    scan_dump("on-delete", "deploy/broker").fails_with(&["no Deployment broker was found"]);
}

#[test]
fn manifests_that_share_a_name_are_each_checked() {
    for (api_version, kind) in [("apps/v1", "Deployment"), ("lab.example/v1", "CloneSet")] {
        let with = |annotations: Value| {
            let template =
                json!({"metadata": {"annotations": annotations}, "spec": {"containers": []}});
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": {"template": template}})
                .to_string()
        };
        let (faulty, good) = (with(Value::Null), with(json!({})));
        let files = [
            ("all/dev/web.yaml", faulty.as_bytes()),
            ("all/prod/web.yaml", faulty.as_bytes()),
            ("all/staging/web.yaml", good.as_bytes()),
        ];
        let lines = run_with(&files, "scan -f all -o json")
            .exits(1)
            .json_lines();
        let named: Vec<_> = lines.iter().map(|line| &line["file"]).collect();
        assert_eq!(named, ["all/dev/web.yaml", "all/prod/web.yaml"], "{kind}");
        run_with(&files, "scan -f all")
            .exits(1)
            .says(&["In all/dev/web.yaml: line 1"]);
    }
}

#[test]
fn a_dump_that_is_cut_short_never_passes() {
    let lines: Vec<_> = include_str!("../dumps/reload-reverted.yaml")
        .split_inclusive('\n')
        .collect();
    // A stride that is prime meets every sort of line.
    for length in (0..lines.len()).rev().step_by(7) {
        let ran = run_with(&[("-", lines[..length].concat().as_bytes())], "scan -f -");
        assert!(
            matches!(ran.code, Some(1 | 2)),
            "{length} lines: {}",
            ran.text()
        );
    }

    let mut without_status: Value = serde_saphyr::from_str(&lines.concat()).unwrap();
    for item in without_status["items"].as_array_mut().unwrap() {
        item.as_object_mut().unwrap().remove("status");
    }
    run_with(&[("-", without_status.to_string().as_bytes())], "scan -f -")
        .exits(2)
        .says(&["lacks the status of"]);
}

#[test]
fn an_event_in_a_dump_counts_with_its_repeats_or_is_a_gap() {
    let scan = |finding: String, series: Value| {
        let mut objects = history(&[(("app:1", None), 1)], 7, json!({}));
        let metadata = json!({"annotations": {"rollout-guard.dev/finding": finding}});
        let rest = json!({"apiVersion": "v1", "metadata": metadata, "series": series});
        objects.push(object("Event", "web.1", None, 6, rest));
        run_with(&[("-", json!(objects).to_string().as_bytes())], "scan -f -")
    };
    let mut finding: Value = serde_json::from_str(include_str!("../cases/finding.jsonl")).unwrap();
    let loss = json!({"time": at(6), "old": at(5), "action": "recorded", "workload": {"uid": ""}});
    json_patch::merge(&mut finding, &loss);

    scan(finding.to_string(), Value::Null).ok();
    let repeated = json!({"count": 2, "lastObservedTime": at(8)});
    scan(finding.to_string(), repeated)
        .exits(1)
        .says(&["restart-reverted"]);
    scan("{".to_owned(), Value::Null)
        .exits(2)
        .says(&["the finding in the Event shop/web.1"]);
}
