//! `stale` and `restart` beside kubectl.

use serde_json::json;

use crate::command::{self, Cost};
use crate::harness::Cluster;
use crate::rotated_cluster::{ROTATED_EVERY, Samples, WORKLOADS_PER_SECRET};

pub const PARTS: &[crate::Part] = &[("stale", stale), ("restart", restart)];

const WORKLOADS: usize = 10_000;
const ROUNDS: usize = 5;
const RESTARTED_WORKLOADS: usize = 50;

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
    let cluster = Cluster::without_controllers("");
    let samples = Samples::make(&cluster);
    let mut seconds = Vec::new();
    for numbers in [0..WORKLOADS / 10, WORKLOADS / 10..WORKLOADS] {
        let (workloads, pods) = (numbers.end, numbers.end * 3);
        samples.copy_into(&cluster, numbers);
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

fn restart() {
    // With pods that are ready at once, the control plane's CPU is the limit. Real pods take seconds.
    for min_ready_seconds in [0, 2] {
        restart_with(min_ready_seconds);
    }
}

fn restart_with(min_ready_seconds: u32) {
    let cluster = Cluster::start();
    let workloads: Vec<_> = (0..RESTARTED_WORKLOADS)
        .map(|number| cluster.workload("default", "Deployment", &format!("web{number}")))
        .collect();
    for workload in &workloads {
        workload
            .create_with(json!({"spec": {"replicas": 1, "minReadySeconds": min_ready_seconds}}));
    }
    let script = r#"set -e
for workload in $(kubectl get deploy -o name); do
  kubectl rollout restart "$workload"
  kubectl rollout status "$workload"
done"#;
    let kubectl_loop = format!("bash {}", cluster.file("loop", script).display());
    let [ours, kubectl] = ["rollout-guard restart deploy -l app", &kubectl_loop].map(|command| {
        let before: Vec<_> = workloads.iter().map(|it| it.settle()).collect();
        let seconds = measure(&cluster, command, 0).seconds;
        for (workload, before) in workloads.iter().zip(before) {
            assert!(workload.settle().is_disjoint(&before));
        }
        seconds
    });
    println!(
        "{RESTARTED_WORKLOADS} Deployments of one pod, with minReadySeconds {min_ready_seconds}:"
    );
    println!("  restart: {ours:.1} s");
    println!("  a loop of kubectl rollout restart and status: {kubectl:.1} s");
    println!("  restart is {:.1} times as fast", kubectl / ours);
}
