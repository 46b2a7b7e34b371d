//! `stale` and `restart` beside kubectl.

use serde_json::json;

use crate::against;
use crate::command::{self, Cost};
use crate::harness::{Cluster, next_second};
use crate::rotated_cluster::{self, ROTATED_EVERY, WORKLOADS_PER_SECRET};

pub const PARTS: &[crate::Part] = &[
    ("stale", stale),
    ("old-value", old_value),
    ("restart", restart),
];

const WORKLOADS: usize = 10_000;
const ROUNDS: usize = 5;
const RESTARTED_WORKLOADS: usize = 50;
const POD_SECONDS: u32 = 2;
const DEFAULT_SETTLE_SECONDS: u32 = 10;

fn measure(cluster: &Cluster, command: &str, exit_code: i32) -> Cost {
    let (cost, ran) = command::run(|| cluster.spawn(command));
    ran.exits(exit_code);
    cost
}

fn lists_served(cluster: &Cluster) -> u64 {
    let metrics = cluster.api.fetch("/metrics").text;
    let counts = metrics.lines().filter(|line| {
        line.starts_with("apiserver_request_total") && line.contains("verb=\"LIST\"")
    });
    counts
        .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
        .sum()
}

fn stale() {
    let mut seconds = Vec::new();
    for workloads in [WORKLOADS / 10, WORKLOADS] {
        let (cluster, pods) = (rotated_cluster::start(workloads, 200), workloads * 3);
        let lists_before = lists_served(&cluster);
        let summary = format!("{pods} pods checked, {} stale.", pods / ROTATED_EVERY);
        cluster
            .sh("rollout-guard stale -A")
            .exits(1)
            .says(&[&summary]);
        let lists = lists_served(&cluster) - lists_before;

        // The two take turns, so that they meet the same noise.
        let get = "kubectl get pods,secrets,configmaps -A -o json >/dev/null";
        let (mut our_runs, mut kubectl_runs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            our_runs.push(measure(&cluster, "rollout-guard stale -A", 1));
            kubectl_runs.push(measure(&cluster, get, 0));
        }
        let (ours, kubectl) = (Cost::of(&our_runs), Cost::of(&kubectl_runs));
        println!(
            "{workloads} workloads, {pods} pods, {} Secrets:",
            workloads / WORKLOADS_PER_SECRET
        );
        println!("  stale -A: {ours}, {lists} list requests");
        println!("  kubectl get: {kubectl}");
        let ratio = kubectl.seconds / ours.seconds;
        println!("  stale is {ratio:.1} times as fast");
        seconds.push(ours.seconds);
    }
    println!(
        "ten times the workloads take {:.1} times as long",
        seconds[1] / seconds[0]
    );
}

fn old_value() {
    const SECRETS: usize = 10_000;
    const SECRET_BYTES: usize = 10 << 10;
    let cluster = rotated_cluster::start(WORKLOADS, SECRET_BYTES);
    rotated_cluster::add_unread_secrets(
        &cluster,
        WORKLOADS / WORKLOADS_PER_SECRET..SECRETS,
        SECRET_BYTES,
    );
    cluster.file("old", "first-value-7f3a");
    cluster
        .sh("kubectl create secret generic the-copy --from-file=url=old")
        .ok();
    let command = "rollout-guard stale -A --old-value old";
    cluster
        .sh(command)
        .exits(1)
        .says(&["Secret default/the-copy"]);
    let cost = Cost::of(&[(); 3].map(|()| measure(&cluster, command, 1)));
    println!("{WORKLOADS} workloads, {SECRETS} Secrets of 10 KiB: {cost}");
    println!("  peak MiB: {}", against(150.0, cost.peak_mib));
}

fn restart() {
    let cluster = Cluster::start();
    let rotate = || {
        next_second();
        let secret = format!(
            "kubectl create secret generic db --from-literal password={}",
            fastrand::u64(..)
        );
        cluster
            .sh(&format!(
                "{secret} --dry-run=client -o json | kubectl apply -f -"
            ))
            .ok();
    };
    rotate();
    let reader =
        json!({"name": "app", "image": "app:1", "envFrom": [{"secretRef": {"name": "db"}}]});
    let spec = json!({"replicas": 1, "minReadySeconds": POD_SECONDS, "template": {"spec": {"containers": [reader]}}});
    let workloads: Vec<_> = (0..RESTARTED_WORKLOADS)
        .map(|number| cluster.workload("default", "Deployment", &format!("web{number}")))
        .collect();
    for workload in &workloads {
        workload.create_with(json!({ "spec": spec }));
    }
    let seconds_of = |command: &str| {
        let before: Vec<_> = workloads.iter().map(|it| it.settle()).collect();
        rotate();
        let seconds = measure(&cluster, command, 0).seconds;
        for (workload, before) in workloads.iter().zip(before) {
            assert!(workload.settle().is_disjoint(&before));
        }
        seconds
    };

    let script = r#"set -e
for workload in $(kubectl get deploy -o name); do
  kubectl rollout restart "$workload"
  kubectl rollout status "$workload"
done"#;
    let kubectl = seconds_of(&format!("bash {}", cluster.file("loop", script).display()));
    println!("{RESTARTED_WORKLOADS} Deployments of one pod, which takes {POD_SECONDS} s:");
    println!("  a loop of kubectl rollout restart and status: {kubectl:.1} s");
    for selection in ["deploy -l app", "secret/db --parallel 4"] {
        let at_once = seconds_of(&format!("rollout-guard restart {selection} --settle 0"));
        println!(
            "  restart {selection} --settle 0: {at_once:.1} s, {:.1} times as fast",
            kubectl / at_once
        );
    }
    let by_default = seconds_of("rollout-guard restart secret/db");
    let allowance = POD_SECONDS + DEFAULT_SETTLE_SECONDS + 1;
    println!(
        "  restart secret/db: {by_default:.1} s. Seconds for each workload: {}",
        against(allowance.into(), by_default / RESTARTED_WORKLOADS as f64)
    );
}
