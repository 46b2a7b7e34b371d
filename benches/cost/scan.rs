//! `scan` on a cluster, on one ten times as large, and on that cluster's dumps.
//!
//! The variable `BASELINE` can name another `rollout-guard` binary, which then scans the dumps too.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::command::{self, Cost};
use crate::harness::{Cluster, RESTARTED_AT};
use crate::median;

pub const PARTS: &[crate::Part] = &[("scan", growth)];

const WORKLOADS: usize = 10_000;

/// A Deployment with three ReplicaSets and three pods.
fn populate(cluster: &Cluster, name: &str) {
    let env: Vec<_> = (0..10)
        .map(|number| json!({"name": format!("SETTING_{number}"), "value": "some value"}))
        .collect();
    let template = |hour: u8| {
        let metadata = json!({"labels": {"app": name}, "annotations": {RESTARTED_AT: format!("2020-03-02T0{hour}:00:00Z")}});
        json!({"metadata": metadata, "spec": {"containers": [{"name": "app", "image": "app:1", "env": env}]}})
    };
    let owned_by = |it: &Value| json!([{"apiVersion": "apps/v1", "kind": it["kind"], "name": it["metadata"]["name"], "uid": it["metadata"]["uid"], "controller": true}]);
    let create = |kind: &str, patch: Value| {
        let workload = cluster.workload("default", kind, name);
        cluster
            .api
            .send("POST", &workload.collection(), &workload.manifest(patch))
            .ok()
    };
    let deployment = create("Deployment", json!({"spec": {"template": template(3)}}));
    let [.., current] = [1, 2, 3].map(|revision| {
        let annotations = json!({"deployment.kubernetes.io/revision": revision.to_string()});
        let metadata = json!({"name": format!("{name}-{revision}"), "annotations": annotations, "ownerReferences": owned_by(&deployment)});
        create("ReplicaSet", json!({"metadata": metadata, "spec": {"replicas": revision / 3 * 3, "template": template(revision)}}))
    });
    for number in 0..3 {
        let mut pod = template(3);
        json_patch::merge(
            &mut pod["metadata"],
            &json!({"name": format!("{name}-3-{number}"), "ownerReferences": owned_by(&current)}),
        );
        cluster
            .api
            .send("POST", "/api/v1/namespaces/default/pods", &pod)
            .ok();
    }
}

/// `last_line` is how the command's output must end.
fn measure(cluster: &Cluster, command: &str, last_line: &str) -> Cost {
    let (cost, ran) = command::run(|| cluster.spawn(command));
    let stdout = ran.ok().stdout;
    assert_eq!(stdout.lines().last().unwrap_or_default(), last_line);
    cost
}

fn all_scanned(workloads: usize) -> String {
    format!("{workloads} workloads scanned, 0 problems.")
}

pub fn growth() {
    let cluster = Cluster::without_controllers("");
    let mut seconds = Vec::new();
    for (from, to) in [(0, WORKLOADS / 10), (WORKLOADS / 10, WORKLOADS)] {
        std::thread::scope(|scope| {
            for worker in 0..4 {
                let cluster = &cluster;
                scope.spawn(move || {
                    for number in (from + worker..to).step_by(4) {
                        populate(cluster, &format!("web{number}"));
                    }
                });
            }
        });
        let runs = [(); 3].map(|()| measure(&cluster, "rollout-guard scan -A", &all_scanned(to)));
        let cost = Cost::of(&runs);
        println!("{to} workloads: {cost}");
        seconds.push(cost.seconds);
    }
    println!(
        "ten times the workloads take {:.1} times as long",
        seconds[1] / seconds[0]
    );
    dumps(&cluster);
}

fn dumps(cluster: &Cluster) {
    let printers = ["json", "yaml"].map(|format| {
        cluster.spawn(&format!(
            "kubectl get rs,deploy,pods -o {format} >dump.{format}"
        ))
    });
    for mut kubectl in printers {
        assert!(kubectl.child.wait().unwrap().success());
    }
    // An API server with this many objects is never idle, and would take CPU from the scans.
    cluster.api_server.signal(Signal::STOP);

    let done = all_scanned(WORKLOADS);
    let baseline = std::env::var_os("BASELINE").map(|path| std::fs::canonicalize(path).unwrap());
    for (file, rounds) in [("dump.json", 7), ("dump.yaml", 3)] {
        let bytes = cluster.dir.path().join(file).metadata().unwrap().len();
        let mut commands = vec![(format!("rollout-guard scan -f {file}"), done.as_str())];
        if file == "dump.json" {
            commands.push((format!("jq empty {file}"), ""));
        }
        if let Some(binary) = &baseline {
            let binary = shlex::try_quote(binary.to_str().unwrap()).unwrap();
            commands.push((format!("{binary} scan -f {file}"), &done));
        }
        println!("{file}, {} MiB:", bytes >> 20);
        compare(cluster, &commands, rounds);
    }
}

/// The commands take turns, so that they meet the same noise. Each comes with the last line of its output.
fn compare(cluster: &Cluster, commands: &[(String, &str)], rounds: usize) {
    let mut costs: Vec<Vec<Cost>> = commands.iter().map(|_| Vec::new()).collect();
    for _ in 0..rounds {
        for ((command, last_line), costs) in commands.iter().zip(&mut costs) {
            costs.push(measure(cluster, command, last_line));
        }
    }
    for ((command, _), runs) in commands.iter().zip(&costs) {
        let ratios = runs
            .iter()
            .zip(&costs[0])
            .map(|(run, first)| run.seconds / first.seconds);
        let ratio = median(&ratios.collect::<Vec<_>>());
        println!(
            "  {command}: {}, {ratio:.2} times as long as the first",
            Cost::of(runs)
        );
    }
}
