//! How far a workload's rollout has come, by its status.

use super::json::{self, Misread, Raw};

/// The counts that controllers publish. They omit a zero.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    pub observed_generation: i64,
    pub replicas: i64,
    pub updated_replicas: i64,
    pub available_replicas: i64,
    pub desired_number_scheduled: i64,
    pub updated_number_scheduled: i64,
    pub number_available: i64,
}

impl Progress {
    pub fn read(status: Raw) -> Result<Self, Misread> {
        let mut progress = Self::default();
        json::members(Some(status), |key, value| {
            let count = match &*key {
                "observedGeneration" => &mut progress.observed_generation,
                "replicas" => &mut progress.replicas,
                "updatedReplicas" => &mut progress.updated_replicas,
                "availableReplicas" => &mut progress.available_replicas,
                "desiredNumberScheduled" => &mut progress.desired_number_scheduled,
                "updatedNumberScheduled" => &mut progress.updated_number_scheduled,
                "numberAvailable" => &mut progress.number_available,
                _ => return,
            };
            // An Argo Rollout writes its observed generation as a string.
            *count = value.text().parse().unwrap_or(0);
        })?;
        Ok(progress)
    }

    /// Whether the controller has acted on this generation of the workload.
    pub fn has_seen(&self, generation: i64) -> bool {
        self.observed_generation >= generation.max(1)
    }

    /// Whether the controller has seen this generation and counts no old pod.
    pub fn is_settled(&self, kind: &str, generation: i64) -> bool {
        let old_pods_left = match kind {
            "DaemonSet" => self.updated_number_scheduled < self.desired_number_scheduled,
            _ => self.replicas > self.updated_replicas,
        };
        self.has_seen(generation) && !old_pods_left
    }
}
