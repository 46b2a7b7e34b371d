//! `-o junit`, `-o sarif` and `-o github`, and where a result from a file points.

use std::process::Command;

use roxmltree::{Document, Node};
use serde_json::{Value, json};

use crate::harness::{ROOT, Ran, assert_contains, run};
use crate::run_with;

const FILE: &str = "my chart, 100%: a&b.yaml";
/// It tries to close an XML element, start a workflow command, and make a SARIF placeholder and link.
const HOSTILE_NAME: &str = "web</failure>]]>&\"\n::error::%0A{0}[a](b)\u{1b}\u{ffff}";
const TEMPLATE: &str = "shop/templates/deployment.yaml";
const LINE: u64 = 4;

/// A chart's output, with a Deployment in line `LINE`.
fn rendered(annotations: Value) -> String {
    let template = json!({"metadata": {"annotations": annotations}, "spec": {"containers": [{"name": "app"}]}});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": HOSTILE_NAME}, "spec": {"template": template}});
    let deployment = deployment.to_string().replace('\u{ffff}', "\\uffff");
    format!("# A release\n---\n# Source: {TEMPLATE}\n{deployment}\n")
}

fn diff(new: &str, format: &str) -> Ran {
    let old = rendered(json!({"kubectl.kubernetes.io/restartedAt": "2026-03-02T09:00:00Z"}));
    let files = [("old.yaml", old.as_bytes()), (FILE, new.as_bytes())];
    run_with(&files, &format!("diff old.yaml '{FILE}' -o {format}"))
}

fn violation(format: &str) -> String {
    diff(&rendered(Value::Null), format).exits(1).stdout
}

fn all_well(format: &str) -> String {
    let later = json!({"kubectl.kubernetes.io/restartedAt": "2026-03-02T10:00:00Z"});
    diff(&rendered(later), format).ok().stdout
}

/// What each command that reads files prints when its file is missing.
fn failures(format: &str) -> [String; 3] {
    ["check gone", "diff gone gone", "scan -f gone"].map(|command| {
        run_with(&[], &format!("{command} -o {format}"))
            .exits(2)
            .stdout
    })
}

fn element<'a>(xml: &'a Document, name: &str) -> Node<'a, 'a> {
    let found: Vec<_> = xml
        .descendants()
        .filter(|node| node.has_tag_name(name))
        .collect();
    assert_eq!(found.len(), 1, "<{name}> in {}", xml.input_text());
    found[0]
}

fn junit_counts<'a>(xml: &'a Document) -> [&'a str; 3] {
    ["tests", "failures", "errors"].map(|name| element(xml, "testsuite").attribute(name).unwrap())
}

fn sarif_run(log: &str) -> Value {
    serde_json::from_str::<Value>(log).unwrap()["runs"][0].take()
}

fn file_of(sarif_result: &Value) -> &Value {
    &sarif_result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
}

#[test]
fn a_gap_shows_beside_a_problem() {
    let at_risk = rendered(Value::Null);
    let files = [
        ("web.yaml", at_risk.as_bytes()),
        ("db.yaml", b"\nkind: [\n"),
    ];
    let scan = |format: &str| {
        run_with(&files, &format!("scan -f web.yaml -f db.yaml -o {format}"))
            .exits(1)
            .stdout
    };

    let junit = scan("junit");
    let xml = Document::parse(&junit).unwrap();
    assert_eq!(junit_counts(&xml), ["2", "1", "1"]);
    let run = sarif_run(&scan("sarif"));
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(run["results"][1]["ruleId"], "incomplete");
    assert_eq!(file_of(&run["results"][1]), "db.yaml");
    assert_contains(&scan("github"), &["::error file=db.yaml,line="]);

    let no_cluster = sarif_run(&run_with(&[], "scan -o sarif").exits(2).stdout);
    assert_eq!(file_of(&no_cluster["results"][0]), "incomplete");
}

#[test]
fn json_has_the_file_the_line_and_the_template() {
    let line: Value = serde_json::from_str(&violation("json")).unwrap();
    assert_eq!(
        json!([line["file"], line["line"], line["source"]]),
        json!([FILE, LINE, TEMPLATE])
    );
    assert_eq!(line["workload"]["name"], HOSTILE_NAME);
}

#[test]
fn junit_has_a_case_for_each_result() {
    let text = violation("JUnit");
    let xml = Document::parse(&text).unwrap();
    assert_eq!(junit_counts(&xml), ["1", "1", "0"]);
    let case = element(&xml, "testcase");
    assert_eq!(case.attribute("classname"), Some("restart-marker"));
    assert_eq!(case.attribute("file"), Some(FILE));
    assert_eq!(case.attribute("line"), Some(LINE.to_string().as_str()));
    assert_contains(case.attribute("name").unwrap(), &["web</failure>]]>&\"\\n"]);
    assert_contains(
        element(&xml, "failure").text().unwrap(),
        &["Fix: ", TEMPLATE],
    );

    assert_eq!(
        junit_counts(&Document::parse(&all_well("junit")).unwrap()),
        ["1", "0", "0"]
    );
}

#[test]
fn junit_cases_about_one_workload_have_different_names() {
    let review = crate::harness::case_path("annotations-null");
    let text = run_with(&[], &format!("check -o junit {review} {review}"))
        .exits(1)
        .stdout;
    let xml = Document::parse(&text).unwrap();
    let cases = xml
        .descendants()
        .filter(|node| node.has_tag_name("testcase"));
    let names: Vec<_> = cases.map(|case| case.attribute("name").unwrap()).collect();
    assert_eq!(names[1], format!("{} (2)", names[0]));
}

#[test]
fn sarif_points_at_the_line() {
    let run = sarif_run(&violation("sarif"));
    let result = &run["results"][0];
    assert_eq!(
        json!([result["ruleId"], result["level"]]),
        json!(["restart-marker", "error"])
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "my%20chart%2C%20100%25%3A%20a%26b.yaml"}, "region": {"startLine": LINE}})
    );
    assert_contains(
        result["message"]["text"].as_str().unwrap(),
        &["{{0}}[a] (b)", TEMPLATE],
    );

    let run = sarif_run(&all_well("sarif"));
    assert_eq!(run["results"], json!([]));
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
}

#[test]
fn github_gets_one_command_for_each_result() {
    let text = violation("github");
    let commands: Vec<_> = text.lines().filter(|line| line.starts_with("::")).collect();
    assert_eq!(commands.len(), 1, "{text}");
    let (properties, message) = commands[0]["::error ".len()..].split_once("::").unwrap();
    assert_eq!(
        properties,
        format!("file=my chart%2C 100%25%3A a&b.yaml,line={LINE},title=restart-marker")
    );
    assert_contains(message, &["\\n::error::%250A", "%0AFix: ", TEMPLATE]);

    assert!(!all_well("github").contains("::"));
}

#[test]
fn a_command_that_could_not_do_its_job_is_red_in_every_format() {
    for text in failures("junit") {
        let xml = Document::parse(&text).unwrap();
        assert_eq!(junit_counts(&xml), ["1", "0", "1"]);
        assert_contains(element(&xml, "error").text().unwrap(), &["gone"]);
    }
    for log in failures("sarif") {
        let run = sarif_run(&log);
        assert_eq!(run["invocations"][0]["executionSuccessful"], false);
        assert_eq!(run["results"][0]["level"], "error");
        assert_eq!(file_of(&run["results"][0]), "gone");
    }
    for text in failures("github") {
        assert_contains(&text, &["::error file=gone,line=1,title=incomplete::gone"]);
    }
    let no_cluster = run_with(&[], "wait deploy/web -o junit").exits(2).stdout;
    assert_eq!(
        junit_counts(&Document::parse(&no_cluster).unwrap()),
        ["1", "0", "1"]
    );
}

#[test]
fn a_command_offers_only_the_formats_that_suit_it() {
    for command in [
        "events -o junit",
        "doctor -o junit",
        "wait deploy/web -o sarif",
    ] {
        run_with(&[], command).exits(2).says(&["invalid value"]);
    }
}

#[test]
#[ignore = "needs xmllint and check-jsonschema"]
fn the_output_is_valid_by_the_formats_schemas() {
    for (format, validator, arguments) in [
        ("junit", "xmllint", "--schema junit-10.xsd -"),
        (
            "sarif",
            "check-jsonschema",
            "--regex-variant nonunicode --schemafile sarif-2.1.0.json -",
        ),
    ] {
        let [failure, ..] = failures(format);
        for output in [violation(format), all_well(format), failure] {
            let mut command = Command::new(validator);
            run(
                command
                    .args(arguments.split(' '))
                    .current_dir(format!("{ROOT}/tests/schemas")),
                output,
            )
            .ok();
        }
    }
}
