//! What the monitor publishes: a problem of `scan`, or a workload's stale pods.

use jiff::Timestamp;

use crate::engine::watched::StalePods;
use crate::history::checks::CheckResult;
use crate::workload::WorkloadRef;
use crate::workload::sources::Source;

#[derive(Clone)]
pub struct Problem {
    pub id: ProblemId,
    /// The value of its series.
    pub value: usize,
    pub since: Option<Timestamp>,
    /// What is wrong, and the fix.
    pub message: String,
}

/// It stays the same for as long as the problem lasts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProblemId {
    pub workload: WorkloadRef,
    pub topic: Topic,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Topic {
    Check(&'static str),
    StalePods(Source),
}

impl Topic {
    /// `restart-reverted` becomes `RestartReverted`.
    pub fn event_reason(&self) -> String {
        let Self::Check(name) = self else {
            return "PodsStale".to_owned();
        };
        let capitalized = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
        name.split('-').map(capitalized).collect()
    }
}

impl From<CheckResult> for Problem {
    fn from(result: CheckResult) -> Self {
        Self {
            id: ProblemId {
                workload: result.workload,
                topic: Topic::Check(result.check),
            },
            value: 1,
            since: result.since,
            message: result.message,
        }
    }
}

impl From<StalePods> for Problem {
    fn from(stale: StalePods) -> Self {
        Self {
            id: ProblemId {
                workload: stale.workload,
                topic: Topic::StalePods(stale.source),
            },
            value: stale.pods,
            since: Some(stale.since),
            message: match stale.fix {
                Some(fix) => format!("{} Fix: {fix}", stale.message),
                None => stale.message,
            },
        }
    }
}
