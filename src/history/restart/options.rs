//! What the user has asked of a run.

use std::num::NonZeroUsize;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct RunOptions {
    pub chosen_by: ChosenBy,
    /// The plan may give a workload means of its own.
    pub means: Means,
    /// Nobody has typed a command, so no advice is about its flags.
    pub is_unattended: bool,
    /// How many workloads roll out at once.
    pub parallel: NonZeroUsize,
    /// No workload waits for another's result.
    pub keeps_going: bool,
    /// How long new pods have to stay ready. With none, that depends on their probes.
    pub settle: Option<SignedDuration>,
}

/// How the pods that have to go were chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChosenBy {
    /// All pods of the workloads that were named.
    Name,
    /// Their pods from before a time.
    Age,
    /// The stale pods. Their workloads are *picked*.
    Source,
}

/// How a workload's pods may be replaced.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Means {
    pub method: Method,
    pub allows_downtime: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Write the marker of the kind's own tool, and leave the rest to the controller.
    #[default]
    Marker,
    Eviction,
}

impl RunOptions {
    /// For `wait`, with or without `--restart`.
    pub fn all_at_once(settle: Option<SignedDuration>) -> Self {
        Self {
            chosen_by: ChosenBy::Name,
            means: Means::default(),
            is_unattended: false,
            parallel: NonZeroUsize::MAX,
            keeps_going: true,
            settle,
        }
    }

    /// For the restarter: as `restart SOURCE` with no flag.
    pub fn unattended() -> Self {
        Self {
            chosen_by: ChosenBy::Source,
            means: Means::default(),
            is_unattended: true,
            parallel: NonZeroUsize::MIN,
            keeps_going: false,
            settle: None,
        }
    }

    pub fn with(self, means: Means) -> Self {
        Self { means, ..self }
    }

    pub fn is_picked(&self) -> bool {
        self.chosen_by == ChosenBy::Source
    }

    /// Whether only one workload at a time may have pods that are not proven.
    pub fn proves_each_workload(&self) -> bool {
        self.is_picked() && self.parallel.get() == 1 && !self.keeps_going
    }
}
