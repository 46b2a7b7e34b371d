//! The workloads that a restart is about, before their state is looked at.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail, ensure};

use super::exclusion::Exclusion;
use super::refusals::{self, would_get_the_old_value};
use super::scope::{RestartScope, target_of};
use crate::cluster::{Query, Session};
use crate::engine::progress::{OnProgress, Progress};
use crate::engine::survey::Survey;
use crate::engine::workload_result::WorkloadResult;
use crate::history::stale::Verdict;
use crate::workload::api_kind::POD;
use crate::workload::sources::Source;
use crate::workload::text::some_names;
use crate::workload::{Object, Pod, Target, WorkloadRef};

pub struct Candidates {
    /// The workloads to read. An excluded one may be among them.
    pub targets: Vec<Target>,
    /// Of what would only get the old value again.
    pub refusals: Vec<WorkloadResult>,
    pub excluded: BTreeSet<WorkloadRef>,
    /// The one that has picked the workloads.
    pub survey: Option<Survey>,
}

impl RestartScope<'_> {
    pub(super) async fn candidates(
        &self,
        session: &Session,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Candidates> {
        let candidates = if self.picks_by_source() {
            self.picked_candidates(session, on_progress).await?
        } else {
            self.named_candidates(session, on_progress).await?
        };
        for exclusion in &self.exclusions {
            if !candidates.excluded.iter().any(|it| exclusion.names(it)) {
                ensure_no_typo(session, exclusion).await?;
                on_progress(Progress::Remark(format!(
                    "--exclude {exclusion} leaves nothing out"
                )));
            }
        }
        Ok(candidates)
    }

    async fn named_candidates(
        &self,
        session: &Session,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Candidates> {
        let named = self.named.iter().flatten().cloned();
        let (excluded, mut targets): (Vec<_>, Vec<_>) =
            named.partition(|it| self.excludes(&it.reference()));
        // A marker on the Deployment that holds its template would start a release of an excluded Rollout.
        let rollouts = excluded.iter().filter(|it| it.kind.restarts_by_eviction());
        targets.extend(rollouts.cloned());
        let mut candidates = Candidates {
            targets,
            refusals: Vec::new(),
            excluded: excluded.iter().map(Target::reference).collect(),
            survey: None,
        };
        if self.old_value.is_some() {
            for survey in self
                .surveys_of_named(session, session.cluster.now(), on_progress)
                .await?
            {
                survey.ensure_all_was_read()?;
                self.refuse_the_old_value(&survey, &mut candidates);
            }
        }
        Ok(candidates)
    }

    async fn picked_candidates(
        &self,
        session: &Session,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Candidates> {
        let survey = self.survey(session, self.since, on_progress).await?;
        // In a sweep, such a pod need have nothing to do with the others. It is a gap at the end.
        if !self.is_a_sweep {
            survey.ensure_all_pods_are_judged()?;
        }
        survey.ensure_all_was_read()?;
        let index = survey.snapshot.index_of_owners();

        let (mut targets, mut excluded) = (BTreeSet::new(), BTreeSet::new());
        for pod in self
            .readers_in(&survey)
            .into_iter()
            .filter(|pod| self.is_named(pod, &index))
        {
            let exclusions = self.exclusions_of(pod, &index);
            if !exclusions.is_empty() {
                excluded.extend(exclusions.into_iter().cloned());
            } else if let Some(target) = target_of(pod, &index) {
                targets.insert(target);
            } else if self.named.is_some() {
                bail!(
                    "cannot tell whether {} is a pod of a workload that you named, since its owners cannot be read. Nothing was restarted",
                    pod.reference
                );
            }
        }
        let mut no_readers = Vec::from_iter(self.named.iter().flatten());
        no_readers.retain(|it| !targets.contains(*it) && !self.excludes(&it.reference()));
        // A mistyped name has no stale pod, which would pass for good news.
        if let Some(missing) = first_missing(session, &no_readers).await? {
            bail!(missing.not_found());
        }
        if !no_readers.is_empty() && !self.is_a_sweep {
            let sources = Vec::from_iter(self.sources.iter().map(Source::to_string));
            on_progress(Progress::Remark(format!(
                "left alone, with no pod that reads {}: {}",
                sources.join(" or "),
                some_names(no_readers.iter().map(|it| it.reference()))
            )));
        }
        let mut candidates = Candidates {
            targets: targets.into_iter().collect(),
            refusals: Vec::new(),
            excluded,
            survey: None,
        };
        self.refuse_the_old_value(&survey, &mut candidates);
        candidates.survey = Some(survey);
        Ok(candidates)
    }

    /// In a sweep, the readers of the sources that have made some pod stale.
    fn readers_in<'s>(&self, survey: &'s Survey) -> Vec<&'s Pod> {
        let mut readers = Vec::from_iter(survey.readers());
        if self.is_a_sweep {
            let mut changed = HashSet::new();
            for pod in &readers {
                let causes = survey.evidence.causes(pod).into_iter();
                let reads = causes
                    .filter(|it| it.verdict == Verdict::Stale)
                    .filter_map(|it| it.read);
                changed.extend(reads.map(|read| (pod.namespace(), &read.source)));
            }
            readers.retain(|pod| {
                let mut sources = pod.reads.iter().map(|read| (pod.namespace(), &read.source));
                survey.is_stale(pod) || sources.any(|it| changed.contains(&it))
            });
        }
        readers
    }

    /// Takes out the workloads whose new pods would get the value that is to go.
    fn refuse_the_old_value(&self, survey: &Survey, candidates: &mut Candidates) {
        let index = survey.snapshot.index_of_owners();
        let mut pods = Vec::from_iter(survey.pods());
        pods.retain(|pod| would_get_the_old_value(survey, pod) && self.covers(pod, &index));
        let refused = HashSet::<_>::from_iter(pods.iter().filter_map(|pod| target_of(pod, &index)));
        candidates
            .targets
            .retain(|target| !refused.contains(target));
        candidates
            .refusals
            .extend(refusals::for_the_old_value(survey, &pods, &index));
    }
}

/// It makes one list for each kind and namespace. A target with no namespace may be in any.
async fn first_missing<'t>(
    session: &Session,
    targets: &[&'t Target],
) -> Result<Option<&'t Target>> {
    let mut names: HashMap<Query, HashSet<String>> = HashMap::new();
    for target in targets {
        let query = Query::all(target.kind.api, target.namespace.as_deref());
        if !names.contains_key(&query) {
            let listed = session
                .cluster
                .list(&query, |it| Ok(it.name().to_owned()))
                .await;
            let listed = listed.map_err(|error| error.of_list(query.kind))?;
            names.insert(query.clone(), listed.into_iter().collect());
        }
        if !names[&query].contains(&target.name) {
            return Ok(Some(target));
        }
    }
    Ok(None)
}

/// A mistyped exclusion would restart the very workload that it was to protect.
async fn ensure_no_typo(session: &Session, exclusion: &Exclusion) -> Result<()> {
    let is_plausible = if let Some(kind) = exclusion.known_kind() {
        let target = Target {
            kind,
            name: exclusion.name.clone(),
            namespace: session.scope().map(str::to_owned),
        };
        first_missing(session, &[&target]).await?.is_none()
    } else if exclusion.is_word_for("pod") {
        let query = Query::all(POD, session.scope()).named(&exclusion.name)?;
        let has_a_controller = |pod: &Object| Ok(WorkloadRef::to_controller_of(pod).is_some());
        ensure!(
            !session
                .cluster
                .list(&query, has_a_controller)
                .await?
                .contains(&true),
            "--exclude {exclusion}: a pod cannot be left out of its workload's restart. Nothing was restarted"
        );
        true
    } else {
        // These come and go, and a restart never touches them.
        exclusion.is_word_for("job") || exclusion.is_word_for("cronjob")
    };
    if !is_plausible {
        bail!(
            "--exclude {exclusion} names no workload in {}. Nothing was restarted",
            session.scope_in_words()
        );
    }
    Ok(())
}
