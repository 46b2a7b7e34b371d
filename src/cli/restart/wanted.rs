//! The workloads and pods that the arguments ask to have replaced.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Error, Result, ensure};
use jiff::Timestamp;

use super::notice::Notice;
use crate::cli::connection::Connection;
use crate::cli::selection::{Gaps, Selected};
use crate::cli::stale::survey::Survey;
use crate::cluster::Session;
use crate::workload::Pod;
use crate::workload::Target;
use crate::workload::sources::{Source, SourceKind};
use crate::workload::text::some_names;
use crate::workload::{WorkloadRef, kinds};

/// The arguments, checked as far as is possible without a cluster.
pub enum Request {
    ReadersOf(Vec<Source>),
    Workloads(Selected),
}

/// Which of a workload's pods have to go.
pub enum OldPods {
    All,
    Before(Timestamp),
    /// The uids of those that `stale` lists.
    Stale(HashSet<String>),
}

pub struct Wanted {
    /// Empty when workloads were named.
    pub sources: Vec<Source>,
    pub targets: Vec<Target>,
    pub old_pods: OldPods,
    /// The owners of stale pods that nothing here can restart.
    pub refusals: Vec<Notice>,
    /// What a selector or a manifest holds besides the targets.
    pub gaps: Gaps,
}

pub fn names_a_source(word: &str) -> bool {
    let (kind, _name) = word.split_once('/').unwrap_or_default();
    SourceKind::from_word(kind).is_some()
}

impl Request {
    pub fn parse(
        words: &[String],
        mut selected: Selected,
        connection: &Connection,
    ) -> Result<Self> {
        if words.is_empty() {
            selected.ensure_safe_to_restart(connection)?;
            return Ok(Self::Workloads(selected));
        }
        ensure!(
            matches!(selected, Selected::Named(targets) if targets.is_empty()),
            "give either workloads, or Secrets and ConfigMaps, not both"
        );
        let sources: Result<_, String> = words.iter().map(|word| word.parse()).collect();
        Ok(Self::ReadersOf(sources.map_err(Error::msg)?))
    }
}

impl OldPods {
    pub fn include(&self, pod: &Pod) -> bool {
        match self {
            Self::All => true,
            // `stale` goes by the containers' start, and an undone restart by the pod's age. This satisfies both.
            Self::Before(since) => [pod.created, pod.started]
                .iter()
                .flatten()
                .any(|time| time < since),
            Self::Stale(uids) => uids.contains(&pod.reference.uid),
        }
    }

    /// How to continue a restart that began at this time, without replacing a pod twice.
    pub fn how_to_go_on(&self, began: Timestamp) -> String {
        match self {
            Self::All => format!("To go on, run the same command with --since {began}"),
            _ => "To go on, run the same command again".to_owned(),
        }
    }
}

impl Wanted {
    pub async fn find(
        session: &Session,
        request: Request,
        since: Option<Timestamp>,
    ) -> Result<Self> {
        match request {
            Request::Workloads(selected) => {
                let (targets, gaps) = selected.resolve(session).await?;
                Ok(Self {
                    sources: Vec::new(),
                    targets,
                    old_pods: since.map_or(OldPods::All, OldPods::Before),
                    refusals: Vec::new(),
                    gaps,
                })
            }
            Request::ReadersOf(sources) => {
                let survey = Survey::take(session, &sources, since).await?;
                survey.ensure_complete()?;
                Ok(Self::stale_in(&survey))
            }
        }
    }

    fn stale_in(survey: &Survey) -> Self {
        let mut targets = BTreeSet::new();
        let mut out_of_reach: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for pod in survey.stale_pods() {
            if let Some((kind, workload)) = survey.owners.restartable(pod) {
                targets.insert(Target {
                    kind,
                    name: workload.name.clone(),
                    namespace: Some(workload.namespace.clone()),
                });
            } else {
                let pods = out_of_reach.entry(survey.owners.topmost(pod)).or_default();
                pods.push(&pod.reference.name);
            }
        }
        let uids = survey.stale_pods().map(|pod| pod.reference.uid.clone());
        Self {
            sources: survey.change.sources.clone(),
            targets: targets.into_iter().collect(),
            gaps: Gaps::default(),
            old_pods: OldPods::Stale(uids.collect()),
            refusals: out_of_reach
                .iter()
                .map(|(owner, pods)| refusal(owner, pods))
                .collect(),
        }
    }
}

fn refusal(owner: &WorkloadRef, pods: &[&str]) -> Notice {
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
    Notice::refused(owner, format!("{why} Still stale: {}.", some_names(pods))).about(pods)
}
