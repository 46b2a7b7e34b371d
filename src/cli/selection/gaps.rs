//! What a selection holds, or may hold, that no rollout can be followed for.

use anyhow::Error;

#[derive(Default)]
pub struct Gaps {
    /// Workloads that cannot be checked, each with the reason: `CloneSet web (apps.kruise.io/v1alpha1), a kind that …`.
    pub unchecked: Vec<String>,
    /// Where more workloads may be: a kind that was not searched for the labels, or a chart that is not rendered.
    pub unsearched: Vec<String>,
    /// The objects and files that cannot be read.
    pub unreadable: Vec<Error>,
}

impl Gaps {
    /// A line for each workload and kind that is left out.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let left_out = self.unchecked.iter().chain(&self.unsearched);
        left_out.map(|gap| format!("not checked: {gap}"))
    }

    /// Ends a sentence which says that no workload was found.
    pub(super) fn as_afterword(&self) -> String {
        self.remarks().map(|line| format!("; {line}")).collect()
    }
}
