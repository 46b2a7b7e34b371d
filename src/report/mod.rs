//! Findings out: JSON lines, Kubernetes Events and metrics. No verdict ever waits for any of them.

mod admin;
mod bounded_label;
mod events;
mod gaps;
mod metrics;
mod reporter;
mod spool;

pub use admin::{ProcessStatus, admin_router};
pub use events::{EventRecorder, EventWriter};
pub use gaps::Gaps;
pub use metrics::{Metrics, OPEN_METRICS, ReviewOutcome};
pub use reporter::Reporter;
pub use spool::Spool;
