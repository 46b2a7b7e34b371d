//! The rights that a restart needs, checked before its first write. Looking the targets up has proved those to read.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::cluster::Cluster;
use crate::cluster::access::Right;
use crate::history::WorkloadHistory;
use crate::history::restart::{RestartAction, Step};
use crate::workload::api_kind::POD;
use crate::workload::{ApiKind, Workload};

fn on_every<'a>(verb: &'static str, kind: ApiKind, workload: &'a Workload) -> Right<'a> {
    Right {
        verb,
        kind,
        subresource: None,
        namespace: &workload.reference.namespace,
        name: None,
    }
}

fn on_this<'a>(verb: &'static str, workload: &'a Workload) -> Right<'a> {
    Right {
        name: Some(&workload.reference.name),
        ..on_every(verb, workload.kind.api, workload)
    }
}

/// To write as the steps say, and to follow the rollouts.
pub fn needed_for<'a>(steps: &[Step], histories: &[WorkloadHistory<'a>]) -> BTreeSet<Right<'a>> {
    let mut needed = BTreeSet::new();
    for step in steps {
        let workload = histories[step.place].workload;
        match step.action {
            RestartAction::WriteMarker => _ = needed.insert(on_this("patch", workload)),
            RestartAction::Evict(_) => {
                needed.insert(Right {
                    subresource: Some("eviction"),
                    ..on_every("create", POD, workload)
                });
            }
            RestartAction::Refuse { .. } if !step.has_new_value => continue,
            RestartAction::Refuse { .. } | RestartAction::Follow | RestartAction::Check => {}
        }
        needed.extend([
            on_this("watch", workload),
            on_every("watch", workload.kind.revisions, workload),
            on_every("watch", POD, workload),
        ]);
    }
    needed
}

/// Fails with every right that is missing.
pub async fn ensure(cluster: &Cluster, needed: BTreeSet<Right<'_>>) -> Result<()> {
    let missing = find_missing(cluster, needed).await;
    let missing = missing.context("cannot check your rights")?;
    ensure!(
        missing.is_empty(),
        "you may not {}. Nothing was restarted",
        missing.join(", nor ")
    );
    Ok(())
}

async fn find_missing(cluster: &Cluster, needed: BTreeSet<Right<'_>>) -> Result<Vec<String>> {
    // A role seldom names single objects, so one question mostly answers for a whole namespace.
    let broad = |right| Right {
        name: None,
        ..right
    };
    let mut granted = BTreeSet::new();
    for right in needed.iter().copied().map(broad).collect::<BTreeSet<_>>() {
        if cluster.grants(right).await? {
            granted.insert(right);
        }
    }
    let mut missing = Vec::new();
    for right in needed {
        if !granted.contains(&broad(right)) && !cluster.grants(right).await? {
            missing.push(right.to_string());
        }
    }
    Ok(missing)
}
