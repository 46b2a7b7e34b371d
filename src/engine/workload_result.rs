//! How a wait or a restart has ended for one workload.

use serde::Serialize;

use crate::history::{Ending, RolloutStatus};
use crate::policy::Offender;
use crate::workload::WorkloadRef;

#[derive(Debug, Clone, Serialize)]
pub struct WorkloadResult {
    pub workload: WorkloadRef,
    pub result: Ending,
    pub message: String,
    /// The names of the pods that are in the way. The message says why.
    pub pods: Vec<String>,
    /// Who undid the restart or made the violation, where an Event says so.
    pub offender: Option<Offender>,
    pub hint: Option<String>,
    /// It is done unless it has lost a restart, which cannot be told.
    #[serde(skip)]
    pub is_in_doubt: bool,
}

impl WorkloadResult {
    pub fn new(workload: &WorkloadRef, result: Ending, message: String) -> Self {
        Self {
            workload: workload.clone(),
            result,
            message,
            pods: Vec::new(),
            offender: None,
            hint: None,
            is_in_doubt: false,
        }
    }

    /// A status with no ending is a timeout.
    pub fn of(workload: &WorkloadRef, status: &RolloutStatus) -> Self {
        let ending = status.ending.unwrap_or(Ending::Timeout);
        Self {
            pods: status.pods.clone(),
            hint: status.hint.clone(),
            is_in_doubt: status.is_in_doubt,
            ..Self::new(workload, ending, status.message.clone())
        }
    }

    pub fn add_sentence(&mut self, sentence: &str) {
        self.message = format!("{} {sentence}", self.message);
    }
}
