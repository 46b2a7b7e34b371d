//! The results for what a survey has found, and no restart can mend.

use std::collections::BTreeMap;

use crate::engine::survey::Survey;
use crate::engine::workload_result::WorkloadResult;
use crate::history::stale::{ByHand, StaleWorkload};
use crate::history::{Ending, Index};
use crate::workload::text::some_names;
use crate::workload::{Pod, WorkloadRef};

/// Of the owners of those stale pods that nothing here can restart.
pub(super) fn out_of_reach<'a>(
    survey: &Survey,
    pods: &[&'a Pod],
    index: &Index<'a>,
) -> Vec<WorkloadResult> {
    let mut by_owner: BTreeMap<_, Vec<&Pod>> = BTreeMap::new();
    for pod in pods {
        if index.ownership(pod).workload().is_none() && !would_get_the_old_value(survey, pod) {
            by_owner
                .entry(index.topmost_owner(pod))
                .or_default()
                .push(pod);
        }
    }
    let refusal = |(owner, pods): (&WorkloadRef, Vec<&Pod>)| {
        let by_hand = ByHand::of(pods[0]);
        let pods = Vec::from_iter(pods.iter().map(|pod| pod.name().to_owned()));
        let message = format!("{by_hand} Still stale: {}.", some_names(&pods));
        WorkloadResult {
            hint: Some(by_hand.fix(&pods, &owner.namespace)),
            pods,
            ..WorkloadResult::new(owner, Ending::Refused, message)
        }
    };
    by_owner.into_iter().map(refusal).collect()
}

/// Whether its replacement would get the very value that is to go.
pub(super) fn would_get_the_old_value(survey: &Survey, pod: &Pod) -> bool {
    let causes = survey.evidence.causes(pod);
    causes
        .iter()
        .any(|it| it.reason.is_about_the_present_value())
}

/// Of the sources that still have the old value, and of the workloads of these pods, which would get it again.
pub(super) fn for_the_old_value<'a>(
    survey: &Survey,
    pods: &[&'a Pod],
    index: &Index<'a>,
) -> Vec<WorkloadResult> {
    let mut lines = survey.lines();
    lines.retain(StaleWorkload::is_about_the_present_value);
    let refusal = |workload, line: &StaleWorkload| WorkloadResult {
        hint: line.fix(None),
        ..WorkloadResult::new(workload, Ending::Refused, line.message.clone())
    };
    let mut refusals = BTreeMap::new();
    for line in lines.iter().filter(|line| line.pods.is_empty()) {
        refusals.insert(&line.workload, refusal(&line.workload, line));
    }
    for pod in pods {
        let topmost = index.topmost_owner(pod);
        let workload = index.ownership(pod).workload().unwrap_or(topmost);
        let is_its_line =
            |line: &&StaleWorkload| line.workload == *topmost && line.pods.contains(pod.name());
        if let Some(line) = lines.iter().find(is_its_line) {
            let result = refusals.entry(workload).or_insert_with(|| {
                let mut result = refusal(workload, line);
                result.add_sentence("A new pod would get the old value too.");
                result
            });
            result.pods.push(pod.name().to_owned());
        }
    }
    refusals.into_values().collect()
}
