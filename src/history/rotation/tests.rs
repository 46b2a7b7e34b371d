//! Secrets change at noon, and it is 23:00. The cluster tests and those on real pods follow whole Rotations.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::change::Change;
use super::*;
use crate::history::restart::{FreshRead, Look, RunState, StepState, Task, step};
use crate::history::stale::NamespacePods;
use crate::history::tests::scene::{DEPLOYMENT, Scene, at, now, plain};
use crate::history::{Ending, Index};
use crate::workload::markers::{Markers, RESTARTED_AT};
use crate::workload::opt_in::{NamespaceOptIn, RESTART_ON, RestarterMode};
use crate::workload::sources::SourceRecord;
use crate::workload::text::json_line;
use crate::workload::{Object, Summary};

fn record(secret: &str, value: &str, changed: &str) -> SourceRecord {
    let earlier = json!([{"value": "old", "until": changed, "basis": "observed"}]);
    let key = json!({"fingerprint": value, "changed": changed, "basis": "observed", "from": changed, "earlier": earlier});
    let record = json!({
        "source": {"kind": "Secret", "name": secret}, "uid": "1", "resourceVersion": "1", "keyId": "key",
        "firstSeen": at(0), "lastSeen": changed, "keys": {"password": key},
        "details": {"created": at(0), "immutable": false, "writers": []},
    });
    serde_json::from_value(record).unwrap()
}

fn template(secrets: &[&str]) -> Value {
    let mut template = plain("app:1");
    let sources = secrets.iter().map(|it| json!({"secretRef": {"name": it}}));
    template["spec"]["containers"][0]["envFrom"] = sources.collect();
    template
}

fn with_pod(scene: Scene, revision: usize, hour: u8, is_ready: bool) -> Scene {
    let container = json!({"name": "app", "state": {"running": {"startedAt": at(hour)}}});
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": at(hour)});
    let status = json!({"status": {"conditions": [ready], "containerStatuses": [container]}});
    scene.ready_pod(revision, hour).last_pod_patched(status)
}

/// With one pod from before the change.
fn stale(secrets: &[&str]) -> Scene {
    with_pod(
        Scene::new(DEPLOYMENT, 1).revision(template(secrets), 1),
        1,
        1,
        true,
    )
}

/// A namespace in which every workload has opted in.
struct Shop {
    namespace: NamespaceOptIn,
    summaries: Vec<Summary>,
    records: RecordsBySource,
    rotations: Vec<Rotation>,
}

impl Shop {
    fn new(secrets: &[&str]) -> Self {
        let namespace = json!({"metadata": {"name": "shop", "annotations": {RESTART_ON: "*"}}});
        let mut shop = Self {
            namespace: NamespaceOptIn::of(&Object::parse(&namespace.to_string()).unwrap()),
            summaries: Vec::new(),
            records: RecordsBySource::default(),
            rotations: Vec::new(),
        };
        for secret in secrets {
            let record = record(secret, "new", &at(12));
            let rotation = Rotation::object_for(&record.source, &Change::latest_in(&record));
            shop.rotations
                .push(serde_json::from_value(rotation).unwrap());
            shop.records.insert(record.source.clone(), record.into());
        }
        shop
    }

    fn add(&mut self, name: &str, scene: &Scene) {
        for object in scene.objects() {
            let json = object.to_string().replace("web", name);
            let json = json.replace("pod-", &format!("{name}-pod-"));
            let json = json.replace(&format!("{name}-pod-template-hash"), "pod-template-hash");
            let object = Object::parse(&json).unwrap();
            let kind = Summary::kind_of(&object).unwrap();
            self.summaries
                .push(Summary::read(kind, &object, &Markers::default()).unwrap());
        }
    }

    fn view(&self) -> NamespaceView<'_> {
        let pods = self.summaries.iter().filter_map(|it| match it {
            Summary::Pod(pod) => Some(&**pod),
            _ => None,
        });
        NamespaceView {
            namespace: &self.namespace,
            index: Index::of(&self.summaries),
            pods: NamespacePods::of(pods),
            records: &self.records,
            settings: RestarterSettings {
                mode: RestarterMode::Auto,
                quiet_period: SignedDuration::from_secs(30),
                may_evict: false,
                reads_reloader: false,
            },
            now: now(),
        }
    }

    /// Of the first Rotation.
    fn review(&self) -> Review {
        let (view, rotation) = (self.view(), &self.rotations[0]);
        let gate = Gate {
            view: &view,
            namespace: &self.namespace,
            rotation,
            doubts: &Doubt::all_in(&self.rotations, &view),
        };
        Review::of(
            &Readers::of(&self.records[&rotation.spec.source], &view),
            &gate,
        )
    }

    fn next_run(&self) -> RunState {
        match self.review().next {
            Next::Run(run) => run,
            _ => panic!("no run is next"),
        }
    }
}

fn to_restart(run: &RunState) -> Vec<&str> {
    let written = run.workloads.iter().filter(|it| it.task.writes());
    written.map(|it| it.workload.name.as_str()).collect()
}

#[test]
fn a_stored_rotation_opens_whole() {
    let stored = include_str!("../../../tests/released/rotation.json");
    let rotation: Rotation = serde_json::from_str(stored).unwrap();
    let stored: Value = serde_json::from_str(stored).unwrap();
    assert_eq!(rotation.object_with(&rotation.status), stored);
}

#[test]
fn a_change_keeps_its_name_until_a_value_changes() {
    let name = |record: &SourceRecord| Change::latest_in(record).name;
    let first = record("db", "new", &at(12));
    // A later release has to find a stored Rotation by the same name.
    assert_eq!(name(&first), "secret.db-1e5dafd1");
    let relabelled = SourceRecord {
        resource_version: "2".to_owned(),
        last_seen: now(),
        ..first.clone()
    };
    assert_eq!(name(&relabelled), name(&first));
    assert_ne!(name(&record("db", "other", &at(12))), name(&first));
    assert_ne!(name(&record("db", "new", &at(13))), name(&first));

    let [long, longer] = ["a", "b"].map(|last| {
        let secret = format!("{}.{last}", "x".repeat(236));
        name(&record(&secret, "new", &at(12)))
    });
    assert!(
        long != longer && long.len() <= 253 && !long.contains(".-"),
        "{long}"
    );
}

#[test]
fn with_any_number_of_readers_a_rotation_stays_small_and_nobody_gets_a_second_attempt() {
    let mut shop = Shop::new(&["db"]);
    for number in 0..400 {
        shop.add(&format!("app{number}"), &stale(&["db"]));
    }
    let mut tried = Vec::new();
    // An operator undoes every restart.
    while let Review {
        mut status,
        next: Next::Run(mut run),
    } = shop.review()
    {
        assert!(run.workloads.len() <= 40);
        tried.extend(to_restart(&run).into_iter().map(str::to_owned));
        run.workloads.retain(|it| it.task.writes());
        for workload in &mut run.workloads {
            workload.state = StepState::Ended;
            workload.status.ending = Some(Ending::RestartReverted);
            workload.status.message = "word ".repeat(1000);
        }
        status.end_run(&run, now());
        assert!(json_line(&status).len() < 400_000);
        shop.rotations[0].status = status;
    }
    let attempts = tried.len();
    tried.sort();
    tried.dedup();
    assert_eq!((attempts, tried.len()), (200, 200));
    let Review { status, next } = shop.review();
    assert!(matches!(next, Next::Conclude));
    assert_eq!(
        (
            status.stale_pods,
            status.workloads.len(),
            status.omitted_workloads
        ),
        (400, 200, 200)
    );
}

#[test]
fn another_sources_value_that_is_not_proven_holds_its_readers_back() {
    for (is_ready, expected) in [(true, &["both", "plain"][..]), (false, &["plain"])] {
        let mut shop = Shop::new(&["tls", "db"]);
        shop.add("both", &stale(&["db", "tls"]));
        shop.add("plain", &stale(&["tls"]));
        shop.add("scaled", &with_pod(stale(&["db"]), 1, 13, is_ready));
        assert_eq!(to_restart(&shop.next_run()), expected);
    }
}

#[test]
fn a_halt_is_lifted_by_new_pods_that_are_well_and_not_by_their_absence() {
    let rolled_back = stale(&["db"]);
    let unready = with_pod(stale(&["db"]), 1, 13, false);
    let well = with_pod(stale(&["db"]), 1, 13, true);
    let scaled_to_zero = Scene::new(DEPLOYMENT, 0).revision(template(&["db"]), 1);
    let garbled = unready
        .clone()
        .patched(json!({"metadata": {"annotations": {RESTART_ON: "nobe"}}}));
    let opted_out = unready
        .clone()
        .patched(json!({"metadata": {"annotations": {RESTART_ON: "none"}}}));
    for (number, (scene, is_lifted)) in [
        (rolled_back, false),
        (unready, false),
        (scaled_to_zero, false),
        (garbled, false),
        (well, true),
        (opted_out, true),
    ]
    .into_iter()
    .enumerate()
    {
        let mut shop = Shop::new(&["db"]);
        shop.add("failed", &scene);
        shop.add("other", &stale(&["db"]));
        let Summary::Workload(failed) = &shop.summaries[0] else {
            unreachable!()
        };
        shop.rotations[0].status.halted_by = Some(failed.reference.clone());
        let is_halted = matches!(shop.review().next, Next::StayHalted(_));
        assert_eq!(is_halted, !is_lifted, "case {number}");
    }
}

#[test]
fn a_source_that_admission_adds_to_the_pods_is_tried_and_halts_like_any_other() {
    let injected =
        |scene: Scene| scene.last_pod_patched(json!({"spec": template(&["db"])["spec"]}));
    let failing = injected(with_pod(injected(stale(&[])), 1, 13, false));
    let mut shop = Shop::new(&["db", "tls"]);
    shop.add("failed", &failing);
    shop.add(
        "other",
        &stale(&["tls"]).last_pod_patched(json!({"spec": template(&["db", "tls"])["spec"]})),
    );
    shop.rotations.swap(0, 1);
    assert!(
        matches!(shop.review().next, Next::Wait { why, .. } if why.contains("shop/failed have yet to prove"))
    );

    shop.rotations.swap(0, 1);
    let Summary::Workload(failed) = &shop.summaries[0] else {
        unreachable!()
    };
    shop.rotations[0].status.halted_by = Some(failed.reference.clone());
    assert!(matches!(shop.review().next, Next::StayHalted(_)));
}

#[test]
fn a_long_rollout_has_time_for_as_long_as_it_replaces_pods() {
    let mut restarted = template(&["db"]);
    restarted["metadata"]["annotations"] = json!({RESTARTED_AT: at(22)});
    let shop_with = |old_pods| {
        let mut scene = Scene::new(DEPLOYMENT, 9)
            .revision(template(&["db"]), 1)
            .revision(restarted.clone(), 22);
        scene = with_pod(scene, 2, 22, false);
        let mut shop = Shop::new(&["db"]);
        shop.add(
            "large",
            &(0..old_pods).fold(scene, |it, _| with_pod(it, 1, 1, true)),
        );
        shop
    };
    let pass = |run, old_pods, time: Timestamp| {
        let shop = shop_with(old_pods);
        let look = Look {
            index: Index::of(&shop.summaries),
            fresh: Some([(0, FreshRead::default())].into()),
            prerequisites: &Default::default(),
            answers: Vec::new(),
        };
        step(run, &look, time).0
    };
    let mut run = shop_with(9).next_run();
    assert!(matches!(run.workloads[0].task, Task::Follow));
    let mut time = now();
    for old_pods in [9, 8, 7, 6, 6] {
        time += SignedDuration::from_mins(4);
        run = pass(run, old_pods, time);
        assert_eq!(run.workloads[0].ending(), None);
    }
    let run = pass(run, 6, time + SignedDuration::from_mins(2));
    assert_eq!(run.workloads[0].ending(), Some(Ending::Timeout));
}
