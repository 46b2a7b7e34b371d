//! The workloads that a restart is about, before their state is looked at.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::exclusion::Exclusion;
use crate::cluster::{Query, Session};
use crate::engine::progress::{Progress, Tell};
use crate::engine::survey::Survey;
use crate::engine::workload_result::WorkloadResult;
use crate::history::Ending;
use crate::history::restart::OldPods;
use crate::history::stale::Owners;
use crate::workload::api_kind::POD;
use crate::workload::sources::Source;
use crate::workload::text::some_names;
use crate::workload::{Object, Pod, Target, WorkloadRef, kinds};

/// What the user has asked to have restarted.
#[derive(Default)]
pub struct RestartScope {
    /// They pick the workloads that read them.
    pub sources: Vec<Source>,
    /// With sources, these narrow what is picked. None when no workload was named.
    pub named: Option<Vec<Target>>,
    pub exclusions: Vec<Exclusion>,
    pub since: Option<Timestamp>,
}

pub struct Candidates {
    /// The workloads to read. An excluded one may be among them.
    pub targets: Vec<Target>,
    pub old_pods: OldPods,
    /// The owners of stale pods that nothing here can restart.
    pub refusals: Vec<WorkloadResult>,
    pub excluded: BTreeSet<WorkloadRef>,
}

impl RestartScope {
    pub(super) async fn candidates(
        &self,
        session: &Session,
        tell: &mut Tell<'_>,
    ) -> Result<Candidates> {
        let candidates = if self.sources.is_empty() {
            self.named_candidates()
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

    fn named_candidates(&self) -> Candidates {
        let named = self.named.iter().flatten().cloned();
        let (excluded, mut targets): (Vec<_>, Vec<_>) =
            named.partition(|it| self.excludes(&it.reference()));
        // A marker on the Deployment that holds its template would start a release of an excluded Rollout.
        let rollouts = excluded.iter().filter(|it| it.kind.restarts_by_eviction());
        targets.extend(rollouts.cloned());
        Candidates {
            targets,
            old_pods: self.since.map_or(OldPods::All, OldPods::Before),
            refusals: Vec::new(),
            excluded: excluded.iter().map(Target::reference).collect(),
        }
    }

    async fn picked_candidates(
        &self,
        session: &Session,
        tell: &mut Tell<'_>,
    ) -> Result<Candidates> {
        let mut survey = Survey::take(session, &self.sources, self.since, tell).await?;
        survey.ensure_complete()?;
        survey.read_owners_of_readers(session, tell).await;

        let (mut targets, mut excluded) = (BTreeSet::new(), BTreeSet::new());
        let mut out_of_reach: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for pod in survey
            .readers()
            .filter(|pod| self.is_named(pod, &survey.owners))
        {
            let exclusions = self.exclusions_of(pod, &survey.owners);
            if !exclusions.is_empty() {
                excluded.extend(exclusions.into_iter().cloned());
            } else if let Some(target) = target_of(pod, &survey.owners) {
                targets.insert(target);
            } else if survey.is_stale(pod) {
                let pods = out_of_reach.entry(survey.owners.topmost(pod)).or_default();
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
        let refusals = out_of_reach
            .into_iter()
            .map(|(owner, pods)| refusal(owner, pods));
        let refusals = refusals.collect();
        Ok(Candidates {
            targets: targets.into_iter().collect(),
            old_pods: OldPods::Stale(survey.change),
            refusals,
            excluded,
        })
    }

    /// Whether the exit code is about this pod.
    pub(super) fn covers(&self, pod: &Pod, owners: &Owners) -> bool {
        self.is_named(pod, owners) && self.exclusions_of(pod, owners).is_empty()
    }

    fn is_named(&self, pod: &Pod, owners: &Owners) -> bool {
        match &self.named {
            Some(named) => target_of(pod, owners).is_some_and(|target| named.contains(&target)),
            None => true,
        }
    }

    pub(super) fn excludes(&self, workload: &WorkloadRef) -> bool {
        self.exclusions.iter().any(|it| it.names(workload))
    }

    /// Those of the pod's workload and topmost owner that are excluded. Less than a workload cannot be left out.
    fn exclusions_of<'a>(&self, pod: &'a Pod, owners: &'a Owners) -> Vec<&'a WorkloadRef> {
        let workload = owners.restartable(pod).map(|(_, workload)| workload);
        let job = pod.controller.as_ref().filter(|it| it.kind == "Job");
        let all = [workload, job, Some(owners.topmost(pod))]
            .into_iter()
            .flatten();
        all.filter(|it| self.excludes(it)).collect()
    }
}

fn target_of(pod: &Pod, owners: &Owners) -> Option<Target> {
    let (kind, workload) = owners.restartable(pod)?;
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

fn refusal(owner: &WorkloadRef, pods: Vec<String>) -> WorkloadResult {
    let why = match owner.kind.as_str() {
        "Pod" => "No controller would recreate this pod, so replace it yourself.".to_owned(),
        "Job" | "CronJob" => {
            "A Job would lose its work, so let it end or delete it yourself.".to_owned()
        }
        _ => format!(
            "No {} that you may list owns its pods, so replace them yourself.",
            kinds::in_words()
        ),
    };
    let message = format!("{why} Still stale: {}.", some_names(&pods));
    WorkloadResult {
        pods,
        ..WorkloadResult::new(owner, Ending::Refused, message)
    }
}
