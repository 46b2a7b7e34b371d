//! Restart markers: which they are, where they live, and how one is lost.

mod change;
mod held;
mod hidden;
mod patch;
mod risk;
mod slot;
mod summary;
mod table;
mod variables;

pub use change::{Change, is_same_second, marker_change, scheduled_change};
pub use held::HeldMarkers;
pub use hidden::{HIDDEN, is_hidden, shown};
pub use patch::{Release, Restoration, release_patch, restoring_patch};
pub use risk::MarkerRisk;
pub use slot::{AnnotationMap, GuardedValue, Location, Slot, mask_of};
pub use summary::{MarkerValue, TemplateSummary};
pub use table::{KindLocation, MarkerPattern, Markers, built_in_fields};

/// The marker that `kubectl rollout restart` writes, and the field manager that it declares.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
pub const RESTART_MANAGER: &str = "kubectl-rollout";
