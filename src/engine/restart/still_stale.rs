//! What a survey after the restart has found. A source may have been written again meanwhile, so only that is proof.

use anyhow::{Error, Result};

use super::scope::RestartScope;
use crate::cluster::Session;
use crate::engine::progress::Tell;
use crate::engine::survey::Checked;

#[derive(Default)]
pub struct StillStale {
    /// Each source's last change, and then `6 pods reading Secret db, 0 stale.`
    pub summary: Vec<String>,
    /// The names of the stale pods that the restart was about, and of those that it was told to leave.
    pub covered: Vec<String>,
    pub left_out: Vec<String>,
    pub gaps: Vec<Error>,
    pub remarks: Vec<String>,
    pub checked: Checked,
}

impl StillStale {
    pub async fn find(
        session: &Session,
        scope: &RestartScope<'_>,
        tell: &mut Tell<'_>,
    ) -> Result<Self> {
        let survey = scope.survey(session, scope.since, tell).await?;
        let (report, index) = (survey.report(), survey.snapshot.index_of_owners());
        let mut found = Self {
            summary: report.summary,
            gaps: report.gaps,
            remarks: report.remarks,
            checked: survey.checked(),
            ..Self::default()
        };
        for pod in survey.pods().filter(|pod| survey.is_stale(pod)) {
            if scope.covers(pod, &index) {
                found.covered.push(pod.name().to_owned());
            } else {
                found.left_out.push(pod.name().to_owned());
            }
        }
        Ok(found)
    }
}
