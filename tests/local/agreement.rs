//! Commands that answer the same question give the same answer.

use serde_json::{Value, json};

use crate::harness::{RESTARTED_AT, Ran};
use crate::run_with;

fn manifest(api_version: &str, kind: &str, template: Value) -> Value {
    let mut whole = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}});
    for (pointer, value) in template.as_object().unwrap() {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        whole.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": {"template": whole}})
}

fn scan(object: &Value) -> Ran {
    run_with(&[("-", object.to_string().as_bytes())], "scan -f -")
}

#[test]
fn scan_finds_a_null_at_risk_where_diff_denies_its_next_apply() {
    let annotations = (
        "/metadata/annotations",
        json!({RESTARTED_AT: "2026-03-02T09:00:00Z"}),
    );
    let env = (
        "/spec/containers/0/env",
        json!([{"name": "STAKATER_DB_SECRET", "value": "1"}]),
    );
    for (api_version, kind, (field, marker), code) in [
        ("apps/v1", "Deployment", &annotations, 1),
        ("apps/v1", "Deployment", &env, 1),
        ("argoproj.io/v1alpha1", "Rollout", &annotations, 0),
    ] {
        let rendered = manifest(api_version, kind, json!({*field: null}));
        let mut live = manifest(api_version, kind, json!({*field: marker}));
        live["metadata"]["uid"] = json!("1");
        live["metadata"]["annotations"] =
            json!({"kubectl.kubernetes.io/last-applied-configuration": rendered.to_string()});
        live["status"] = json!({});

        let (old, new) = (live.to_string(), rendered.to_string());
        run_with(
            &[("old", old.as_bytes()), ("new", new.as_bytes())],
            "diff old new",
        )
        .exits(code);
        scan(&rendered).exits(code);
        scan(&live).exits(code);
    }
    scan(&manifest(
        "apps/v1",
        "Deployment",
        json!({"/spec/containers/0/env": []}),
    ))
    .ok();
}

#[test]
fn a_workload_of_another_kind_counts_as_scanned() {
    let clone_set = manifest(
        "apps.kruise.io/v1alpha1",
        "CloneSet",
        json!({"/metadata/annotations": null}),
    );
    scan(&clone_set)
        .exits(1)
        .says(&["restart-at-risk", "1 workload scanned, 1 problem"]);
}
