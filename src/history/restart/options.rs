//! What the user has asked of a run.

use std::num::NonZeroUsize;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct RunOptions {
    pub chosen_by: ChosenBy,
    pub method: Method,
    pub allows_downtime: bool,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Write the marker of the kind's own tool, and leave the rest to the controller.
    Marker,
    Eviction,
}

impl RunOptions {
    /// For `wait`, with or without `--restart`.
    pub fn all_at_once(settle: Option<SignedDuration>) -> Self {
        Self {
            chosen_by: ChosenBy::Name,
            method: Method::Marker,
            allows_downtime: false,
            parallel: NonZeroUsize::MAX,
            keeps_going: true,
            settle,
        }
    }

    pub fn is_picked(&self) -> bool {
        self.chosen_by == ChosenBy::Source
    }

    /// Whether only one workload at a time may have pods that are not proven.
    pub fn proves_each_workload(&self) -> bool {
        self.is_picked() && self.parallel.get() == 1 && !self.keeps_going
    }
}
