//! What the restarter does about the sources of one namespace. Which pods are stale, and what a restart does next, are
//! asked of `stale` and `restart`. This decides only which workloads may be restarted, and when.

mod change;
mod doubt;
mod gate;
mod lifecycle;
mod named_reads;
mod namespace_view;
mod progress;
mod readers;
mod resource;
mod review;
mod settings;
mod stale_entry;
mod workload_entry;

pub use doubt::Doubt;
pub use gate::Gate;
pub use lifecycle::Upkeep;
pub use named_reads::with_named_reads;
pub use namespace_view::{NamespaceView, RecordsBySource};
pub use readers::Readers;
pub use resource::{Phase, ROTATION, Rotation, RotationStatus};
pub use review::{Next, Review};
pub use settings::RestarterSettings;

#[cfg(test)]
mod tests;
