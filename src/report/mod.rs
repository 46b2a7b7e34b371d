//! Findings out: JSON lines, Kubernetes Events and metrics. No verdict ever waits for any of them.

mod bounded_label;
mod events;
mod metrics;
mod reporter;
mod spool;

pub use events::{EventRecorder, EventWriter};
pub use metrics::{Metrics, OPEN_METRICS, ReviewOutcome};
pub use reporter::Reporter;
pub use spool::Spool;
