//! Folders as teams keep them in Git: several environments, data files, and charts that are not rendered.

use serde_json::{Value, json};

use crate::harness::{RESTARTED_AT, ROOT, Ran};
use crate::run_with;

fn web(image: &str, marker: Option<&str>) -> Vec<u8> {
    let annotations = marker.map_or(json!({}), |marker| json!({RESTARTED_AT: marker}));
    let template = json!({"metadata": {"annotations": annotations}, "spec": {"containers": [{"name": "app", "image": image}]}});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": template}});
    deployment.to_string().into_bytes()
}

fn files_with_findings(ran: &Ran) -> Vec<Value> {
    ran.json_lines()
        .iter()
        .map(|it| it["file"].clone())
        .collect()
}

#[test]
fn an_ordinary_repository_passes_and_names_what_was_not_checked() {
    let gitops = format!("{ROOT}/tests/dumps/gitops");
    for command in [
        format!("scan -f {gitops}"),
        format!("diff {gitops} {gitops}"),
    ] {
        let ran = run_with(&[], &command).ok().says(&[
            "prod/dashboard.json",
            "HelmRelease",
            "`helm template`",
        ]);
        assert_eq!(
            ran.stderr.matches("not checked").count(),
            2,
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn each_environment_is_compared_with_itself() {
    let marker = Some("2026-03-02T09:00:00Z");
    let (prod, staging) = (web("app:1", marker), web("app:2", marker));
    let (stripped, new_one) = (web("app:1", None), web("app:2", None));
    for new_path in [
        "new/prod/web.yaml",
        "new/prod/renamed.yaml",
        "new/moved/web.yaml",
    ] {
        let files: [(&str, &[u8]); 4] = [
            ("old/prod/web.yaml", &prod),
            ("old/staging/web.yaml", &staging),
            (new_path, &stripped),
            ("new/staging/web.yaml", &staging),
        ];
        let ran = run_with(&files, "diff old new -o json").exits(1);
        assert_eq!(files_with_findings(&ran), [new_path]);
    }

    let added: [(&str, &[u8]); 3] = [
        ("old/staging/web.yaml", &staging),
        ("new/staging/web.yaml", &staging),
        ("new/test/web.yaml", &new_one),
    ];
    run_with(&added, "diff old new")
        .ok()
        .says(&["has no old version"]);

    let unclear: [(&str, &[u8]); 3] = [
        ("old/prod/web.yaml", &prod),
        ("old/staging/web.yaml", &staging),
        ("new/web.yaml", &stripped),
    ];
    run_with(&unclear, "diff old new").exits(2).says(&[
        "new/web.yaml: line 1",
        "old/prod/web.yaml, old/staging/web.yaml",
    ]);
}

#[test]
fn only_workloads_with_a_name_can_conflict() {
    let settings = |value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": {"a": value}});
    let unnamed = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"generateName": "trial-"}});
    let others = json!([settings("1"), settings("2"), unnamed]).to_string();
    let files = [
        ("all/others.json", others.as_bytes()),
        ("all/web.json", &web("app:1", None)),
    ];
    for command in ["diff all all", "scan -f all"] {
        run_with(&files, command).ok();
    }
}

#[test]
fn a_data_file_is_passed_over_and_a_broken_manifest_is_a_gap() {
    for (content, is_data) in [
        ("apiVersion: 1\ndatasources: []\n", true),
        ("- op: add\n  path: /spec\n", true),
        (
            "extraObjects:\n  - apiVersion: v1\n    kind: Secret\n",
            true,
        ),
        (r#"{"panels": [{"kind": "graph", "spec": {}}]}"#, true),
        ("name: {{ .name }\n", true),
        (
            "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: [\n",
            false,
        ),
        ("apiversion: apps/v1\nKind: Deployment\n", false),
        ("kind: Deployment\nmetadata: {name: db}\n", false),
        ("apiVersion: apps/v1\nkind: Deploymnet\n", false),
        (r#"{"apiVersion": "apps/v1", "kind": "Deployment", "#, false),
    ] {
        let files = [
            ("all/odd.yaml", content.as_bytes()),
            ("all/web.json", &web("app:1", None)),
        ];
        let code = if is_data { 0 } else { 2 };
        run_with(&files, "scan -f all")
            .exits(code)
            .says(&["all/odd.yaml"]);
        run_with(&files, "scan -f all/odd.yaml -f all/web.json")
            .exits(2)
            .says(&["all/odd.yaml"]);
    }
}
