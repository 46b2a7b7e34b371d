//! What the step is given, and what it asks for. A workload is known by its index in the run.

use std::collections::BTreeMap;

use super::prerequisites::PodPrerequisites;
use crate::history::index::Index;
use crate::history::recorded_loss::RecordedLoss;
use crate::history::rollout_status::Consistency;
use crate::workload::WorkloadRef;
use crate::workload::markers::MarkerValue;

/// One look at the cluster.
///
/// Watches show all workloads, but can lag behind each other. So they only tell when to look closer: every verdict and
/// every write rests on a fresh read.
pub struct Look<'a> {
    pub index: Index<'a>,
    /// None if watches have filled the index. Otherwise the index speaks only of these workloads.
    pub fresh: Option<BTreeMap<usize, FreshRead>>,
    /// For the workloads that were read afresh. It was read after their pods.
    pub prerequisites: &'a PodPrerequisites,
    /// To the actions of the last pass.
    pub answers: Vec<(usize, Answer)>,
}

#[derive(Default)]
pub struct FreshRead {
    pub consistency: Consistency,
    /// What the guard's Events say that the workload has lost, oldest first.
    pub losses: Vec<RecordedLoss>,
}

#[derive(Debug)]
pub enum Action {
    /// Read the workload afresh for the next pass. If it is evicting, take its Lease first.
    Read,
    /// Send it once, and bring its answer to the next pass.
    Write(Write),
    /// Tell the user of a hazard that does not stop the write.
    Remark(String),
}

#[derive(Debug)]
pub enum Write {
    /// Only to the workload with the uid that the state holds. The same marker again restarts nothing twice.
    Marker(MarkerValue),
    /// Only of the pod with this uid, and only under the Lease.
    Eviction(WorkloadRef),
}

/// Each text is a sentence.
#[derive(Debug, Clone)]
pub enum Answer {
    /// With the generation that the write has made.
    MarkerStored(i64),
    Evicted,
    /// Nothing has happened, and the same request may work later.
    NotNow(String),
    /// It may have taken effect, or may yet.
    Unclear(String),
    Refused(String),
}
