//! Turns a selection into workloads, with the cluster's help.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::left_out::LeftOut;
use super::manifests::Manifests;
use crate::cluster::Query;
use crate::cluster::Session;
use crate::workload::Target;
use crate::workload::{Kind, Object, kinds};

/// A selection that has been checked as far as is possible without a cluster.
pub enum Selected {
    Named(Vec<Target>),
    InFiles {
        /// Those that the arguments name beside the files.
        targets: Vec<Target>,
        manifests: Manifests,
    },
    Labelled {
        /// With none, every kind.
        kinds: Vec<&'static Kind>,
        labels: String,
    },
}

impl Selected {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Named(targets) if targets.is_empty())
    }

    /// Refuses files that cannot be read whole and, as kubectl does, a workload in another namespace than that of `-n`.
    pub fn ensure_safe_to_restart(&mut self, given_namespace: Option<&str>) -> Result<()> {
        let Self::InFiles { manifests, .. } = self else {
            return Ok(());
        };
        manifests.left_out.ensure_all_was_read()?;
        for target in &manifests.targets {
            if let (Some(namespace), Some(given)) = (&target.namespace, given_namespace) {
                ensure!(
                    namespace == given,
                    "the manifest puts {} {} in the namespace {namespace}, which does not match -n {given}. Nothing was restarted",
                    target.kind,
                    target.name
                );
            }
        }
        Ok(())
    }

    /// Each workload once, with its namespace, and what had to be left out.
    pub async fn resolve(self, session: &Session) -> Result<(Vec<Target>, LeftOut)> {
        let (targets, left_out) = match self {
            Self::Named(targets) => (in_namespaces(session, targets), LeftOut::default()),
            Self::InFiles { targets, manifests } => in_files(session, targets, manifests).await?,
            Self::Labelled { kinds, labels } => labelled(session, &kinds, &labels).await?,
        };
        Ok((targets.into_iter().collect(), left_out))
    }
}

/// A workload that has no namespace is looked up in the namespace of `-n`.
fn in_namespaces(session: &Session, targets: Vec<Target>) -> BTreeSet<Target> {
    let complete = |target: Target| Target {
        namespace: target.namespace.or_else(|| Some(session.namespace.clone())),
        ..target
    };
    targets.into_iter().map(complete).collect()
}

/// Leaves out the files' workloads of a custom kind that the user may not read.
async fn in_files(
    session: &Session,
    named: Vec<Target>,
    Manifests {
        targets,
        mut left_out,
    }: Manifests,
) -> Result<(BTreeSet<Target>, LeftOut)> {
    let mut targets = in_namespaces(session, targets);
    let custom = targets.iter().filter(|target| target.kind.is_custom);
    let collections: BTreeSet<_> = custom
        .map(|it| (it.kind.api, it.namespace.clone()))
        .collect();
    for (kind, namespace) in collections {
        let query = Query::all(kind, namespace.as_deref());
        match session.cluster.first(&query).await {
            Err(error) if error.is_forbidden() => {
                let is_there = |it: &Target| it.kind.api == kind && it.namespace == namespace;
                for target in targets.extract_if(.., is_there) {
                    left_out
                        .unchecked
                        .push(format!("{kind} {}: {error}", target.name));
                }
            }
            // Any other failure comes again when the workloads are read.
            _ => {}
        }
    }
    targets.extend(in_namespaces(session, named));
    ensure!(
        !targets.is_empty(),
        "no workload to wait for{}",
        left_out.as_afterword()
    );
    Ok((targets, left_out))
}

async fn labelled(
    session: &Session,
    named_kinds: &[&'static Kind],
    labels: &str,
) -> Result<(BTreeSet<Target>, LeftOut)> {
    let (mut targets, mut left_out) = (BTreeSet::new(), LeftOut::default());
    let is_any_kind = named_kinds.is_empty();
    for kind in if is_any_kind { kinds::ALL } else { named_kinds } {
        let query = Query::all(kind.api, session.scope()).with_labels(labels);
        let read = |object: &Object| Ok(Target::of(kind, object));
        let is_optional = is_any_kind && kind.is_custom;
        match session.cluster.list(&query, read).await {
            Ok(found) => targets.extend(found),
            Err(error) if is_optional && error.is_not_found() => {}
            Err(error) if is_optional && error.is_forbidden() => {
                if is_served(session, kind).await {
                    left_out.unsearched.push(format!("{kind}s: {error}"));
                }
            }
            Err(error) => return Err(error.of_list(kind.api).into()),
        }
    }
    ensure!(
        !targets.is_empty(),
        "no workload in {} has the labels {labels}{}",
        session.scope_in_words(),
        left_out.as_afterword()
    );
    Ok((targets, left_out))
}

/// RBAC refuses a kind whether or not the cluster has it. In doubt, the cluster has it.
async fn is_served(session: &Session, kind: &Kind) -> bool {
    let (api, plural) = (kind.api, kind.api.plural());
    let answer = session
        .cluster
        .serves_version(api.group, api.version, &plural);
    answer.await.unwrap_or(true)
}
