//! Which pods predate a change.

mod change;
mod owners;
mod stale_workload;

pub use change::Change;
pub use owners::Owners;
pub use stale_workload::StaleWorkload;

#[cfg(test)]
mod tests;
