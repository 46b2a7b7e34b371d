//! `--timeout`, and the parser that `--settle` shares with it.

use std::time::Duration;

use clap::Args;
use jiff::SignedDuration;

use crate::engine::Deadline;

const LONGEST: SignedDuration = SignedDuration::from_hours(365 * 24);

#[derive(Args, Clone, Copy)]
pub struct Timeout {
    /// For all workloads together, such as 90s or 1h30m. With 0 it looks once
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,
}

/// A value parser for clap.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    const EXPECTED: &str = "expected a duration with its unit, such as 90s or 5m";
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let signed: SignedDuration = text.parse().map_err(|_| EXPECTED)?;
    signed.min(LONGEST).try_into().map_err(|_| EXPECTED)
}

impl Timeout {
    pub fn start(self) -> Deadline {
        Deadline::after(self.timeout)
    }
}
