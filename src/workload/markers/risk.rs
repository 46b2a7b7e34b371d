//! A `null` in a manifest that makes a client-side apply remove the markers there.

#[derive(Debug, Clone)]
pub struct MarkerRisk {
    /// Where the markers live: `spec.template.metadata.annotations`.
    pub field: String,
    /// The manifest is the one that the stored object keeps from its last apply.
    pub is_last_applied: bool,
    /// On a custom resource, only the apply that brings the `null` removes anything.
    pub is_for_each_apply: bool,
}
