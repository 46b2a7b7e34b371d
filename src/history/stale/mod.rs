//! Which pods may hold a value from before a change.

mod cause;
mod change;
mod estimate;
mod old_copy;
mod owners;
mod recorded;
mod recording;
mod stale_workload;

pub use change::Rotation;
pub use old_copy::{OldCopies, Pasts, TemplateSources, way_past_an_old_copy};
pub use owners::{Owner, Owners};
pub use recording::Sighting;
pub use stale_workload::StaleWorkload;

#[cfg(test)]
mod tests;
