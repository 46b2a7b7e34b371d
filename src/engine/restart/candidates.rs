//! The workloads that a restart is about, before their state is looked at.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::exclusion::Exclusion;
use super::refusals::{self, would_get_the_old_value};
use crate::cluster::{Query, Session};
use crate::engine::progress::{Progress, Tell};
use crate::engine::survey::{self, Checked, Question, Survey};
use crate::engine::workload_result::WorkloadResult;
use crate::history::restart::OldPods;
use crate::history::{Index, Ownership};
use crate::workload::api_kind::{POD, REPLICA_SET};
use crate::workload::sources::{OldValue, Source};
use crate::workload::text::some_names;
use crate::workload::{Object, Pod, Target, WorkloadRef};

/// What the user has asked to have restarted.
#[derive(Default)]
pub struct RestartScope<'a> {
    /// They pick the workloads that read them.
    pub sources: Vec<Source>,
    /// With sources, these narrow what is picked. None when no workload was named.
    pub named: Option<Vec<Target>>,
    pub exclusions: Vec<Exclusion>,
    pub since: Option<Timestamp>,
    /// A workload whose new pods would get it is refused.
    pub old_value: Option<&'a OldValue>,
}

pub struct Candidates {
    /// The workloads to read. An excluded one may be among them.
    pub targets: Vec<Target>,
    pub old_pods: OldPods,
    /// What no restart can mend.
    pub refusals: Vec<WorkloadResult>,
    pub excluded: BTreeSet<WorkloadRef>,
    /// Empty without a source.
    pub checked: Checked,
}

impl RestartScope<'_> {
    pub(super) async fn candidates(
        &self,
        session: &Session,
        tell: &mut Tell<'_>,
    ) -> Result<Candidates> {
        let candidates = if self.sources.is_empty() {
            self.named_candidates(session, tell).await?
        } else {
            self.picked_candidates(session, tell).await?
        };
        for exclusion in &self.exclusions {
            if !candidates.excluded.iter().any(|it| exclusion.names(it)) {
                ensure_no_typo(session, exclusion).await?;
                tell(Progress::Remark(format!(
                    "--exclude {exclusion} leaves nothing out"
                )));
            }
        }
        Ok(candidates)
    }

    async fn named_candidates(&self, session: &Session, tell: &mut Tell<'_>) -> Result<Candidates> {
        let named = self.named.iter().flatten().cloned();
        let (excluded, mut targets): (Vec<_>, Vec<_>) =
            named.partition(|it| self.excludes(&it.reference()));
        // A marker on the Deployment that holds its template would start a release of an excluded Rollout.
        let rollouts = excluded.iter().filter(|it| it.kind.restarts_by_eviction());
        targets.extend(rollouts.cloned());
        let mut candidates = Candidates {
            targets,
            old_pods: self.since.map_or(OldPods::All, OldPods::Before),
            refusals: Vec::new(),
            excluded: excluded.iter().map(Target::reference).collect(),
            checked: Checked::default(),
        };
        if self.old_value.is_some() {
            for survey in self
                .surveys_of_named(session, session.cluster.now(), tell)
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
        tell: &mut Tell<'_>,
    ) -> Result<Candidates> {
        let survey = self.survey(session, self.since, tell).await?;
        survey.ensure_all_pods_are_judged()?;
        survey.ensure_all_was_read()?;
        let index = survey.snapshot.index();

        let (mut targets, mut excluded) = (BTreeSet::new(), BTreeSet::new());
        let mut out_of_reach: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for pod in survey.readers().filter(|pod| self.is_named(pod, &index)) {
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
            } else if survey.is_stale(pod) && !would_get_the_old_value(&survey, pod) {
                let pods = out_of_reach.entry(index.topmost_owner(pod)).or_default();
                pods.push(pod.name().to_owned());
            }
        }
        let mut no_readers = Vec::from_iter(self.named.iter().flatten());
        no_readers.retain(|it| !targets.contains(*it) && !self.excludes(&it.reference()));
        if !no_readers.is_empty() {
            // A mistyped name has no stale pod, which would pass for good news.
            if let Some(missing) = first_missing(session, &no_readers).await? {
                bail!(missing.not_found());
            }
            let sources = Vec::from_iter(self.sources.iter().map(Source::to_string));
            tell(Progress::Remark(format!(
                "left alone, with no pod that reads {}: {}",
                sources.join(" or "),
                some_names(no_readers.iter().map(|it| it.reference()))
            )));
        }
        let out_of_reach = out_of_reach.into_iter();
        let mut candidates = Candidates {
            targets: targets.into_iter().collect(),
            old_pods: OldPods::All,
            refusals: out_of_reach
                .map(|(owner, pods)| refusals::out_of_reach(owner, pods))
                .collect(),
            excluded,
            checked: survey.checked(),
        };
        self.refuse_the_old_value(&survey, &mut candidates);
        candidates.old_pods = OldPods::Stale(survey.evidence.into());
        Ok(candidates)
    }

    pub(super) async fn survey(
        &self,
        session: &Session,
        since: Option<Timestamp>,
        tell: &mut Tell<'_>,
    ) -> Result<Survey> {
        let question = Question {
            sources: &self.sources,
            since,
            old_value: self.old_value,
            needs_all_owners: true,
        };
        survey::take(session, &question, tell).await
    }

    /// With no source, a survey by age of each namespace that has a named workload.
    async fn surveys_of_named(
        &self,
        session: &Session,
        since: Timestamp,
        tell: &mut Tell<'_>,
    ) -> Result<Vec<Survey>> {
        let named = self.named.iter().flatten();
        let mut surveys = Vec::new();
        for namespace in BTreeSet::from_iter(named.filter_map(|it| it.namespace.clone())) {
            let session = Session {
                cluster: session.cluster.clone(),
                namespace,
                all_namespaces: false,
            };
            surveys.push(self.survey(&session, Some(since), tell).await?);
        }
        Ok(surveys)
    }

    /// With no source: the named workloads' pods, of which those from before the restart are stale.
    pub async fn check_named(
        &self,
        session: &Session,
        began: Timestamp,
        tell: &mut Tell<'_>,
    ) -> Result<Checked> {
        let mut checked = Checked::default();
        for survey in self
            .surveys_of_named(session, self.since.unwrap_or(began), tell)
            .await?
        {
            let index = survey.snapshot.index();
            let named = survey.pods().filter(|pod| self.is_named(pod, &index));
            checked.pods.extend(survey.checked_among(named).pods);
        }
        Ok(checked)
    }

    /// Takes out the workloads whose new pods would get the value that is to go.
    fn refuse_the_old_value(&self, survey: &Survey, candidates: &mut Candidates) {
        let index = survey.snapshot.index();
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

    /// Whether the exit code is about this pod.
    pub(super) fn covers<'p>(&self, pod: &'p Pod, index: &Index<'p>) -> bool {
        self.is_named(pod, index) && self.exclusions_of(pod, index).is_empty()
    }

    /// A pod whose owners cannot be read counts, unless its own labels and controller rule that out.
    fn is_named(&self, pod: &Pod, index: &Index) -> bool {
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
    fn exclusions_of<'a>(&self, pod: &'a Pod, index: &Index<'a>) -> Vec<&'a WorkloadRef> {
        let workload = match index.ownership(pod) {
            Ownership::Workload(_, workload) => Some(workload),
            Ownership::Other | Ownership::Unresolved => None,
        };
        let job = pod.controller.as_ref().filter(|it| it.kind == "Job");
        let all = [workload, job, Some(index.topmost_owner(pod))]
            .into_iter()
            .flatten();
        all.filter(|it| self.excludes(it)).collect()
    }
}

fn target_of(pod: &Pod, index: &Index) -> Option<Target> {
    let Ownership::Workload(kind, workload) = index.ownership(pod) else {
        return None;
    };
    Some(Target {
        kind,
        name: workload.name.clone(),
        namespace: Some(workload.namespace.clone()),
    })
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
            session.place()
        );
    }
    Ok(())
}
