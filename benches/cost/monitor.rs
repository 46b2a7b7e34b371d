//! The monitor's memory, its cost at rest, and how soon it sees a rotation. All workloads are in one namespace, which
//! is its worst case.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::{Cluster, Install, Monitor, until};
use crate::rotated_cluster::{self, ROTATED_EVERY};
use crate::{against, cpu_time, median, timed};

pub const PARTS: &[crate::Part] = &[("monitor", monitor)];

pub const WORKLOADS: usize = 10_000;
pub const SECRET_BYTES: usize = 10 << 10;
/// It holds one of the monitor's sweeps at rest, and four or five of its scans.
pub const REST: Duration = Duration::from_secs(130);
const ROTATIONS: usize = 7;

/// Of the kinds that the monitor may write.
fn all_writes(cluster: &Cluster) -> usize {
    writes_to(cluster, &["sourcerecords", "events", "secrets"])
}

pub fn writes_to(cluster: &Cluster, resources: &[&str]) -> usize {
    let metrics = cluster.api.fetch("/metrics").text;
    let has = |line: &str, label: &str, values: &[&str]| {
        values
            .iter()
            .any(|value| line.contains(&format!("{label}=\"{value}\"")))
    };
    let counts = metrics.lines().filter(|line| {
        line.starts_with("apiserver_request_total")
            && has(line, "verb", &["POST", "PUT", "PATCH", "DELETE"])
            && has(line, "resource", resources)
    });
    counts
        .map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap())
        .sum()
}

pub fn await_last_write(cluster: &Cluster) {
    loop {
        let before = all_writes(cluster);
        std::thread::sleep(Duration::from_secs(3));
        if all_writes(cluster) == before {
            return;
        }
    }
}

/// The seconds from each rotation to its series.
fn rotate(cluster: &Cluster, monitor: &Monitor, secrets: impl Iterator<Item = usize>) -> Vec<f64> {
    let mut seconds = Vec::new();
    for number in secrets {
        let name = format!("secret-{number:06}");
        let series = format!("source=\"secret/{name}\"");
        assert!(!monitor.port.metrics().contains(&series));
        let path = format!("/api/v1/namespaces/default/secrets/{name}");
        let patch = json!({"stringData": {"password": "y".repeat(SECRET_BYTES)}});
        let rotation = || {
            cluster.api.send("PATCH", &path, &patch).ok();
            until("the series", || monitor.port.metrics().contains(&series));
        };
        seconds.push(timed(rotation) / 1e6);
    }
    seconds
}

fn monitor() {
    let mut peaks = Vec::new();
    for workloads in [WORKLOADS / 10, WORKLOADS] {
        let cluster = rotated_cluster::start(workloads, SECRET_BYTES);
        let values = "--set monitor.enabled=true,monitor.recordSources=true";
        let install = Install::without_replicas(&cluster, "deploy/chart", values);
        let began = Instant::now();
        let monitor = install.start_monitor();
        let ready = began.elapsed().as_secs_f64();
        let series = monitor.port.metrics().matches("_stale_pods{").count();
        assert_eq!(series, workloads / ROTATED_EVERY);
        await_last_write(&cluster);
        println!(
            "{workloads} workloads: ready after {ready:.1} s, with {series} series. Records and Events are written after {:.0} s",
            began.elapsed().as_secs_f64()
        );

        let (cpu, writes) = (cpu_time(&monitor.process), all_writes(&cluster));
        std::thread::sleep(REST);
        let percent = (cpu_time(&monitor.process) - cpu) / REST.as_micros() as f64 * 100.0;
        println!("  percent of a core at rest: {}", against(2.0, percent));
        println!(
            "  writes at rest: {}",
            against(0.0, (all_writes(&cluster) - writes) as f64)
        );

        let unrotated = (0_usize..).filter(|it| !it.is_multiple_of(ROTATED_EVERY));
        let seconds = rotate(&cluster, &monitor, unrotated.take(ROTATIONS));
        let slowest = seconds.iter().copied().fold(0.0, f64::max);
        println!(
            "  seconds from a rotation to the metric: median {:.2}, slowest {}",
            median(&seconds),
            against(5.0, slowest)
        );
        assert_eq!(monitor.port.gaps(), "");
        let peak = monitor.process.peak_mib().unwrap();
        println!("  peak MiB: {}", against(200.0, peak));
        peaks.push(peak);
    }
    println!(
        "memory, ten times the workloads: {}",
        against(10.0, peaks[1] / peaks[0])
    );
}
