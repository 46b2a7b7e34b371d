//! Seeded properties over reviews that are generated or damaged.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

use super::plain;
use crate::admission::cases::{self, ANNOTATIONS, ask, enforce, later, patched, policy};
use crate::admission::request::Review;
use crate::policy::{Action, Mode, Policy, Stage};
use crate::workload::deadline::{self, ScaleDownDeadline};
use crate::workload::markers::RESTARTED_AT;

const PLACES: [&str; 2] = ["/metadata/annotations", ANNOTATIONS];

/// Markers in variables and fields have properties of their own.
static CASES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let is_about_annotations = |name: &&String| {
        !["reloader-", "kruise-", "restart-at-"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    cases::names()
        .iter()
        .filter(is_about_annotations)
        .map(|name| cases::load(name))
        .collect()
});

/// Annotations, `null`, or none at all.
fn annotations() -> impl Strategy<Value = Option<Value>> {
    let keys = [
        RESTARTED_AT,
        "keel.sh/update-time",
        "secrets.doppler.com/secretsupdate.a~b/c",
        "note",
    ];
    let key = select([&keys[..], &deadline::KEYS].concat()).prop_map(str::to_owned);
    let times = [
        "2026-03-02T09:14:06Z",
        "2026-03-02T11:40:00+01:00",
        "2099-01-01T00:00:00Z",
        "1700000000",
    ];
    let others = [
        json!(""),
        json!("{\"a\":\"\\é\"}"),
        json!(null),
        json!(1_700_000_001),
    ];
    let value = select([times.map(Value::from), others].concat());
    let map = proptest::collection::vec((key, value), 0..4)
        .prop_map(|pairs| Some(Map::from_iter(pairs).into()));
    prop_oneof![6 => map, 1 => Just(Some(Value::Null)), 1 => Just(None)]
}

/// A recorded review with generated annotations in all four places.
fn generated() -> impl Strategy<Value = Value> {
    (
        any::<Index>(),
        proptest::array::uniform4(annotations()),
        proptest::bool::weighted(0.1),
    )
        .prop_map(|(case, maps, bare)| {
            let mut review = case.get(&CASES).clone();
            let places = ["oldObject", "object"]
                .into_iter()
                .flat_map(|object| PLACES.map(|place| (object, place)));
            for ((object, place), annotations) in places.zip(maps) {
                let metadata = review["request"][object]
                    .pointer_mut(place.trim_end_matches("/annotations"))
                    .unwrap();
                let metadata = metadata.as_object_mut().unwrap();
                metadata.remove("annotations");
                metadata
                    .extend(annotations.map(|annotations| ("annotations".to_owned(), annotations)));
            }
            if bare {
                review["request"]["object"]["spec"]["template"]
                    .as_object_mut()
                    .unwrap()
                    .remove("metadata");
            }
            review
        })
}

/// A generated review in which a random walk has replaced some nodes with junk.
fn damaged() -> impl Strategy<Value = Value> {
    let junk = select(vec![
        json!(null),
        json!([]),
        json!({}),
        json!(""),
        json!(7),
        json!(true),
        json!([{"a": 1.5}]),
    ]);
    let walk = proptest::collection::vec(any::<Index>(), 0..6);
    let damage =
        proptest::collection::vec((select(&["object", "oldObject"][..]), walk, junk), 0..3);
    (generated(), damage).prop_map(|(mut review, damage)| {
        for (object, walk, junk) in damage {
            let node = walk
                .iter()
                .fold(&mut review["request"][object], |node, step| {
                    match node
                        .as_object()
                        .filter(|map| !map.is_empty())
                        .map(|map| map.keys().nth(step.index(map.len())))
                    {
                        Some(Some(key)) => {
                            let key = key.clone();
                            &mut node[key]
                        }
                        _ => node,
                    }
                });
            *node = junk;
        }
        review
    })
}

/// The object with its guarded keys lifted out, and those keys by place.
fn split(object: &Value) -> (Value, [Map<String, Value>; 2]) {
    let mut rest = object.clone();
    let maps = PLACES.map(|place| {
        let parent = rest
            .pointer_mut(place.trim_end_matches("/annotations"))
            .and_then(Value::as_object_mut);
        parent
            .and_then(|parent| parent.remove("annotations")?.as_object().cloned())
            .unwrap_or_default()
    });
    rest["spec"]["template"]
        .as_object_mut()
        .unwrap()
        .retain(|_, value| *value != json!({}));
    (rest, maps)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_repair_restores_exactly_the_lost_keys_and_leaves_nothing_to_repair(review in generated(), strict: bool) {
        let policy = policy(if strict { "tolerate: []" } else { "{}" });
        let repair = ask(&review, &policy, Stage::Mutate, Mode::Repair);
        let repaired = patched(&review, &repair.response);
        let [(_, old), (rest, sent), (rest_after, stored)] =
            [&review["request"]["oldObject"], &review["request"]["object"], &repaired["request"]["object"]].map(split);
        prop_assert_eq!(rest, rest_after);

        let mut touched = Vec::new();
        for ((old, sent), stored) in old.iter().zip(&sent).zip(&stored) {
            let keys: std::collections::BTreeSet<_> = sent.keys().chain(stored.keys()).collect();
            for key in keys.into_iter().filter(|key| sent.get(*key) != stored.get(*key)) {
                let is_deadline = deadline::KEYS.contains(&key.as_str());
                let right = old.get(key).filter(|old| !is_deadline || old.as_str().is_some_and(|it| ScaleDownDeadline::read(it).is_valid()));
                prop_assert_eq!(stored.get(key), right);
                touched.push(key.clone());
            }
        }
        let mut lost: Vec<_> = repair.findings.iter().map(|finding| finding.key.clone()).collect();
        lost.sort();
        touched.sort();
        prop_assert_eq!(touched, lost);
        prop_assert!(repair.findings.iter().all(|finding| finding.action == Action::Repaired));
        prop_assert!(ask(&repaired, &policy, Stage::Mutate, Mode::Repair).response["patch"].is_null());
    }

    #[test]
    fn the_fast_path_agrees_with_a_full_parse(review in damaged()) {
        let answer = enforce(&review);
        prop_assert_eq!(answer.unreadable, plain::is_unreadable(&review["request"]));
        if answer.unreadable {
            prop_assert_eq!(&answer.response["allowed"], true);
        } else {
            let found: Vec<_> = answer.findings.into_iter().map(|it| (it.key, it.change, it.effect)).collect();
            prop_assert_eq!(found, plain::findings(&review["request"]));
        }
        patched(&review, &ask(&review, &policy("tolerate: []"), Stage::Mutate, Mode::Repair).response);
    }

    #[test]
    fn spelling_changes_no_verdict(review in generated()) {
        let respelled = format!("{review:#}").replace('/', r"\/").replace("\"annotations\"", r#""\u0061nnotations""#);
        let verdict = Review::read(respelled.as_bytes()).unwrap().judge(&Policy::default(), Stage::Validate, Mode::Enforce, later());
        prop_assert_eq!(json!(verdict.decision.findings), json!(enforce(&review).findings));
    }

    #[test]
    fn it_does_not_matter_which_object_comes_first(review in damaged()) {
        let mut rest = review.clone();
        let old = rest["request"].as_object_mut().unwrap().remove("oldObject").unwrap();
        let old_first = rest.to_string().replacen(r#""request":{"#, &format!(r#""request":{{"oldObject":{old},"#), 1);
        let verdict = Review::read(old_first.as_bytes()).unwrap().judge(&Policy::default(), Stage::Validate, Mode::Enforce, later());
        prop_assert_eq!(json!(verdict.decision.findings), json!(enforce(&review).findings));
    }

    #[test]
    fn damaged_bytes_get_a_refusal_or_an_answer(case: Index, edits in proptest::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let mut body = case.get(&CASES).to_string().into_bytes();
        for (place, byte) in edits {
            *place.get_mut(&mut body) = byte % 128;
        }
        if let Ok(review) = Review::read(&body) {
            prop_assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&body).is_ok(), "only JSON is a review");
            let answer = review.judge(&Policy::default(), Stage::Mutate, Mode::Repair, later()).to_json();
            prop_assert_eq!(&serde_json::from_slice::<Value>(&answer).unwrap()["response"]["allowed"], true);
        }
    }
}
