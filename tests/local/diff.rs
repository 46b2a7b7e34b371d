//! `rollout-guard diff` on files and folders.

use serde_json::{Value, json};

use crate::harness::case;
use crate::{run_with, yaml};

fn versions(name: &str) -> [Value; 2] {
    ["oldObject", "object"].map(|version| case(name)["request"][version].take())
}

#[test]
fn resource_versions_do_not_matter() {
    let [old, new] = versions("stale-write").map(|object| yaml(&object));
    let findings = run_with(
        &[("old.yaml", old.as_bytes()), ("-", new.as_bytes())],
        "diff old.yaml - -o json",
    )
    .exits(1)
    .json_lines();
    assert_eq!(
        [&findings[0]["change"], &findings[0]["action"]],
        ["removed", "denied"]
    );
}

#[test]
fn objects_are_paired_by_identity_whatever_their_files() {
    let [old, mut new] = versions("annotations-null");
    new["metadata"].as_object_mut().unwrap().remove("namespace");
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": old["metadata"]["name"]}});
    let [old, new, other] = [old, new, other].map(|object| yaml(&object));
    let both = format!("{other}---\n{new}");
    let files = [
        ("a/apps.v1.Deployment.default.web.shop", old.as_bytes()),
        ("a/v1.ConfigMap.default.web", b""),
        ("a/README.md", b"No: [manifest"),
        ("a/.git/config", b"[core]"),
        ("b/deep/all.YML", both.as_bytes()),
    ];
    run_with(&files, "diff a b")
        .exits(1)
        .says(&["Deployment default/annotations-null", "1 object compared"]);
    run_with(&files, "diff b a").ok();
}

#[test]
fn two_versions_on_one_side_are_ambiguous() {
    let both = versions("annotations-null")
        .map(|object| yaml(&object))
        .join("---\n");
    run_with(
        &[("both.yaml", both.as_bytes())],
        "diff both.yaml both.yaml",
    )
    .fails_with(&["two versions of Deployment"]);
}

#[test]
fn a_writer_that_only_left_a_trace_is_not_blamed() {
    let [old, new] = versions("removed-with-replicas").map(|object| yaml(&object));
    let new = new.replace("kind: Deployment", "kind: deployment");
    let findings = run_with(
        &[("a", old.as_bytes()), ("b", new.as_bytes())],
        "diff a b -o json",
    )
    .exits(1)
    .json_lines();
    assert_eq!(findings[0]["offender"]["manager"], Value::Null);
}

#[test]
fn an_empty_file_is_a_new_object_on_the_left_and_a_failed_render_on_the_right() {
    let [object, _] = versions("annotations-null").map(|object| yaml(&object));
    let files = [("object.yaml", object.as_bytes()), ("empty.yaml", b"")];
    run_with(&files, "diff empty.yaml object.yaml").ok();
    run_with(&files, "diff object.yaml empty.yaml").fails_with(&["empty.yaml"]);
}

const LIVE: &str = include_str!("../dumps/live.yaml");
const RENDERED: &str = include_str!("../dumps/rendered.yaml");

#[test]
fn a_manifest_is_judged_as_an_apply_would_leave_the_stored_object() {
    let diff = |manifest: &str| {
        let files = [("live.yaml", LIVE.as_bytes()), ("-", manifest.as_bytes())];
        run_with(&files, "diff live.yaml - -o json")
    };
    let findings = diff(RENDERED).exits(1).json_lines();
    assert_eq!(findings[0]["effect"], "extra-rollout");

    let keeps_the_marker = RENDERED.replace("      annotations:\n", "");
    assert_eq!(diff(&keeps_the_marker).ok().stdout, "");

    let findings = diff(&RENDERED.replace("app:1", "app:2")).ok().json_lines();
    assert_eq!(findings[0]["effect"], "superseded");
}

#[test]
fn an_empty_env_in_place_of_the_only_variable_is_no_release() {
    let manifest = |replicas: u32, env: Value| {
        let template = json!({"spec": {"containers": [{"name": "app", "env": env}]}});
        yaml(&json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
            "spec": {"replicas": replicas, "template": template},
        }))
    };
    let old = manifest(
        1,
        json!([{"name": "RESTARTED_AT", "value": "2026-03-02T09:00:00Z"}]),
    );
    for new in [
        manifest(1, json!([])),
        manifest(2, json!([])),
        manifest(1, Value::Null),
    ] {
        let files = [("old.yaml", old.as_bytes()), ("new.yaml", new.as_bytes())];
        let findings = run_with(&files, "diff old.yaml new.yaml -o json")
            .exits(1)
            .json_lines();
        assert_eq!(findings[0]["effect"], "restart-cancelled");
    }
}

#[test]
fn workloads_with_no_partner_are_named() {
    let renamed = RENDERED.replace("name: web", "name: shop-web");
    let files = [("old", LIVE.as_bytes()), ("new", renamed.as_bytes())];
    assert_eq!(
        run_with(&files, "diff old new").ok().stderr,
        "rollout-guard: Deployment shop/shop-web has no old version, so it was not compared\n\
         rollout-guard: Deployment shop/web has no new version, so it was not compared\n"
    );
}
