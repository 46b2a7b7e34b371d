//! Who is named, and who is excused.

use serde_json::{Value, json};

use crate::admission::Review;
use crate::admission::cases::{self, ask, enforce, policy, varied};
use crate::policy::{Action, Mode, Stage};

const OPERATOR: &str = "operator-reverts-daemonset";

fn blamed(review: &Value) -> Value {
    let offender = json!(enforce(review).findings[0].offender);
    json!([offender["manager"], offender["evidence"]])
}

fn entries(review: &mut Value) -> &mut Vec<Value> {
    review["request"]["object"]["metadata"]["managedFields"]
        .as_array_mut()
        .unwrap()
}

#[test]
fn a_traceless_write_is_inferred_only_from_a_service_accounts_name() {
    for (user, expected) in [
        (
            "system:serviceaccount:x:agent-operator",
            json!(["agent-operator", "inferred"]),
        ),
        (
            "system:serviceaccount:x:my-agent",
            json!(["agent-operator", "inferred"]),
        ),
        (
            "system:serviceaccount:x:example.sync",
            json!(["agent-operator", "inferred"]),
        ),
        ("system:serviceaccount:x:lab-age", json!([null, "none"])),
        ("system:serviceaccount:agent:default", json!([null, "none"])),
        ("agent-operator", json!([null, "none"])),
    ] {
        assert_eq!(
            blamed(&varied(OPERATOR, json!({"userInfo": {"username": user}}))),
            expected,
            "{user}"
        );
    }
}

#[test]
fn managed_fields_name_a_writer_only_when_there_is_one() {
    let undo = |edit: fn(&mut Vec<Value>)| {
        let mut review = cases::load("rollout-undo");
        edit(entries(&mut review));
        blamed(&review)
    };
    let nobody = json!([null, "none"]);
    assert_eq!(
        undo(|it| it[0]["time"] = json!("2026-12-25T12:00:00Z")),
        json!(["agent-operator", "managed-fields"])
    );
    assert_eq!(
        undo(|it| it[0]["fieldsV1"]["f:spec"]["f:paused"] = json!({})),
        json!(["agent-operator", "managed-fields"])
    );
    assert_eq!(
        undo(|it| it[0]["fieldsV1"]["f:spec"] = json!({})),
        nobody,
        "an entry that shrank"
    );
    assert_eq!(
        undo(|it| it[0]["time"] = json!("2020-01-01T00:00:00Z")),
        nobody,
        "an entry from a cache"
    );
    assert_eq!(
        undo(|it| it.extend([json!({"manager": "a"}), json!({"manager": "b"})])),
        nobody,
        "two writers"
    );
    assert_eq!(
        undo(|it| it.push(json!({"manager": "hpa", "subresource": "scale"}))),
        nobody,
        "a subresource's entry"
    );
}

#[test]
fn managed_fields_that_are_damaged_or_too_long_cost_the_evidence_and_not_the_verdict() {
    let blamed_with = |entry: Value| {
        let mut review = cases::load(OPERATOR);
        review["request"]["oldObject"]["metadata"]["managedFields"]
            .as_array_mut()
            .unwrap()
            .push(entry);
        assert_eq!(enforce(&review).response["allowed"], false);
        let finding = enforce(&review).findings.remove(0);
        (finding.offender.manager, finding.victim)
    };
    let padded =
        |bytes: usize| json!({"manager": "other", "fieldsV1": {"f:".repeat(bytes / 2): {}}});
    assert_eq!(
        blamed_with(padded(1_000_000)),
        (
            Some("agent-operator".into()),
            Some("kubectl-rollout".into())
        )
    );
    for entry in [padded(1 << 20), json!({"manager": 7}), json!([])] {
        assert_eq!(blamed_with(entry), (None, None));
    }
}

#[test]
fn the_restarter_is_not_blamed_for_a_value_that_another_webhook_changed() {
    let mut review = varied("marker-blanked", json!({"options": null}));
    *entries(&mut review) = review["request"]["oldObject"]["metadata"]["managedFields"]
        .as_array()
        .unwrap()
        .clone();
    assert_eq!(blamed(&review), json!([null, "none"]));
}

#[test]
fn an_exemption_needs_all_of_its_keys() {
    for (entry, case, exempt) in [
        ("{manager: argocd-*}", "annotations-null", true),
        ("{manager: argocd-?ontroller}", "annotations-null", false),
        (
            "{manager: argocd-controller, namespace: 'dev-*'}",
            "annotations-null",
            false,
        ),
        (
            "{group: 'system:serviceaccounts:argocd', kind: deployment, name: 'anno*'}",
            "annotations-null",
            true,
        ),
        ("{group: 'system:masters'}", "annotations-null", false),
        ("{manager: agent-operator}", OPERATOR, false),
        ("{user: '*:operator'}", OPERATOR, true),
        ("{manager: '*'}", "rollout-undo", false),
        ("{manager: rollouts-controller}", "deadline-blanked", true),
    ] {
        let policy = policy(&format!("exempt: [{entry}]"));
        let answer = ask(&cases::load(case), &policy, Stage::Validate, Mode::Enforce);
        assert_eq!(
            answer.findings[0].action,
            if exempt {
                Action::Exempted
            } else {
                Action::Denied
            },
            "{entry}"
        );
        assert_eq!(answer.response["allowed"], exempt, "{entry}");
    }
}

#[test]
fn only_a_markers_sole_owner_with_a_name_of_its_own_may_withdraw_it() {
    let rollback = cases::text("helm-rolls-back-own-marker");
    for (manager, action) in [
        ("pulumi", Action::Withdrawn),
        ("manager", Action::Denied),
        ("kustomize-controller", Action::Denied),
    ] {
        let review =
            serde_json::from_str(&rollback.replace(r#""helm""#, &format!("{manager:?}"))).unwrap();
        assert_eq!(enforce(&review).findings[0].action, action, "{manager}");
    }

    let mut shared = cases::load("helm-rolls-back-own-marker");
    let owners = shared["request"]["oldObject"]["metadata"]["managedFields"]
        .as_array_mut()
        .unwrap();
    let mut second = owners
        .iter()
        .find(|entry| entry["manager"] == "helm")
        .unwrap()
        .clone();
    second["manager"] = json!("vault");
    owners.push(second);
    let finding = enforce(&shared).findings.remove(0);
    assert_eq!(
        (finding.action, finding.victim.as_deref()),
        (Action::Denied, Some("vault"))
    );
}

#[test]
fn a_word_that_many_controllers_share_names_nobody() {
    for (account, manager) in [
        ("operator", Some("agent-operator")),
        ("agent-controller-manager", Some("agent-operator")),
        ("backup-operator", None),
        ("db-operator", None),
        ("operator-controller-manager", None),
        ("default", None),
    ] {
        let user = format!("system:serviceaccount:x:{account}");
        let review = varied(OPERATOR, json!({"userInfo": {"username": user}}));
        assert_eq!(blamed(&review)[0], json!(manager), "{account}");
    }
}

#[test]
fn a_withdrawal_needs_a_declared_name_that_means_one_program() {
    let rollback = cases::text("helm-rolls-back-own-marker");
    for manager in [
        "OpenAPI-Generator",
        "node-fetch",
        "operator",
        "controller",
        "Go-http-client",
    ] {
        let review =
            serde_json::from_str(&rollback.replace(r#""helm""#, &format!("{manager:?}"))).unwrap();
        assert_eq!(
            enforce(&review).findings[0].action,
            Action::Denied,
            "{manager}"
        );
    }
    let only_traced = varied("helm-rolls-back-own-marker", json!({"options": null}));
    assert_eq!(blamed(&only_traced), json!(["helm", "managed-fields"]));
    assert_eq!(enforce(&only_traced).findings[0].action, Action::Denied);
}

#[test]
fn the_victim_is_found_however_its_key_is_spelled() {
    let key = "f:kubectl.kubernetes.io/restartedAt";
    let review = cases::load(OPERATOR).to_string();
    assert!(review.contains(key));
    for spelling in [key, &key.replace('/', r"\/"), &key.replace('A', r"\u0041")] {
        let body = review.replace(key, spelling);
        let verdict = Review::read(body.as_bytes()).unwrap().judge(
            &policy("{}"),
            Stage::Validate,
            Mode::Enforce,
            cases::later(),
        );
        let victim = verdict.decision.findings[0].victim.as_deref();
        assert_eq!(victim, Some("kubectl-rollout"), "{spelling}");
    }
}

#[test]
fn an_undo_is_never_repaired_whoever_makes_it() {
    let is_repaired = |case: &str, user: &str, containers_manager: &str| {
        let text = cases::text(case).replace("HashiCorp", containers_manager);
        let mut review: Value = serde_json::from_str(&text).unwrap();
        review["request"]["userInfo"]["username"] = json!(user);
        ask(&review, &policy("{}"), Stage::Mutate, Mode::Repair).response["patch"].is_string()
    };
    assert!(!is_repaired(
        "undo-of-second-restart",
        "system:serviceaccount:ci:pipeline",
        ""
    ));
    assert!(!is_repaired("terraform-as-a-user", "alice", "helm"));
    for traceless in ["HashiCorp", "OpenAPI-Generator", "node-fetch"] {
        assert!(
            is_repaired("terraform-as-a-user", "alice", traceless),
            "{traceless}"
        );
    }
}

#[test]
fn the_owner_is_the_controller_or_else_the_only_owner() {
    let owner = |name: &str, controller: bool| json!({"kind": "Csv", "name": name, "uid": name, "controller": controller});
    for (owners, expected) in [
        (json!([owner("a", false), owner("b", true)]), Some("Csv/b")),
        (json!([owner("a", false)]), Some("Csv/a")),
        (json!([owner("a", false), owner("b", false)]), None),
    ] {
        let review = varied(
            OPERATOR,
            json!({"oldObject": {"metadata": {"ownerReferences": owners}}}),
        );
        assert_eq!(
            enforce(&review).findings[0].offender.owner.as_deref(),
            expected
        );
    }
}
