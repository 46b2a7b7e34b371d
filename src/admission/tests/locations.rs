//! Markers in variables, in fields, and in the maps that `locations` names.

use serde_json::{Value, json};

use crate::admission::cases::{self, ask, enforce, patched, policy, varied};
use crate::policy::{Action, Effect, Mode, Policy, Stage};
use crate::workload::markers::{Change, RESTARTED_AT};

const RELOADER: &str = "reloader-variable-removed";
const HASH: &str = "5d1f0c9b7a3e42d68c10f2b4a9e7d3c5b6a80e14";
const EARLY: &str = "2026-03-02T09:00:00Z";
const LATE: &str = "2026-03-02T11:00:00Z";

fn verdicts(review: &Value, policy: &Policy) -> Vec<(Change, Effect)> {
    let findings = ask(review, policy, Stage::Validate, Mode::Enforce).findings;
    findings
        .iter()
        .map(|finding| (finding.change, finding.effect))
        .collect()
}

fn with_containers(old: Value, new: Value) -> Value {
    let object = |containers| json!({"spec": {"template": {"spec": {"containers": containers}}}});
    varied(
        "kruise-variable-removed",
        json!({"oldObject": object(old), "object": object(new)}),
    )
}

#[test]
fn a_variable_is_lost_when_no_container_keeps_or_renews_it() {
    let set = |name: &str, value: &str| json!({"name": name, "env": [{"name": "RESTARTED_AT", "value": value}]});
    let bare = |name: &str| json!({"name": name});
    let blank = json!({"name": "a", "env": [{"name": "RESTARTED_AT"}]});
    let indirect = json!({"name": "a", "env": [{"name": "RESTARTED_AT", "valueFrom": {"fieldRef": {"fieldPath": "x"}}}]});
    let cancelled = |change| vec![(change, Effect::RestartCancelled)];
    let superseded = || vec![(Change::Removed, Effect::Superseded)];
    for (case, old, new, expected) in [
        (
            "removed",
            json!([set("a", LATE)]),
            json!([bare("a")]),
            cancelled(Change::Removed),
        ),
        (
            "blanked",
            json!([set("a", LATE)]),
            json!([blank]),
            cancelled(Change::Blanked),
        ),
        (
            "rewound",
            json!([set("a", LATE)]),
            json!([set("a", EARLY)]),
            cancelled(Change::Rewound),
        ),
        (
            "renewed",
            json!([set("a", EARLY)]),
            json!([set("a", LATE)]),
            vec![],
        ),
        (
            "kept by one of two",
            json!([set("a", LATE), set("b", LATE)]),
            json!([bare("a"), set("b", LATE)]),
            vec![],
        ),
        (
            "its container is renamed",
            json!([set("a", LATE)]),
            json!([bare("b")]),
            superseded(),
        ),
        (
            "its container is gone",
            json!([bare("a"), set("b", LATE)]),
            json!([bare("a")]),
            superseded(),
        ),
        (
            "it now has valueFrom",
            json!([set("a", LATE)]),
            json!([indirect]),
            superseded(),
        ),
        (
            "it had valueFrom",
            json!([indirect]),
            json!([bare("a")]),
            vec![],
        ),
    ] {
        assert_eq!(
            verdicts(&with_containers(old, new), &Policy::default()),
            expected,
            "{case}"
        );
    }
}

#[test]
fn odd_containers_hide_no_loss_and_too_many_are_unreadable() {
    let odd = [json!(null), json!("a"), json!([1]), json!({"name": 1})];
    let ask_beside = |neighbours: &[Value]| {
        let containers = |env| json!([neighbours, &[json!({"name": "a", "env": env})]].concat());
        let marker = json!([{"name": "RESTARTED_AT", "value": LATE}]);
        enforce(&with_containers(containers(marker), containers(json!([]))))
    };
    let denial = ask_beside(&odd).response["status"]["message"].to_string();
    assert!(denial.contains("/containers/4/env/0"), "{denial}");

    assert_eq!(ask_beside(&vec![json!({}); 1999]).findings.len(), 1);
    assert!(ask_beside(&vec![json!({}); 2000]).unreadable);
    assert!(ask_beside(&vec![json!(null); 2000]).unreadable);
}

#[test]
fn too_many_containers_with_no_marker_hide_no_loss() {
    let old = json!([{"name": "a", "env": [{"name": "RESTARTED_AT", "value": LATE}]}]);
    let answer = enforce(&with_containers(old, vec![json!({}); 2001].into()));
    assert!(!answer.unreadable);
    assert_eq!(answer.findings[0].effect, Effect::Superseded);
}

#[test]
fn a_hash_of_a_secret_is_in_nothing_but_the_patch() {
    let mut rewound = cases::load("reloader-reloads-again");
    for (object, value) in [("oldObject", "1700000001"), ("object", "1700000000")] {
        let env = json!([{"name": "STAKATER_DB_SECRET", "value": value}]);
        rewound["request"][object]["spec"]["template"]["spec"]["containers"][0]["env"] = env;
    }
    assert_eq!(
        verdicts(&rewound, &Policy::default()),
        [],
        "a hash is no time"
    );

    assert!(cases::text(RELOADER).contains(HASH));
    for stage in [Stage::Mutate, Stage::Validate] {
        for mode in [Mode::Audit, Mode::Warn, Mode::Enforce, Mode::Repair] {
            let answer = ask(&cases::load(RELOADER), &Policy::default(), stage, mode);
            let notes: String = answer
                .findings
                .iter()
                .map(|finding| finding.note())
                .collect();
            let everything = format!("{} {:?} {notes}", answer.response, answer.findings);
            assert!(!everything.contains(&HASH[..8]), "{everything}");
        }
    }
}

#[test]
fn reloader_may_take_back_its_own_variable() {
    let review = varied(RELOADER, json!({"options": {"fieldManager": "Reloader"}}));
    assert_eq!(enforce(&review).findings[0].action, Action::Withdrawn);
}

#[test]
fn restart_at_is_lost_only_while_its_restart_is_pending() {
    let (tomorrow, next_week) = ("2027-01-02T00:00:00Z", "2027-01-08T00:00:00Z");
    for (case, old, finished, new, change) in [
        ("removed", LATE, Some(EARLY), None, Some(Change::Removed)),
        ("removed when it is over", LATE, Some(LATE), None, None),
        (
            "over, in another zone",
            "2026-03-02T12:00:00+01:00",
            Some(LATE),
            None,
            None,
        ),
        (
            "back to the last restart",
            LATE,
            Some(EARLY),
            Some(EARLY),
            Some(Change::Rewound),
        ),
        ("moved on", EARLY, None, Some(LATE), None),
        (
            "a scheduled one is removed",
            next_week,
            None,
            None,
            Some(Change::Removed),
        ),
        (
            "a scheduled one is brought forward",
            next_week,
            Some(EARLY),
            Some(tomorrow),
            None,
        ),
        (
            "a scheduled one is brought forward to now",
            next_week,
            Some(EARLY),
            Some(LATE),
            None,
        ),
        (
            "a scheduled one goes back to the last restart",
            next_week,
            Some(EARLY),
            Some(EARLY),
            Some(Change::Rewound),
        ),
    ] {
        let old = json!({"spec": {"restartAt": old}, "status": {"restartedAt": finished}});
        let review = varied(
            "restart-at-removed",
            json!({"oldObject": old, "object": {"spec": {"restartAt": new}}}),
        );
        let expected = Vec::from_iter(change.map(|change| (change, Effect::RestartCancelled)));
        assert_eq!(verdicts(&review, &Policy::default()), expected, "{case}");
    }

    let release = json!({"object": {"spec": {"template": {"spec": {"hostNetwork": true}}}}});
    let superseded = [(Change::Removed, Effect::Superseded)];
    assert_eq!(
        verdicts(&varied("restart-at-removed", release), &Policy::default()),
        superseded
    );
    let another_kind = json!({"kind": {"group": "rollouts.kruise.io"}});
    assert_eq!(
        verdicts(
            &varied("restart-at-removed", another_kind),
            &Policy::default()
        ),
        []
    );
}

#[test]
fn the_configuration_adds_markers_and_takes_them_out() {
    let renamed = cases::text("kruise-variable-removed").replace("RESTARTED_AT", "RESTART_NONCE");
    let nonce: Value = serde_json::from_str(&renamed).unwrap();
    for (config, review, findings) in [
        ("{}", nonce.clone(), 0),
        ("markers: [{env: RESTART_*}]", nonce.clone(), 1),
        ("markers: [RESTART_NONCE]", nonce.clone(), 0),
        (
            "{markers: [{env: RESTART_*}], ignoreMarkers: [{env: '*NONCE'}]}",
            nonce,
            0,
        ),
        (
            "ignoreMarkers: [{env: STAKATER_*}]",
            cases::load(RELOADER),
            0,
        ),
        (
            "ignoreMarkers: [{env: STAKATER_OTHER_*}]",
            cases::load(RELOADER),
            1,
        ),
        (
            "ignoreMarkers: [{field: spec.restartAt}]",
            cases::load("restart-at-removed"),
            0,
        ),
        (
            "ignoreMarkers: [kubectl.kubernetes.io/*]",
            cases::load("annotations-null"),
            0,
        ),
    ] {
        assert_eq!(
            verdicts(&review, &policy(config)).len(),
            findings,
            "{config}"
        );
    }
}

#[test]
fn a_kind_in_locations_is_guarded_in_its_own_map() {
    let marker = json!({"annotations": {RESTARTED_AT: LATE}});
    for (path, old) in [
        ("metadata.annotations", json!({"metadata": marker})),
        (
            "spec.podMetadata.annotations",
            json!({"spec": {"podMetadata": marker}}),
        ),
    ] {
        let policy = policy(&format!(
            "locations: [{{group: db.example, kind: Cluster, annotations: {path}}}]"
        ));
        let mut review = varied(
            "custom-resource",
            json!({"kind": {"group": "db.example", "kind": "Cluster"}, "options": null}),
        );
        review["request"]["userInfo"]["username"] = json!("system:serviceaccount:ci:pipeline");
        for object in ["oldObject", "object"] {
            review["request"][object]["spec"] = json!({"instances": 3});
        }
        json_patch::merge(&mut review["request"]["oldObject"], &old);

        assert_eq!(verdicts(&review, &Policy::default()), [], "{path}");
        assert_eq!(
            verdicts(&review, &policy),
            [(Change::Removed, Effect::RestartCancelled)],
            "{path}"
        );
        let repair = ask(&review, &policy, Stage::Mutate, Mode::Repair);
        assert_eq!(json!(repair.findings[0].location), "annotation");
        let repaired = patched(&review, &repair.response);
        for part in ["/spec", "/metadata/annotations"] {
            assert_eq!(
                repaired["request"]["object"].pointer(part),
                review["request"]["oldObject"].pointer(part)
            );
        }

        review["request"]["object"]["spec"]["instances"] = json!(5);
        assert_eq!(
            verdicts(&review, &policy),
            [(Change::Removed, Effect::Superseded)],
            "{path}"
        );
    }
}
