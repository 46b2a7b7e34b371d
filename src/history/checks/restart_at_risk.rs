//! The next apply will remove any restart marker.

use super::check::{Check, Observation, ScanContext, Scanned, Severity};
use crate::workload::markers::{AnnotationMap, MarkerRisk};

pub static CHECK: Check = Check {
    on_workload: |Scanned { history, scan, .. }| check(&history.workload.id, scan, Severity::Info),
    // No later scan or wait could show that such a workload has lost a restart.
    on_other_workload: |workload, scan| check(&workload.id, scan, Severity::Problem),
    ..Check::named("restart-at-risk")
};

/// `of_a_single_loss` is the severity where the markers are not removed by each apply.
fn check(workload_id: &str, scan: &ScanContext, of_a_single_loss: Severity) -> Option<Observation> {
    let MarkerRisk {
        field,
        is_last_applied,
        is_for_each_apply,
    } = scan.risks.get(workload_id)?;
    let subject = if *is_last_applied {
        "The last applied configuration"
    } else {
        "The manifest"
    };
    let fault = if field == AnnotationMap::TEMPLATE.path {
        format!("{subject} has `annotations: null` on the pod template")
    } else {
        format!("{subject} has `null` at {field}")
    };
    if !is_for_each_apply {
        return Some(Observation::new(
            of_a_single_loss,
            format!(
                "{fault}. On a custom resource only two applies remove restart markers for that: the one that brings the \
             `null`, and the one that takes it away."
            ),
        ));
    }
    let key = field.rsplit('.').next().unwrap_or_default();
    Some(Observation::problem(format!(
        "{fault}, so each apply removes restart markers. Fix: render `{key}` only when it is not empty, or use \
         server-side apply. The apply that brings this fix removes a marker one last time, so restart after it."
    )))
}
