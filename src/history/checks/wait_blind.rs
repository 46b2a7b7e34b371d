//! Helm's legacy wait would pass with no pod ready.

use super::check::{Check, Observation, Scanned};
use crate::workload::text::count;

pub static CHECK: Check = Check {
    on_workload: check,
    ..Check::named("wait-blind")
};

fn check(scanned: &Scanned) -> Option<Observation> {
    let workload = scanned.history.workload;
    let (desired, max_unavailable) = (
        workload.plan.desired,
        workload.plan.max_unavailable.as_ref()?,
    );
    let has_pods_to_miss = desired > 0;
    if !has_pods_to_miss || max_unavailable.pods < desired {
        return None;
    }
    Some(Observation::info(format!(
        "With {} and maxUnavailable {}, Helm 3's --wait and Helm 4's --wait=legacy pass with no pod ready. \
         Fix: lower maxUnavailable, or follow helm with: rollout-guard wait {}",
        count(desired, "replica"),
        max_unavailable.setting,
        workload.reference.kubectl_arguments()
    )))
}
