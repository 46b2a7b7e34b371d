//! With no record, which revisions answer a write from the second of their first pod. That was at 5 o'clock.

use serde_json::{Value, json};

use super::setting::{asking, db, lines, metadata};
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
    revision_made: u8,
    /// Of the template. That of the Secret is `helm`.
    manager: &'static str,
    config_map_written: u8,
}

fn release(template: Value, manager: &'static str) -> Release {
    Release {
        template,
        revision_made: 5,
        manager,
        config_map_written: 1,
    }
}

fn is_stale(kind: &str, release: &Release) -> bool {
    let entry = json!({"manager": release.manager, "time": at(5), "fieldsV1": {"f:spec": {"f:template": {}}}});
    let scene = Scene::new(kind, 1)
        .revision(template(json!({}), json!([])), 1)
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
