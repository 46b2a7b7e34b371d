//! What the tests, the demo and the benchmarks share: a real control plane on loopback, and the guard as a process.

// Each of those programs uses its own part.
#![allow(dead_code, unused_imports)]

mod argo_rollouts;
mod certificates;
mod control_plane;
mod guard;
mod http;
mod install;
mod monitor;
mod nodes;
mod process;
mod proxy;
mod rotations;
mod traces;
mod workload;

use std::time::{Duration, Instant};

use jiff::Timestamp;

pub use argo_rollouts::ArgoRollouts;
pub use certificates::Authority;
pub use control_plane::Cluster;
pub use guard::{Guard, binary, case, case_path, rollout_guard, shell};
pub use http::{Client, Reply, TlsStream, connect};
pub use install::{Install, NAMESPACE, helm_template};
pub use monitor::{Monitor, MonitorPort};
pub use process::{Process, Ran, by_workload, free_port, run};
pub use proxy::Proxy;
pub use rotations::{Rotations, annotated, entry_in, restarter_events, results_in};
pub use traces::assert_no_trace_of;
pub use workload::{KINDS, OPERATOR, RESTARTED_AT, Workload};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Far longer than anything takes. It ends a hang, and measures nothing.
const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until there is a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = look() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Polls until it is true.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// Kubernetes keeps whole seconds, so what comes next must not share one with what came before.
pub fn next_second() -> Timestamp {
    let second = Timestamp::now().as_second();
    until("the next second", || Timestamp::now().as_second() > second);
    Timestamp::from_second(second + 1).unwrap()
}

/// Repeats `work` on a thread of its own for as long as `disturb` runs, and gives what each round returned.
pub fn during<T: Send>(disturb: impl FnOnce(), mut work: impl FnMut() -> T + Send) -> Vec<T> {
    // The worker stops when the sender is gone, which a panic brings about too.
    let (running, stopped) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let goes_on = move || stopped.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty);
        let worker =
            scope.spawn(move || std::iter::from_fn(|| goes_on().then(&mut work)).collect());
        let running = running;
        disturb();
        drop(running);
        worker.join().unwrap()
    })
}

/// What a Markdown page has in its code blocks of that language.
pub fn code_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect()
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
