//! A restart with its proof. A source may have been written again meanwhile, so only a survey afterwards is one.

use anyhow::{Result, anyhow};
use jiff::Timestamp;

use super::refusals;
use super::run::{Outcome, Restart};
use super::summary::{StillStale, Summary};
use crate::engine::progress::OnProgress;
use crate::engine::receipt::Receipt;
use crate::engine::report::Report;
use crate::engine::survey::Survey;
use crate::engine::workload_result::WorkloadResult;

impl Restart<'_> {
    /// It tells the results as they come, so the report has none. `unchecked` are the workloads that it cannot restart.
    pub async fn run_and_prove<T>(
        &self,
        is_dry_run: bool,
        unchecked: &[String],
        mut receipt: Option<&mut Receipt>,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Report<T>> {
        let (scope, follow) = (&self.scope, &self.follow);
        let mut planned = follow.interruption.may_end(self.plan(on_progress)).await?;
        let (began, candidates) = (planned.began, &mut planned.candidates);
        let how_to_go_on = self.how_to_go_on(began);
        let mut outcome = Outcome {
            excluded: std::mem::take(&mut candidates.excluded),
            ..Outcome::default()
        };
        if let Some(receipt) = &mut receipt {
            receipt.excluded.clone_from(&outcome.excluded);
            receipt.checked = candidates
                .survey
                .as_ref()
                .map(Survey::checked)
                .unwrap_or_default();
        }
        for refusal in candidates.refusals.drain(..) {
            outcome.tell(refusal, on_progress);
        }

        let mut report = Report::default();
        let mut survey = None;
        if is_dry_run {
            for workload in planned.plan.rehearse() {
                if workload.needed_nothing() {
                    outcome.up_to_date += 1;
                } else {
                    outcome.tell(
                        WorkloadResult::of(&workload.workload, &workload.status),
                        on_progress,
                    );
                }
            }
            survey = planned.candidates.survey;
        } else {
            let carried_out = self.carry_out(planned, &mut outcome, on_progress).await;
            carried_out.map_err(|error| anyhow!("{error:#} {how_to_go_on}"))?;
            if scope.picks_by_source() {
                match follow
                    .interruption
                    .may_end(scope.survey(self.session, scope.since, on_progress))
                    .await
                {
                    Ok(afterwards) => survey = Some(afterwards),
                    Err(error) => report.gaps.push(error),
                }
            }
        }

        let mut still_stale = None;
        if let Some(survey) = &survey {
            let found = self.judge(survey, &mut outcome, &mut report, on_progress);
            // After a dry run the pods are still stale, as they should be.
            if !is_dry_run {
                still_stale = Some(found);
            }
        }
        match (receipt, &survey) {
            (Some(receipt), Some(survey)) => receipt.checked = survey.checked(),
            (Some(receipt), None) if !scope.picks_by_source() => {
                match follow
                    .interruption
                    .may_end(scope.check_named(self.session, began, on_progress))
                    .await
                {
                    Ok(checked) => receipt.checked = checked,
                    Err(error) => report
                        .gaps
                        .push(error.context("cannot list the pods for the receipt")),
                }
            }
            _ => {}
        }

        report.has_a_problem = outcome.results.iter().any(|it| it.result.is_a_problem())
            || still_stale
                .as_ref()
                .is_some_and(|it| !it.covered.is_empty())
            || !unchecked.is_empty();
        let summary = Summary {
            outcome: &outcome,
            unchecked,
            still_stale: still_stale.as_ref(),
            is_dry_run,
            how_to_go_on: &how_to_go_on,
        };
        report.summary = summary.lines();
        Ok(report)
    }

    /// Only now are the pods refused that no restart reaches, since a Job may have ended meanwhile.
    fn judge<T>(
        &self,
        survey: &Survey,
        outcome: &mut Outcome,
        report: &mut Report<T>,
        on_progress: &mut OnProgress,
    ) -> StillStale {
        let index = survey.snapshot.index_of_owners();
        let stale = survey.pods().filter(|pod| survey.is_stale(pod));
        let (covered, left_out): (Vec<_>, Vec<_>) =
            stale.partition(|pod| self.scope.covers(pod, &index));
        for refusal in refusals::out_of_reach(survey, &covered, &index) {
            outcome.tell(refusal, on_progress);
        }
        let of_survey = survey.report();
        report.gaps.extend(of_survey.gaps);
        report.remarks = of_survey.remarks;
        StillStale {
            summary: of_survey.summary,
            covered: covered.iter().map(|pod| pod.name().to_owned()).collect(),
            left_out: left_out.iter().map(|pod| pod.name().to_owned()).collect(),
        }
    }

    /// How to continue without replacing a pod twice. A duration would count from a later time by then.
    fn how_to_go_on(&self, began: Timestamp) -> String {
        let since = match self.scope.since {
            None if !self.scope.picks_by_source() => Some(began),
            since if self.scope.since_is_a_duration => since,
            _ => None,
        };
        match since {
            Some(since) => format!("To go on, run the same command with --since {since}"),
            None => "To go on, run the same command again".to_owned(),
        }
    }
}
