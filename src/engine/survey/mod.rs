//! Everything that `stale` reads from a cluster: the pods, and the metadata of their sources and owners.

mod old_copies;
mod owners;
mod records;
mod sources;
pub mod versions;

use std::collections::HashSet;

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::progress::{Progress, Tell};
use super::report::Report;
use super::snapshot::UnreadableObject;
use crate::cluster::{Error, Query, Session};
use crate::history::checks::Severity;
use crate::history::stale::{Owners, Rotation, StaleWorkload};
use crate::workload::Object;
use crate::workload::Pod;
use crate::workload::api_kind::POD;
use crate::workload::markers::Markers;
use crate::workload::sources::{Source, SourceKind};
use crate::workload::text::count;

pub struct Survey {
    pub change: Rotation,
    pub pods: Vec<Pod>,
    /// Empty when no pod seemed stale.
    pub owners: Owners,
    has_read_owners: bool,
    /// What it could not see, or cannot know. That leaves the exit code alone.
    pub remarks: Vec<String>,
}

impl Survey {
    pub async fn take(
        session: &Session,
        sources: &[Source],
        since: Option<Timestamp>,
        tell: &mut Tell<'_>,
    ) -> Result<Self> {
        let mut change = Rotation::new(sources.to_vec(), since);
        let mut remarks = Vec::new();
        let (pods, unreadable) = tokio::try_join!(
            list_pods(session, tell),
            sources::read(session, &mut change, &mut remarks)
        )?;
        for source in unreadable {
            let is_read = |pod: &Pod| pod.reads.iter().any(|read| read.source == source);
            if !pods.iter().any(is_read) {
                bail!(
                    "no pod in {} reads {source}, and you may not check that it exists: is the name right?",
                    session.place()
                );
            }
        }
        let mut survey = Self {
            change,
            pods,
            owners: Owners::default(),
            has_read_owners: false,
            remarks,
        };
        survey.compare_versions(session).await?;
        old_copies::find(
            session,
            &mut survey.change,
            &survey.pods,
            &mut survey.remarks,
        )
        .await?;
        if survey.stale_pods().next().is_some() {
            survey.owners = owners::read(session, &survey.pods, tell).await;
            survey.has_read_owners = true;
            survey.change.note_reloads(&survey.pods, &survey.owners);
            let mistakes = survey.owners.mistakes_in_reloads(&survey.pods);
            survey.remarks.extend(mistakes);
        }
        let blind_spots = survey.change.blind_spots(&survey.pods);
        survey.remarks.extend(blind_spots);
        Ok(survey)
    }

    /// Finds the writes that left no time. They can only make more pods stale.
    async fn compare_versions(&mut self, session: &Session) -> Result<()> {
        let passes = |pod: &Pod| self.change.causes(pod).len() < self.change.reads(pod).count();
        if self.change.since.is_some() || !self.pods.iter().any(passes) {
            return Ok(());
        }
        for kind in SourceKind::ALL {
            let Some(newest) = self.change.newest_version(kind) else {
                continue;
            };
            if versions::are_shared(&session.cluster, session.scope(), kind, newest).await? {
                self.change.compare_versions(kind, &self.pods);
            } else {
                self.remarks.push(format!(
                    "not checked: writes that leave no time, such as the deletion of a key, since this cluster counts \
                     the versions of {}s and of Pods apart",
                    kind.api()
                ));
            }
        }
        Ok(())
    }

    /// Reads the owners of the sources' readers, unless all owners have been read.
    pub async fn read_owners_of_readers(&mut self, session: &Session, tell: &mut Tell<'_>) {
        if !self.has_read_owners {
            self.owners = owners::read(session, self.readers(), tell).await;
        }
    }

    pub fn readers(&self) -> impl Iterator<Item = &Pod> {
        let is_a_reader = |pod: &&Pod| self.change.reads(pod).next().is_some();
        self.pods.iter().filter(is_a_reader)
    }

    pub fn is_stale(&self, pod: &Pod) -> bool {
        !self.change.causes(pod).is_empty()
    }

    pub fn stale_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| self.is_stale(pod))
    }

    pub fn report(&self) -> Report<StaleWorkload<'_>> {
        let lines = StaleWorkload::find_all(&self.change, &self.pods, &self.owners);
        let mut stale_pods = HashSet::new();
        for line in lines.iter().filter(|it| it.severity == Severity::Problem) {
            stale_pods.extend(
                line.pods
                    .iter()
                    .map(|name| (&line.workload.namespace, *name)),
            );
        }
        let mut report = Report {
            has_a_problem: !stale_pods.is_empty(),
            gaps: Vec::from_iter(self.ensure_complete().err()),
            remarks: self.remarks.clone(),
            ..Report::default()
        };
        report.sum_up(self.summary(stale_pods.len()));
        report.results = lines;
        report
    }

    /// `6 pods reading Secret db, 3 stale.`
    pub fn summary(&self, stale: usize) -> String {
        let Self { change, pods, .. } = self;
        if change.sources.is_empty() {
            return format!("{} checked, {stale} stale.", count(pods.len(), "pod"));
        }
        let sources: Vec<_> = change.sources.iter().map(Source::to_string).collect();
        format!(
            "{} reading {}, {stale} stale.",
            count(self.readers().count(), "pod"),
            sources.join(" or ")
        )
    }

    /// Fails if some pods could not be judged, and names every cause.
    pub fn ensure_complete(&self) -> Result<()> {
        let gaps: Vec<_> = self.change.gaps(&self.pods).into_iter().collect();
        if !gaps.is_empty() {
            bail!("some pods cannot be checked: {}", gaps.join("; "));
        }
        Ok(())
    }
}

async fn list_pods(session: &Session, tell: &mut Tell<'_>) -> Result<Vec<Pod>> {
    let (mut pods, markers) = (Vec::new(), Markers::default());
    let add = |object: &Object| {
        tell(Progress::Listed(POD));
        let pod = Pod::read(object, &markers).map_err(|cause| {
            Error::Impossible(UnreadableObject::new(POD, object, &cause).to_string())
        })?;
        if !pod.is_finished {
            pods.push(pod);
        }
        Ok(())
    };
    let query = Query::all(POD, session.scope());
    session.cluster.for_each(&query, add).await?;
    if pods.is_empty() {
        session.cluster.ensure_namespace(session.scope()).await?;
    }
    Ok(pods)
}
