//! A finding as it waits in the queue.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use jiff::Timestamp;

use crate::policy::{Action, Finding};

/// Seeded at random, so that nobody can pick two names with one hash.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Mostly the finding's JSON line. In a flood few notices are ever opened, and freeing a finding's many strings late,
/// on another thread, would be a tenth of a denial's cost.
#[derive(Clone)]
pub(super) struct Notice {
    /// Hashes of the workload and of the offence. A repeat has the same two.
    pub workload: u64,
    pub offence: u64,
    pub action: Action,
    pub line: String,
    /// What the line rounds or leaves out.
    pub time: Timestamp,
    violation: bool,
    controller: Option<String>,
}

impl Notice {
    /// `line` is the finding as JSON.
    pub fn new(finding: Finding, line: String) -> Self {
        let (workload, offence) = (HASHER.hash_one(&finding.workload), HASHER.hash_one(finding.offence()));
        let Finding { action, time, violation, controller, .. } = finding;
        Self { workload, offence, action, line, time, violation, controller }
    }

    pub fn open(&self) -> Finding {
        let finding = serde_json::from_str(&self.line).expect("a finding reads back from its own line");
        Finding { time: self.time, violation: self.violation, controller: self.controller.clone(), ..finding }
    }
}
