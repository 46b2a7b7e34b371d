//! A Rotation's end. It is `Done` only if a list of the pods and a look at the source, both made just now, say so.

use anyhow::anyhow;
use serde_json::Value;

use super::contents::Contents;
use super::visit::Reconciler;
use crate::engine::receipt::Receipt;
use crate::engine::report::Report;
use crate::engine::survey::Survey;
use crate::history::Ending;
use crate::history::rotation::{Phase, Readers, RotationStatus};
use crate::workload::text::{count, some_names};

const MOST_PODS_IN_A_RECEIPT: usize = 300;

/// With its message.
pub fn final_phase(readers: &Readers, status: &RotationStatus) -> (Phase, String) {
    if status.stale_pods > 0 {
        let mut left = Vec::from_iter(&status.workloads);
        left.retain(|it| !matches!(it.result, Some(Ending::Done | Ending::Deleted)));
        let names = some_names(left.iter().map(|it| it.workload.kubectl_name()));
        let pods = count(status.stale_pods, "stale pod");
        return (
            Phase::Partial,
            format!("{pods} left, of {names}. Each has its fix under workloads."),
        );
    }
    match readers.gaps().first() {
        Some(gap) => (
            Phase::Partial,
            format!("Some pods cannot be checked: {gap}."),
        ),
        None => {
            let pods = count(readers.pods.len(), "pod");
            (
                Phase::Done,
                format!("{pods} reading {}, 0 stale.", readers.record.source),
            )
        }
    }
}

impl Reconciler<'_> {
    /// As `restart --receipt` writes it.
    pub(super) fn receipt(&self, contents: &Contents, readers: &Readers) -> Value {
        let ids = foldhash::HashSet::from_iter(readers.pods.iter().map(|pod| &pod.id));
        let mut snapshot = contents.snapshot.clone();
        snapshot.retain_pods(|pod| ids.contains(&pod.id));
        let evidence = readers
            .view
            .evidence_on(&readers.record.source, &readers.pods);
        let survey = Survey::of(snapshot, evidence);
        let mut report = Report::<()> {
            has_a_problem: readers.count_stale_pods() > 0,
            gaps: readers.gaps().into_iter().map(|gap| anyhow!(gap)).collect(),
            remarks: survey.report().remarks,
            ..Report::default()
        };

        let mut receipt = Receipt::of_the_restarter(self.cluster, self.user.clone());
        receipt.checked = survey.checked();
        let omitted = receipt.checked.keep_at_most(MOST_PODS_IN_A_RECEIPT);
        if omitted > 0 {
            let pods = count(omitted, "more pod");
            report.remarks.push(format!(
                "{pods} did not fit. None has a worse verdict than those listed"
            ));
        }
        receipt.conclude(&report);
        serde_json::to_value(receipt).expect("a receipt is plain data")
    }
}
