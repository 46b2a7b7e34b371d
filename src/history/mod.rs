//! What a workload's revisions and pods show: `scan`'s checks, a rollout's status, stale pods and a restart's plan.
//! No I/O, and the time is an argument.

pub mod checks;
mod diagnostics;
mod goal;
mod health;
mod index;
mod leftovers;
mod lost_restart;
mod observed_restart;
mod pod_names;
mod pods_in_the_way;
mod recorded_loss;
pub mod restart;
mod rollout_status;
pub mod stale;
mod tracker;
mod workload_history;

pub use diagnostics::{Diagnostics, Warning};
pub use health::{Health, HealthLog};
pub use index::{Index, Ownership};
pub use observed_restart::ObservedRestart;
pub use recorded_loss::RecordedLoss;
pub use rollout_status::{Consistency, Ending, RevertedMarker, RolloutStatus};
pub use tracker::{Assessment, Tracker, TrackerStage};
pub use workload_history::WorkloadHistory;

#[cfg(test)]
mod tests;
