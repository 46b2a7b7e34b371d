//! The monitor or the restarter as a local process, and what its admin port says.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{Client, PATIENCE, Process, free_port, until};

pub struct Monitor {
    pub process: Process,
    pub port: MonitorPort,
}

pub struct MonitorPort(pub Client);

impl Monitor {
    /// Starts a `monitor` or `restarter` command, and waits until it is ready.
    pub fn start(mut command: Command) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let mut process = Process::start(command.env("ROLLOUT_GUARD_ADMIN_LISTEN", &address));
        let port = MonitorPort(Client::new(&format!("http://{address}"), b""));
        until("the monitor to be ready", || {
            assert!(process.is_running(), "{}", process.stderr());
            let reply = port.0.try_send("GET", "/readyz", b"");
            reply.is_ok_and(|reply| reply.code == 200)
        });
        Self { process, port }
    }
}

impl MonitorPort {
    pub fn metrics(&self) -> String {
        self.0.fetch("/metrics").text
    }

    pub fn gaps(&self) -> String {
        self.0.fetch("/gaps").text
    }

    /// Each sample that is not 0, as its metric, its labels' values and its value: `stale_pods secret/db shop Deployment web 2`.
    pub fn samples(&self) -> BTreeSet<String> {
        let mut samples = BTreeSet::new();
        for line in self.metrics().lines() {
            let Some(line) = line.strip_prefix("rollout_guard_") else {
                continue;
            };
            let (series, value) = line.rsplit_once(' ').unwrap();
            let mut words = vec![series.split('{').next().unwrap()];
            words.extend(series.split('"').skip(1).step_by(2));
            if value != "0" {
                samples.insert(format!("{} {value}", words.join(" ")));
            }
        }
        samples
    }

    /// Waits until it has these samples and no others.
    #[track_caller]
    pub fn await_samples(&self, expected: &[&str]) {
        let expected = BTreeSet::from_iter(expected.iter().map(|it| it.to_string()));
        let started = Instant::now();
        while self.samples() != expected && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(50));
        }
        assert_eq!(self.samples(), expected, "gaps: {}", self.gaps());
    }

    #[track_caller]
    pub fn await_gap(&self, words: &str) {
        until(words, || self.gaps().contains(words));
        assert!(!self.metrics().contains("_gaps 0"));
    }
}
