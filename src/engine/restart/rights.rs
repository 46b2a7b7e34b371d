//! The rights that a restart needs, checked before its first write. Looking the targets up has proved those to read.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::cluster::Cluster;
use crate::cluster::access::Right;
use crate::history::restart::{RestartPlan, Task, WorkloadState};
use crate::workload::api_kind::POD;
use crate::workload::kinds;

/// To write as the plan says, and to follow the rollouts.
pub fn needed_for(plan: &RestartPlan) -> BTreeSet<Right<'_>> {
    let mut needed = BTreeSet::new();
    for WorkloadState { workload, task, .. } in plan.steps.iter().map(|step| &step.state) {
        let Some(kind) = kinds::of_reference(workload) else {
            continue;
        };
        let on_every = |verb, kind| Right {
            verb,
            kind,
            subresource: None,
            namespace: &workload.namespace,
            name: None,
        };
        let on_this = |verb| Right {
            name: Some(&workload.name),
            ..on_every(verb, kind.api)
        };
        match task {
            Task::WriteMarker => _ = needed.insert(on_this("patch")),
            Task::Evict(_) => {
                needed.insert(Right {
                    subresource: Some("eviction"),
                    ..on_every("create", POD)
                });
            }
            Task::Wait | Task::Check | Task::Follow | Task::Refuse(_) => {}
        }
        needed.extend([
            on_this("watch"),
            on_every("watch", kind.revisions),
            on_every("watch", POD),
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
