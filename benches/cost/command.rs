//! The time and the memory that one command takes.

use std::fmt;
use std::time::{Duration, Instant};

use crate::harness::{Process, Ran};
use crate::median;

const LOOK_EVERY: Duration = Duration::from_millis(2);

pub struct Cost {
    pub seconds: f64,
    pub peak_mib: f64,
}

impl Cost {
    /// The median time of some runs, and the most memory that any of them held.
    pub fn of(runs: &[Self]) -> Self {
        let times: Vec<_> = runs.iter().map(|run| run.seconds).collect();
        Self {
            seconds: median(&times),
            peak_mib: runs.iter().map(|run| run.peak_mib).fold(0.0, f64::max),
        }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2} s, {:.0} MiB", self.seconds, self.peak_mib)
    }
}

/// It has no time limit, since kubectl can take longer than a test may.
pub fn run(start: impl FnOnce() -> Process) -> (Cost, Ran) {
    let (started, mut peak_mib) = (Instant::now(), 0.0_f64);
    let mut process = start();
    while process.is_running() {
        peak_mib = peak_mib.max(process.peak_mib().unwrap_or_default());
        std::thread::sleep(LOOK_EVERY);
    }
    let seconds = started.elapsed().as_secs_f64();
    (Cost { seconds, peak_mib }, process.finish())
}
