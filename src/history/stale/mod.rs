//! Which pods may hold another value than their source has now.
//!
//! `held_value.rs` has the one rule. `--since`, `estimate.rs` and `recorded.rs` only fill the history that it asks.

mod cause;
mod estimate;
mod evidence;
mod examination;
mod forgetting;
mod held_value;
mod last_change;
mod limits;
mod old_copy;
mod pod_order;
mod readers;
mod recorded;
mod recording;
mod release;
mod replacement;
mod stale_workload;
mod story;
mod verdict;
mod write_time;

pub use cause::Verdict;
pub use evidence::{Copies, Evidence};
pub use last_change::SourceChange;
pub use old_copy::way_past_an_old_copy;
pub use readers::NamespacePods;
pub use recorded::changed_at;
pub use recording::{Recorder, SourceEvent};
pub use replacement::{ByHand, needs_eviction};
pub use stale_workload::StaleWorkload;

#[cfg(test)]
mod tests;
