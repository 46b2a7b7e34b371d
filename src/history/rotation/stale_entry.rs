//! Why a workload keeps its stale pods, and its fix.

use super::readers::Readers;
use super::workload_entry::{Attempt, WorkloadEntry};
use crate::history::restart::{Method, Task, WorkloadState};
use crate::history::stale::StaleWorkload;
use crate::history::{Ending, RolloutStatus, WorkloadHistory};
use crate::workload::opt_in::{RESTART_ALLOW, RESTART_ON};
use crate::workload::{Pod, WorkloadRef};

impl<'a> Readers<'a> {
    /// For an opted-in workload with this plan. None if it may be restarted.
    ///
    /// `is_full` says that the Rotation could not remember another attempt.
    pub(super) fn why_left(
        &self,
        planned: &WorkloadState,
        history: &WorkloadHistory<'a>,
        entry: &WorkloadEntry,
        is_full: bool,
    ) -> Option<RolloutStatus> {
        // An old pod that is not stale has crashed on an earlier value.
        let is_due = history.pods.iter().any(|pod| {
            self.is_stale_by_a_recorded_change(pod)
                || (planned.is_old_pod(&pod.id) && !self.is_stale(pod))
        });
        let has_had_its_attempt = entry.attempt >= Some(Attempt::of(planned));
        let (ending, why) = match (self.view.opt_in(history.workload).mistake, &planned.task) {
            _ if has_had_its_attempt && entry.result.is_some_and(Ending::is_a_problem) => {
                return Some(result_of_its_attempt(entry, planned));
            }
            _ if has_had_its_attempt => (Ending::Skipped, "It has had its one attempt."),
            (Some(mistake), _) => (Ending::Refused, mistake),
            _ if !is_due => (
                Ending::Skipped,
                "The monitor has recorded no change of value, and an estimate starts no restart.",
            ),
            (_, Task::Refuse(refusal)) => return Some(refusal.clone()),
            _ if is_full => (Ending::Skipped, "Too many other restarts have not worked."),
            _ => return None,
        };
        let mut status = self.as_stale_tells_it(&history.pods).unwrap_or_default();
        status.ending = Some(ending);
        status.add_sentence(why);
        Some(status)
    }

    /// For an owner that the restarter has no leave to restart, or no way. None if none of its pods is stale.
    pub(super) fn why_left_alone(
        &self,
        owner: &WorkloadRef,
        pods: &[&'a Pod],
    ) -> Option<RolloutStatus> {
        let mut status = self.as_stale_tells_it(pods)?;
        let Some(workload) = self.view.workload(owner) else {
            status.ending = Some(Ending::Refused);
            status.add_sentence("The restarter cannot replace such pods.");
            return Some(status);
        };
        let source = self.record.source.kubectl_name();
        let no_opt_in = format!("It has not opted in: no {RESTART_ON} names {source}.");
        status.add_sentence(self.view.opt_in(workload).mistake.unwrap_or(&no_opt_in));
        Some(status)
    }

    /// Of one owner's pods, with the fix for that owner alone.
    fn as_stale_tells_it(&self, pods: &[&'a Pod]) -> Option<RolloutStatus> {
        let (view, source) = (self.view, &self.record.source);
        let line = StaleWorkload::find_all(&self.evidence, pods, &view.index).pop()?;
        let workload = line.restartable.first().and_then(|it| view.workload(it));
        let by_name = workload.map(|it| view.opt_in(it).sources_by_name(&[source]));
        // The command knows only of the sources that a container names.
        let hint = if by_name.is_some_and(|it| it.contains(source)) {
            line.fix_by_name()
        } else {
            line.fix_for_its_workloads()
        };
        Some(RolloutStatus {
            hint,
            pods: line.pods.iter().map(|it| (*it).to_owned()).collect(),
            ..RolloutStatus::ended_as(Ending::Skipped, line.message)
        })
    }
}

fn result_of_its_attempt(entry: &WorkloadEntry, planned: &WorkloadState) -> RolloutStatus {
    let mut status = RolloutStatus {
        ending: entry.result,
        hint: entry.hint.clone(),
        pods: entry.pods.clone(),
        ..RolloutStatus::in_progress(entry.message.clone())
    };
    let needs_eviction = matches!(
        entry.result,
        Some(Ending::RestartReverted | Ending::OnDelete)
    );
    if needs_eviction
        && planned.means.method == Method::Marker
        && !entry.message.contains(RESTART_ALLOW)
    {
        status.add_sentence(&format!(
            "With {RESTART_ALLOW}: evict and the chart's restarter.mayEvict, the restarter would evict its pods."
        ));
    }
    status
}
