//! How the marker table and the values about markers reach the configuration file and the filter.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{ROOT, Ran, assert_contains, helm_template, run};

fn render_with(values: &Value, template: &str) -> Ran {
    let values = shlex::try_quote(&values.to_string()).unwrap().into_owned();
    helm_template(&format!(
        "--set-json {values} --show-only templates/{template}"
    ))
}

fn configuration(values: &Value) -> Value {
    let rendered = render_with(values, "config.yaml").ok().stdout;
    let config_map: Value = serde_saphyr::from_str(&rendered).unwrap();
    serde_saphyr::from_str(config_map["data"]["config.yaml"].as_str().unwrap()).unwrap()
}

#[test]
#[ignore = "needs helm"]
fn the_configuration_has_the_values_of_the_same_names() {
    let mut expected = json!({
        "mode": "audit", "tolerate": ["superseded"], "markers": [], "exempt": [],
        "ignoreMarkers": [], "locations": [], "allowOptOut": true,
    });
    assert_eq!(configuration(&json!({})), expected);

    let values = json!({
        "markers": ["example.com/bounced", {"env": "*_NONCE"}],
        "ignoreMarkers": ["cattle.io/*", {"env": "*"}, {"field": "spec.restartAt"}],
        "locations": [{"group": "apps", "kind": "StatefulSet", "annotations": "metadata.annotations"}],
        "allowOptOut": false,
    });
    json_patch::merge(&mut expected, &values);
    assert_eq!(configuration(&values), expected);
}

#[test]
#[ignore = "needs helm"]
fn the_filter_drops_a_marker_only_when_all_of_it_is_ignored() {
    for (ignored, marker, is_dropped) in [
        (json!("cattle.io/timestamp"), "cattle.io/timestamp", true),
        (json!("secrets.*"), "doppler", true),
        (
            json!("secrets.doppler.com/secretsupdate.db"),
            "doppler",
            false,
        ),
        (json!({"env": "STAKATER_*"}), "STAKATER_", true),
        (json!({"env": "STAKATER_*_SECRET"}), "STAKATER_", false),
        (json!("RESTARTED_AT"), "RESTARTED_AT", false),
        (json!({"field": "spec.restartAt"}), "restartAt", true),
    ] {
        let webhooks = render_with(&json!({"ignoreMarkers": [ignored]}), "webhooks.yaml").ok();
        assert_eq!(!webhooks.stdout.contains(marker), is_dropped, "{ignored}");
    }
}

#[test]
#[ignore = "needs helm"]
fn a_kind_in_locations_must_be_among_the_resources() {
    let render = |kind: &str, resource: &str| {
        let location =
            json!({"group": "lab.example", "kind": kind, "annotations": "metadata.annotations"});
        let values = json!({"locations": [location], "resources": [resource]});
        render_with(&values, "webhooks.yaml")
    };
    render("Prometheus", "prometheuses.lab.example").ok();
    render("BackupPolicy", "backup-policies.lab.example").ok();
    for other in ["alertmanagers.lab.example", "prometheuses.other.example"] {
        render("Prometheus", other)
            .exits(1)
            .says(&["to resources, probably prometheuses.lab.example"]);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_new_row_of_the_table_reaches_the_filter() {
    let copy = tempfile::tempdir().unwrap();
    let rows = "\
        - {location: template-annotation, key: new.example/annotation}\n\
        - {location: env, key: NEW_VARIABLE}\n\
        - {location: field, key: spec.newField, group: new.example, kind: Thing, doneWhenEquals: status.newField}\n";
    let script = format!(
        "cp -r {ROOT}/deploy/chart . && cat >>chart/markers.yaml && helm template guard chart"
    );

    let mut bash = Command::new("bash");
    let rendered = run(bash.current_dir(&copy).args(["-c", &script]), rows).ok();

    assert_contains(
        &rendered.stdout,
        &[
            "'new.example/annotation'",
            "'NEW_VARIABLE'",
            "oldObject.?spec.?newField != oldObject.?status.?newField",
        ],
    );
}
