//! A restart's plan: which pods have to go, what could go wrong, and in which order the workloads begin.

pub mod eviction;
mod hazard;
mod plan;
mod request;
mod schedule;
mod surroundings;

pub use plan::{RestartAction, RestartPlan, Step};
pub use request::{Method, OldPods, RestartRequest};
pub use schedule::{Schedule, Standing, Turn};
pub use surroundings::{SourceQuestion, SourceState, Surroundings};
