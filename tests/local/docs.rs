//! The manual agrees with the code, and its links lead somewhere.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::{ROOT, code_blocks};
use crate::run_with;

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// `UPDATE_DOCS=1 cargo test` rewrites the table.
#[test]
fn the_table_of_markers_is_generated_from_the_charts_list() {
    let rows: Vec<Value> = serde_saphyr::from_str(&read("deploy/chart/markers.yaml")).unwrap();
    let mut table = "| Marker | `location` | Written by |\n|---|---|---|\n".to_owned();
    for row in rows {
        let [key, location, writer] =
            ["key", "location", "writtenBy"].map(|field| row[field].as_str().unwrap());
        table += &format!("| `{key}` | `{location}` | {writer} |\n");
    }
    let page = read("docs/rules.md");
    let (before, rest) = page.split_once("<!-- markers -->").unwrap();
    let (_, after) = rest.split_once("<!-- /markers -->").unwrap();
    let generated = format!("{before}<!-- markers -->\n{table}<!-- /markers -->{after}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(Path::new(ROOT).join("docs/rules.md"), &generated).unwrap();
    }
    assert!(
        read("docs/rules.md") == generated,
        "docs/rules.md is stale: run UPDATE_DOCS=1 cargo test"
    );
}

#[test]
fn the_example_configuration_is_valid() {
    let page = read("docs/configuration.md");
    let example = code_blocks(&page, "yaml")[0];
    let check =
        format!("check --config guard.yaml {ROOT}/tests/cases/reloader-variable-removed.json");
    run_with(&[("guard.yaml", example.as_bytes())], &check)
        .ok()
        .says(&["0 denied"]);
}

/// The anchor that a heading gets.
fn anchor(heading: &str) -> String {
    let words = heading
        .trim_start_matches('#')
        .trim()
        .to_lowercase()
        .replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = std::fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages: Vec<PathBuf> = docs
        .chain(["README.md", "CHANGELOG.md"].map(|it| Path::new(ROOT).join(it)))
        .collect();
    let mut broken = Vec::new();
    for page in &pages {
        let text = read(page);
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_heading = || {
                read(&target)
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !target.exists() || !(heading.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_chart_the_manifests_and_the_pages_have_the_crates_version() {
    let version = env!("CARGO_PKG_VERSION");
    for (file, text) in [
        (
            "deploy/chart/Chart.yaml",
            format!("\nversion: {version}\nappVersion: {version}\n"),
        ),
        (
            "deploy/kustomization.yaml",
            format!("newTag: \"{version}\""),
        ),
        ("deploy/install.yaml", format!("rollout-guard:{version}")),
        ("CHANGELOG.md", format!("\n## {version}\n")),
        ("README.md", format!("rollout-guard-{version}.tgz")),
        (
            "docs/start.md",
            format!("rollout-guard-{version}-linux-amd64.tar.gz"),
        ),
        ("docs/upgrading.md", format!("rollout-guard-{version}.tgz")),
        ("docs/monitor.md", format!("rollout-guard-{version}.tgz")),
        (
            "docs/configuration.md",
            format!("rollout-guard-{version}.tgz"),
        ),
        ("docs/install.md", format!("version: {version},")),
    ] {
        assert!(read(file).contains(&text), "{file} lacks {text}");
    }
}
