//! What the platform team has asked of the restarter.

use jiff::SignedDuration;

use crate::workload::opt_in::RestarterMode;

#[derive(Debug, Clone, Copy)]
pub struct RestarterSettings {
    /// Of a namespace with no label.
    pub mode: RestarterMode,
    pub quiet_period: SignedDuration,
    pub may_evict: bool,
    pub reads_reloader: bool,
}
