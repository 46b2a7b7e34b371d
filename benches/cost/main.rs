//! What the guard costs. `scripts/bench` runs it; docs/performance.md has the method. Linux only.

#[path = "../../tests/harness/mod.rs"]
mod harness;

mod api_server;
mod command;
mod logs;
mod monitor;
mod restarter;
mod reviews;
mod rotated_cluster;
mod rotation;
mod scan;
mod wait;

use harness::Process;

/// A name for the command line, and what it measures.
type Part = (&'static str, fn());

const PARTS: &[&[Part]] = &[
    reviews::PARTS,
    &[
        ("latency", api_server::latency),
        ("fight", api_server::fight),
    ],
    scan::PARTS,
    wait::PARTS,
    rotation::PARTS,
    logs::PARTS,
    monitor::PARTS,
    restarter::PARTS,
];

fn main() {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let parts = PARTS.concat();
    let names: Vec<_> = parts.iter().map(|(name, _)| *name).collect();
    assert!(
        wanted.iter().all(|name| names.contains(&name.as_str())),
        "the parts are {names:?}"
    );
    for (name, measure) in parts {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}");
            measure();
        }
    }
}

/// The CPU time of all its threads so far, in microseconds.
fn cpu_time(process: &Process) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.child.id()))
        .unwrap()
        .flatten();
    let stats =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    stats
        .map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap())
        .sum::<f64>()
        / 1000.0
}

fn quantile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

fn median(samples: &[f64]) -> f64 {
    quantile(samples, 0.5)
}

/// How long it took, in microseconds.
fn timed(work: impl FnOnce()) -> f64 {
    let started = std::time::Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e6
}

fn against(target: f64, value: f64) -> String {
    format!(
        "{value:.2} (target {target}: {})",
        if value <= target { "met" } else { "MISSED" }
    )
}
