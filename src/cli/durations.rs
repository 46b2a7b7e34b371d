//! `--timeout` and `--settle`, which `wait` and `restart` share.

use clap::Args;
use jiff::SignedDuration;

use crate::history::restart::Timeout;

const LONGEST: SignedDuration = SignedDuration::from_hours(365 * 24);

#[derive(Args, Clone, Copy)]
pub struct Durations {
    /// How long new pods have to stay ready, with no container ending. It is outside --timeout [default: 10s, or as
    /// long as a liveness probe needs to end a container that has no readiness probe]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub settle: Option<SignedDuration>,
    /// For all workloads together, such as 90s or 1h30m. With 0 it looks once. Unless it is given, the time starts
    /// again with each workload's restart [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<SignedDuration>,
}

/// A value parser for clap.
pub fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    const EXPECTED: &str = "expected a duration with its unit, such as 90s or 5m";
    if text == "0" {
        return Ok(SignedDuration::ZERO);
    }
    match text.parse::<SignedDuration>() {
        Ok(duration) if !duration.is_negative() => Ok(duration.min(LONGEST)),
        _ => Err(EXPECTED),
    }
}

impl Durations {
    pub fn timeout(self) -> Timeout {
        self.timeout
            .map_or(Timeout::ForEachWorkload, Timeout::ForTheRun)
    }
}
