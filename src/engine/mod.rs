//! The commands' jobs. Each takes plain options, sends its progress as values and returns what it has found.
//!
//! Flags, printing and signals belong to `cli`.

mod deadline;
pub mod diagnostics;
pub mod findings;
pub mod follow;
mod progress;
pub mod restart;
mod since;
mod source_content;
pub mod survey;
mod workload_result;

pub use deadline::Deadline;
pub use progress::{Progress, Tell};
pub use since::Since;
pub use workload_result::WorkloadResult;
