//! Seeded properties over markers in variables and fields, among containers of every shape.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::admission::cases::{self, ask, patched, policy};
use crate::policy::{Effect, Mode, Stage};

const MARKERS: [&str; 3] = ["RESTARTED_AT", "STAKATER_A_SECRET", "STAKATER_B_SECRET"];
const TIMES: [&str; 2] = ["2026-03-02T09:00:00Z", "2026-03-02T11:00:00Z"];

fn variable() -> impl Strategy<Value = Value> {
    let rest = select(vec![
        json!({"value": TIMES[0]}),
        json!({"value": TIMES[1]}),
        json!({"value": "a hash"}),
        json!({}),
        json!({"valueFrom": {"secretKeyRef": {"name": "db"}}}),
        json!({"value": 7}),
    ]);
    let named =
        (select([&MARKERS[..], &["LOG_LEVEL"]].concat()), rest).prop_map(|(name, mut variable)| {
            variable["name"] = json!(name);
            variable
        });
    prop_oneof![20 => named, 1 => select(vec![json!(null), json!("text"), json!(["RESTARTED_AT", "x"])])]
}

fn containers() -> impl Strategy<Value = Value> {
    let env = prop_oneof![8 => vec(variable(), 0..4).prop_map(Value::from), 1 => select(vec![json!(null), json!({})])];
    let container = (select(&["app", "app", "proxy"][..]), env)
        .prop_map(|(name, env)| json!({"name": name, "env": env}));
    prop_oneof![12 => vec(container, 0..3).prop_map(Value::from), 1 => select(vec![json!(null), json!("text")])]
}

fn spec() -> impl Strategy<Value = Value> {
    let restart_at = select(vec![
        json!(null),
        json!(""),
        json!(TIMES[0]),
        json!(TIMES[1]),
        json!(["x"]),
    ]);
    (containers(), containers(), restart_at).prop_map(|(containers, init_containers, restart_at)| {
        json!({"restartAt": restart_at, "template": {"spec": {"containers": containers, "initContainers": init_containers}}})
    })
}

fn review(old_spec: &Value, new_spec: &Value) -> Value {
    let mut review = cases::load("restart-at-removed");
    review["request"]["oldObject"]["spec"] = old_spec.clone();
    review["request"]["object"]["spec"] = new_spec.clone();
    review
}

fn is_named(variable: &Value, names: &[&str]) -> bool {
    names.iter().any(|name| variable["name"] == *name)
}

fn without(spec: &Value, is_left_out: impl Fn(&Value) -> bool) -> Value {
    let mut spec = spec.clone();
    for list in ["containers", "initContainers"] {
        for container in spec["template"]["spec"][list]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            if let Some(env) = container["env"].as_array_mut() {
                env.retain(|variable| !is_left_out(variable));
            }
        }
    }
    spec
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_repair_always_applies_and_leaves_nothing_to_repair(old in spec(), new in spec()) {
        let (review, strict) = (review(&old, &new), policy("tolerate: []"));
        let repair = ask(&review, &strict, Stage::Mutate, Mode::Repair);
        prop_assert!(!repair.unreadable);
        let repaired = patched(&review, &repair.response);
        let left = ask(&repaired, &strict, Stage::Validate, Mode::Enforce).findings;
        prop_assert!(left.iter().all(|left| repair.findings.iter().all(|repaired| repaired.key != left.key)), "{left:?}");
        prop_assert!(ask(&repaired, &strict, Stage::Mutate, Mode::Repair).response["patch"].is_null());
    }

    #[test]
    fn a_repair_of_a_revert_gives_the_template_as_it_was(old in spec(), names in proptest::sample::subsequence(&MARKERS[..], 1..3)) {
        // Taking out a variable with no plain value is a change of the template, and no revert.
        let old = without(&old, |variable| is_named(variable, &names) && !variable["value"].is_string());
        let review = review(&old, &without(&old, |variable| is_named(variable, &names)));
        let repair = ask(&review, &policy("{}"), Stage::Mutate, Mode::Repair);
        prop_assert_eq!(&patched(&review, &repair.response)["request"]["object"]["spec"], &old);
    }

    #[test]
    fn a_revert_is_no_release_whatever_changes_outside_the_template(old in spec(), names in proptest::sample::subsequence(&MARKERS[..], 1..3)) {
        let old = without(&old, |variable| is_named(variable, &names) && !variable["value"].is_string());
        let new = without(&old, |variable| is_named(variable, &names));
        for (group, replicas) in [("apps", None), ("apps", Some(5)), ("argoproj.io", None), ("argoproj.io", Some(5))] {
            let mut review = review(&old, &new);
            review["request"]["kind"]["group"] = json!(group);
            if let Some(replicas) = replicas {
                review["request"]["object"]["spec"]["replicas"] = json!(replicas);
            }
            let findings = cases::enforce(&review).findings;
            prop_assert_eq!(findings.is_empty(), old == new);
            prop_assert!(findings.iter().all(|finding| finding.effect != Effect::Superseded), "{group} {replicas:?}");
        }
    }

    #[test]
    fn a_revert_that_changes_another_variable_too_is_a_release(old in spec(), names in proptest::sample::subsequence(&MARKERS[..], 1..3)) {
        let reverted = without(&old, |variable| is_named(variable, &names));
        let new = without(&reverted, |variable| is_named(variable, &["LOG_LEVEL"]));
        if new != reverted {
            let findings = cases::enforce(&review(&old, &new)).findings;
            prop_assert!(findings.iter().all(|finding| finding.effect == Effect::Superseded));
        }
    }

    #[test]
    fn after_the_release_command_the_write_passes(old in spec(), new in spec()) {
        let (mut review, strict) = (review(&old, &new), policy("tolerate: []"));
        let answer = ask(&review, &strict, Stage::Validate, Mode::Enforce);
        let Some(denial) = answer.response["status"]["message"].as_str() else { return Ok(()) };
        let words = shlex::split(denial.lines().last().unwrap()).unwrap();
        let patch: Value = serde_json::from_str(words.last().unwrap()).unwrap();
        let stored = &mut review["request"]["oldObject"];
        if words.contains(&"--type=json".to_owned()) {
            json_patch::patch(stored, &serde_json::from_value::<json_patch::Patch>(patch).unwrap()).unwrap();
        } else {
            json_patch::merge(stored, &patch);
        }
        prop_assert_eq!(&ask(&review, &strict, Stage::Validate, Mode::Enforce).response["allowed"], true);
    }
}
