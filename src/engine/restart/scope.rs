//! What a restart is about, and which pods of a survey that covers.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use jiff::Timestamp;

use super::exclusion::Exclusion;
use crate::cluster::Session;
use crate::engine::progress::OnProgress;
use crate::engine::survey::{self, Checked, Question, Survey};
use crate::history::{Index, Ownership};
use crate::workload::api_kind::REPLICA_SET;
use crate::workload::sources::{OldValue, Source};
use crate::workload::{Pod, Target, WorkloadRef};

/// What the user has asked to have restarted.
#[derive(Default)]
pub struct RestartScope<'a> {
    /// They pick the workloads that read them.
    pub sources: Vec<Source>,
    /// `--stale`: any source picks the workloads that have a stale pod.
    pub is_a_sweep: bool,
    /// With sources, these narrow what is picked. None when no workload was named.
    pub named: Option<Vec<Target>>,
    pub exclusions: Vec<Exclusion>,
    pub since: Option<Timestamp>,
    /// The user gave that time as a duration, which would count from a later time in another run.
    pub since_is_a_duration: bool,
    /// A workload whose new pods would get it is refused.
    pub old_value: Option<&'a OldValue>,
}

impl RestartScope<'_> {
    pub(super) fn picks_by_source(&self) -> bool {
        self.is_a_sweep || !self.sources.is_empty()
    }

    /// A sweep is about the named workloads alone, so that another team's pods cannot fail it.
    pub(super) async fn survey(
        &self,
        session: &Session,
        since: Option<Timestamp>,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Survey> {
        let question = Question {
            sources: &self.sources,
            since,
            old_value: self.old_value,
            needs_all_owners: true,
            needs_fixes: false,
        };
        let mut survey = survey::take(session, &question, on_progress).await?;
        if self.is_a_sweep {
            let index = survey.snapshot.index_of_owners();
            let named = survey.pods().filter(|pod| self.is_named(pod, &index));
            let named = HashSet::<_>::from_iter(named.map(|pod| pod.id.clone()));
            survey.snapshot.retain_pods(|pod| named.contains(&pod.id));
        }
        Ok(survey)
    }

    /// With no source, a survey by age of each namespace that has a named workload.
    pub(super) async fn surveys_of_named(
        &self,
        session: &Session,
        since: Timestamp,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Vec<Survey>> {
        let named = self.named.iter().flatten();
        let mut surveys = Vec::new();
        for namespace in BTreeSet::from_iter(named.filter_map(|it| it.namespace.clone())) {
            let session = Session {
                cluster: session.cluster.clone(),
                namespace,
                all_namespaces: false,
            };
            surveys.push(self.survey(&session, Some(since), on_progress).await?);
        }
        Ok(surveys)
    }

    /// With no source: the named workloads' pods, of which those from before the restart are stale.
    pub(super) async fn check_named(
        &self,
        session: &Session,
        began: Timestamp,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Checked> {
        let mut checked = Checked::default();
        for survey in self
            .surveys_of_named(session, self.since.unwrap_or(began), on_progress)
            .await?
        {
            let index = survey.snapshot.index_of_owners();
            let named = survey.pods().filter(|pod| self.is_named(pod, &index));
            checked.pods.extend(survey.checked_among(named).pods);
        }
        Ok(checked)
    }

    /// Whether the exit code is about this pod.
    pub(super) fn covers<'p>(&self, pod: &'p Pod, index: &Index<'p>) -> bool {
        self.is_named(pod, index) && self.exclusions_of(pod, index).is_empty()
    }

    /// A pod whose owners cannot be read counts, unless its own labels and controller rule that out.
    pub(super) fn is_named(&self, pod: &Pod, index: &Index) -> bool {
        let Some(named) = &self.named else {
            return true;
        };
        if index.ownership(pod) != Ownership::Unresolved {
            return target_of(pod, index).is_some_and(|target| named.contains(&target));
        }
        let mut nearby = named
            .iter()
            .filter(|it| it.namespace.as_deref() == Some(pod.namespace()));
        match (&pod.workload, &pod.controller) {
            (Some((kind, name)), _) => nearby.any(|it| it.kind == *kind && it.name == *name),
            (None, Some(controller)) => {
                controller.kind == REPLICA_SET.name && nearby.next().is_some()
            }
            (None, None) => false,
        }
    }

    pub(super) fn excludes(&self, workload: &WorkloadRef) -> bool {
        self.exclusions.iter().any(|it| it.names(workload))
    }

    /// Those of the pod's workload and topmost owner that are excluded. Less than a workload cannot be left out.
    pub(super) fn exclusions_of<'a>(
        &self,
        pod: &'a Pod,
        index: &Index<'a>,
    ) -> Vec<&'a WorkloadRef> {
        let workload = index.ownership(pod).workload();
        let job = pod.controller.as_ref().filter(|it| it.kind == "Job");
        let all = [workload, job, Some(index.topmost_owner(pod))]
            .into_iter()
            .flatten();
        all.filter(|it| self.excludes(it)).collect()
    }
}

pub(super) fn target_of(pod: &Pod, index: &Index) -> Option<Target> {
    let Ownership::Workload(kind, workload) = index.ownership(pod) else {
        return None;
    };
    Some(Target {
        kind,
        name: workload.name.clone(),
        namespace: Some(workload.namespace.clone()),
    })
}
