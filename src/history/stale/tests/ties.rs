//! Where the monitor has not ordered them, which revisions answer a write from the second of their first pod. That was at 5 o'clock.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::setting::{asking, db, lines, metadata, time};
use crate::history::tests::scene::{DEPLOYMENT, STATEFUL_SET, Scene, at, plain};
use crate::workload::Object;
use crate::workload::markers::{Markers, RESTARTED_AT};

fn template(annotations: Value, env: Value) -> Value {
    let mut template = plain("app:1");
    template["metadata"]["annotations"] = annotations;
    let container = &mut template["spec"]["containers"][0];
    container["envFrom"] =
        json!([{"secretRef": {"name": "db"}}, {"configMapRef": {"name": "app"}}]);
    container["env"] = env;
    template
}

fn annotated(key: &str, value: &str) -> Value {
    template(json!({key: value}), json!([]))
}

fn with_variable(name: &str) -> Value {
    template(json!({}), json!([{"name": name, "value": "5d1f0c9b"}]))
}

struct Release {
    template: Value,
    /// The revision before it was made at 2 o'clock, so an earlier one has been brought back.
    revision_made: u8,
    /// Of the template. That of the Secret is `helm`.
    manager: &'static str,
    config_map_written: u8,
    /// With this, the Secret has a record of format version 3 with that time, and has been labelled since.
    recorded: Option<Timestamp>,
}

fn release(template: Value, manager: &'static str) -> Release {
    Release {
        template,
        revision_made: 5,
        manager,
        config_map_written: 1,
        recorded: None,
    }
}

fn is_stale(kind: &str, release: &Release) -> bool {
    let entry = json!({"manager": release.manager, "time": at(5), "fieldsV1": {"f:spec": {"f:template": {}}}});
    let scene = Scene::new(kind, 1)
        .revision(template(json!({}), json!([])), 2)
        .revision(release.template.clone(), release.revision_made)
        .ready_pod(2, 5)
        .patched(json!({"metadata": {"managedFields": [entry]}}));
    let (mut summaries, objects) = (scene.summaries(), scene.objects());
    for (summary, json) in summaries.iter_mut().zip(&objects) {
        summary.add_template_details(
            &Object::parse(&json.to_string()).unwrap(),
            &Markers::default(),
        );
    }
    let mut evidence = asking(vec![db()], None);
    for (source, hour) in [
        ("secret/db", 5),
        ("configmap/app", release.config_map_written),
    ] {
        let entry = json!({"manager": "helm", "time": at(hour), "fieldsV1": {"f:data": {}}});
        evidence.add_source(
            "shop",
            source.parse().unwrap(),
            metadata(&at(0), json!([entry])),
        );
    }
    if let Some(changed) = release.recorded {
        let entry = json!({"manager": "helm", "time": at(9), "fieldsV1": {"f:data": {}}});
        evidence.add_source("shop", db(), metadata(&at(0), json!([entry])));
        let keys =
            json!({"password": {"fingerprint": "5d1f", "changed": changed, "basis": "observed"}});
        let record = json!({"source": db(), "uid": "", "resourceVersion": "", "keyId": "", "firstSeen": at(0), "lastSeen": at(9), "keys": keys});
        evidence.add_record("shop", Arc::new(serde_json::from_value(record).unwrap()));
    }
    let pod = objects.last().unwrap().clone();
    !lines(&mut evidence, &[pod], &summaries)[0].is_null()
}

#[test]
fn a_tie_is_stale_unless_the_pods_revision_answers_that_very_write() {
    let restart = || release(annotated(RESTARTED_AT, &at(5)), "kubectl-rollout");
    let checksum = |manager| release(annotated("checksum/db", "5d1f0c9b"), manager);
    for (case, release, expected) in [
        (
            "Reloader",
            release(with_variable("STAKATER_DB_SECRET"), "Reloader"),
            false,
        ),
        (
            "Reloader, for another source",
            release(with_variable("STAKATER_APP_CONFIGMAP"), "Reloader"),
            true,
        ),
        (
            "Wave",
            release(annotated("wave.pusher.com/config-hash", "5d1f"), "wave"),
            false,
        ),
        ("its writer's checksum", checksum("helm"), false),
        (
            "its writer's rollback",
            Release {
                revision_made: 1,
                ..checksum("helm")
            },
            false,
        ),
        ("another writer's", checksum("argocd"), true),
        (
            "a scale-up of an older revision",
            Release {
                revision_made: 3,
                ..checksum("helm")
            },
            true,
        ),
        (
            "its writer's marker",
            release(
                annotated("vso.secrets.hashicorp.com/restartedAt", &at(5)),
                "helm",
            ),
            true,
        ),
        (
            "its writer's own time",
            release(annotated("deployed-at", &at(5)), "helm"),
            true,
        ),
        ("kubectl", restart(), false),
        (
            "kubectl, and two writes",
            Release {
                config_map_written: 5,
                ..restart()
            },
            true,
        ),
    ] {
        for kind in [DEPLOYMENT, STATEFUL_SET] {
            assert_eq!(is_stale(kind, &release), expected, "{kind}: {case}");
        }
    }
}

#[test]
fn a_good_release_that_an_earlier_monitor_has_recorded_stays_fresh_after_a_label() {
    for (manager, seen_after, expected) in [
        ("helm", 0, false),
        ("helm", 1, false),
        ("helm", 2, true),
        ("argocd", 0, true),
    ] {
        let release = Release {
            recorded: Some(time(&at(5)) + SignedDuration::from_secs(seen_after)),
            ..release(annotated("checksum/db", "5d1f0c9b"), manager)
        };
        assert_eq!(
            is_stale(DEPLOYMENT, &release),
            expected,
            "{manager} {seen_after}"
        );
    }
}
