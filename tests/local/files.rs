//! Files as users save them. Every command reads through the same code, so `check` stands for all.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{Process, Ran, case, rollout_guard, run, until};
use crate::{run_with, yaml};

/// A YAML text, and the same as editors and shells leave it.
pub fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let mut saved = encodings(text);
    saved.push(format!("# A comment\n---\n---\n# Source: empty.yaml\n---\n{text}\n---\n").into());
    saved
}

fn encodings(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    vec![
        text.into(),
        text.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        windows.into(),
    ]
}

#[test]
fn every_form_gives_the_same_findings() {
    let reviews = ["annotations-null", "first-restart", "deadline-blanked"].map(case);
    let joined = |write: fn(&Value) -> String, between: &str| {
        reviews.each_ref().map(write).join(between) + "\n"
    };
    let list = json!({"apiVersion": "v1", "items": reviews, "kind": "List"});
    let json_forms = [
        joined(Value::to_string, "\n\n"),
        joined(|it| format!("{it:#}"), "\n"),
        json!(reviews).to_string(),
        list.to_string(),
    ];
    let yaml_forms = [
        joined(yaml, "---\n"),
        joined(Value::to_string, "\n---\n"),
        yaml(&list),
        yaml(&json!(reviews)),
    ];

    for file in json_forms
        .iter()
        .flat_map(|text| encodings(text))
        .chain(yaml_forms.iter().flat_map(|text| as_saved(text)))
    {
        let findings = run_with(&[("-", &file)], "check -o json -")
            .exits(1)
            .json_lines();
        let seen: Vec<_> = findings
            .iter()
            .map(|it| json!([it["key"], it["old"], it["new"], it["offender"]["evidence"]]))
            .collect();
        let marker = json!([
            "kubectl.kubernetes.io/restartedAt",
            "2026-12-25T11:44:28Z",
            null,
            "declared"
        ]);
        assert_eq!(
            seen,
            [
                marker,
                json!([
                    "scale-down-deadline",
                    "2026-03-02T11:40:00Z",
                    "",
                    "managed-fields"
                ])
            ]
        );
    }
}

#[test]
fn a_bad_file_gets_one_line_that_names_it() {
    let deep = "[".repeat(100_000);
    let aliases = (1..12).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        text + &format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))
    });
    let cut_off = &case("first-restart").to_string()[..999];
    for content in [
        "",
        "# nothing\n",
        "just words",
        "a: [1\n",
        "{\"a\": 1}",
        "apiVersion: apps/v1\nkind: Deploymnet\n",
        "\0\0\0",
        "\x1b[2J: 1",
        cut_off,
        &deep,
        &aliases,
    ] {
        for command in [
            "check bad.yaml",
            "scan -f bad.yaml",
            "wait -f bad.yaml",
            "diff bad.yaml bad.yaml",
        ] {
            let ran = run_with(&[("bad.yaml", content.as_bytes())], command);
            assert!(!ran.stderr.contains('\x1b'));
            ran.fails_with(&["bad.yaml"]);
        }
    }
    run_with(&[("latin1.yaml", b"kind: caf\xe9\n")], "check latin1.yaml")
        .fails_with(&["latin1.yaml"]);
    run_with(&[], "check missing.json").fails_with(&["missing.json", "No such file"]);
}

const LIVE: &str = include_str!("../dumps/live.yaml");
const RENDERED: &str = include_str!("../dumps/rendered.yaml");

/// Compares the stored Deployment shop/web with a file whose version of it has lost the restart marker.
#[track_caller]
fn finds_the_lost_marker(file: &str) -> Ran {
    let files = [("live.yaml", LIVE.as_bytes()), ("-", file.as_bytes())];
    run_with(&files, "diff live.yaml -")
        .exits(1)
        .says(&["Deployment shop/web", "1 object compared"])
}

/// That Deployment as JSON, with no marker.
fn reverted() -> Value {
    let mut web: Value = serde_saphyr::from_str(LIVE).unwrap();
    web["spec"]["template"]["metadata"]["annotations"] = Value::Null;
    web
}

#[test]
fn a_commit_that_looks_like_a_huge_number_keeps_its_spelling() {
    let dump = include_bytes!("../dumps/commit-label.yaml");
    run_with(&[("-", dump)], "scan -f -").ok();

    let labelled = |text: &str, commit: &str| {
        text.replace(
            "      labels:\n",
            &format!("      labels:\n        commit: {commit}\n"),
        )
    };
    let live = labelled(LIVE, "12e4567");
    for (commit, code) in [("'12e4567'", 1), ("13e4567", 0)] {
        let new = labelled(LIVE, commit).replace("kubectl.kubernetes.io/restartedAt", "#");
        let files = [("old", live.as_bytes()), ("new", new.as_bytes())];
        run_with(&files, "diff old new").exits(code);
    }
}

#[test]
fn the_last_of_two_equal_keys_counts() {
    let chart = include_bytes!("../dumps/duplicate-key.yaml");
    run_with(&[("a.yaml", chart)], "scan -f a.yaml").ok();
    run_with(&[("a.yaml", chart)], "diff a.yaml a.yaml").ok();

    finds_the_lost_marker(&RENDERED.replace(
        "      annotations:\n",
        "      annotations: {team: shop}\n      annotations:\n",
    ));
    for key in ["annotations", "metadata", "spec"] {
        let twice = format!(r#""{key}":{{"name":"other"}},"{key}":"#);
        let json = reverted().to_string();
        finds_the_lost_marker(&json.replace(&format!(r#""{key}":"#), &twice));
    }
}

#[test]
fn a_typed_list_gives_its_items_their_kind() {
    let mut item = reverted();
    item.as_object_mut()
        .unwrap()
        .retain(|key, _| key != "kind" && key != "apiVersion");
    let as_served = format!(
        r#"{{"kind":"DeploymentList","apiVersion":"apps/v1","metadata":{{}},"items":[{item}]}}"#
    );
    let sorted: Value = serde_json::from_str(&as_served).unwrap();
    for list in [
        as_served,
        sorted.to_string(),
        yaml(&sorted),
        json!([sorted]).to_string(),
    ] {
        assert_eq!(finds_the_lost_marker(&list).stderr, "");
    }
}

#[test]
fn a_custom_resource_with_items_is_no_list() {
    for kind in ["Menu", "AllowList"] {
        let menu = json!({"apiVersion": "lab.example/v1", "items": ["tea", {"price": 2}], "kind": kind, "metadata": {"name": "menu"}});
        for file in [yaml(&menu), json!({"items": [menu]}).to_string()] {
            run_with(&[("a", file.as_bytes())], "diff a a")
                .ok()
                .says(&["1 object compared"]);
        }
    }
}

#[test]
fn one_odd_object_hides_no_other() {
    for odd in [
        "apiVersion: apps/v1\nkind: Deploymnet\n",
        "replicaCount: 1\n",
        "a: [1\n",
        "a: *nowhere\n",
        "{\"kind\": \"Depl\n",
        "walk.go:75: found symbolic link in path: /chart\n",
    ] {
        finds_the_lost_marker(&format!("{odd}{RENDERED}")).says(&["standard input: line "]);
        let harmless = format!("{odd}---\n{LIVE}");
        let files = [("live.yaml", LIVE.as_bytes()), ("-", harmless.as_bytes())];
        run_with(&files, "diff live.yaml -")
            .fails_with(&["standard input: line ", "1 object compared"]);
    }
}

#[test]
fn what_helm_prints_around_the_manifests_is_skipped() {
    let pulled = "Pulled: registry.example/shop:1\nDigest: sha256:0123\n";
    let status = "NAME: shop\nLAST DEPLOYED: Fri Dec 25 21:53:10 2026\nHOOKS:\nMANIFEST:\n";
    let notes = "NOTES:\n1. Run this: kubectl get pods\n---\n\tThanks: [\n";
    for output in [
        format!("{pulled}{RENDERED}"),
        format!("{pulled}{status}{RENDERED}{notes}"),
        format!("{status}{notes}{RENDERED}"),
    ] {
        assert_eq!(finds_the_lost_marker(&output).stderr, "");
    }
}

#[test]
fn what_is_no_manifest_in_a_folder_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &str| {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    };
    let link = |name: &str, target: &str| {
        std::os::unix::fs::symlink(target, dir.path().join(name)).unwrap();
    };
    let diff = || run(rollout_guard("diff live.yaml new").current_dir(&dir), "");
    write("live.yaml", LIVE);
    write("new/web.yaml", LIVE);
    write("new/kustomization.yaml", "resources: [web.yaml]\n");
    link("new/README.md", "nowhere");
    link("new/.#web.yaml", "an-editors-lock");
    link("new/again", ".");
    diff().ok().says(&["kustomization.yaml: skipped"]);

    write("new/chart/Chart.yaml", "apiVersion: v2\nname: shop\n");
    write("new/chart/templates/web.yaml", "{{- if .Values.web }}\n");
    write("new/package.json", r#"{"name": "shop"}"#);
    write("new/values.yaml", "replicas: 1\n");
    link("new/deploy", "nowhere");
    link("new/broken.yaml", "nowhere");
    let named = [
        "broken.yaml",
        "new/chart: it is a Helm chart",
        "hold no manifest: new/README.md, new/deploy, new/package.json, new/values.yaml",
        "1 object compared",
    ];
    diff().exits(2).says(&named).says(&["2 objects or files"]);
    write("new/web.yaml", RENDERED);
    diff().exits(1).says(&named);
}

#[test]
fn check_prints_a_finding_while_its_input_is_still_open() {
    let review = case("annotations-null");
    for text in [
        format!("{review}\n"),
        format!("{review:#}\n"),
        format!("{}---\n", yaml(&review)),
    ] {
        let mut check = Process::start(rollout_guard("check -o json -").stdin(Stdio::piped()));
        let mut input = check.child.stdin.take().unwrap();
        for sent in 1..=2 {
            input.write_all(text.as_bytes()).unwrap();
            until("a finding", || check.json_lines().len() == sent);
        }
        drop(input);
        check.finish().exits(1);
    }
}

#[test]
fn an_error_never_repeats_a_secrets_hash() {
    let hash = "5f2b1c0de94a7733";
    let variable = json!({"name": "STAKATER_DB_SECRET", "value": hash});
    let mut web = reverted();
    web["spec"]["template"]["spec"]["containers"][0]["env"] = json!([variable]);
    let mut encoded_twice = case("annotations-null");
    encoded_twice["request"]["object"] = web.to_string().into();
    for file in [
        encoded_twice.to_string(),
        json!({"kind": "AdmissionReview", "request": web.to_string()}).to_string(),
        json!({"kind": "Deployment", "metadata": variable.to_string()}).to_string(),
        json!({"items": web.to_string()}).to_string(),
        json!(web.to_string()).to_string(),
        format!("STAKATER_DB_SECRET={hash}\n"),
        format!("name: STAKATER_DB_SECRET\nvalue: !!int {hash}\n"),
    ] {
        for command in ["check a", "diff a a"] {
            let ran = run_with(&[("a", file.as_bytes())], command).exits(2);
            assert!(!ran.text().contains(hash), "{}", ran.text());
        }
    }
}

#[test]
fn yaml_is_read_up_to_the_limit_of_its_nesting() {
    let scan = |depth: usize| {
        let notes = format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        let manifest = format!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nnotes: {notes}\n"
        );
        run_with(&[("deep.yaml", manifest.as_bytes())], "scan -f deep.yaml")
    };
    scan(99).ok().says(&["1 workload scanned"]);
    scan(100)
        .exits(2)
        .says(&["line 4", "100 levels of nesting"]);
}
