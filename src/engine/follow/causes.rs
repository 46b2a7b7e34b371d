//! Adds to a result what only further reads can tell: why a rollout has stalled, or who may have undone it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::cluster::Cluster;
use crate::engine::diagnostics;
use crate::engine::workload_result::WorkloadResult;
use crate::history::{Ending, Index, Suspects};
use crate::workload::{CONTAINERS_PATH, Object, Unreadable, WorkloadRef, kinds};

/// The time may be up already, and the results stand without a cause.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn add_causes_of_stalls(
    cluster: &Cluster,
    index: &Index<'_>,
    results: &mut [WorkloadResult],
) {
    let mut stalled: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for result in results {
        let Some(history) = index.history_by_name(&result.workload) else {
            continue;
        };
        if let Ending::Timeout | Ending::ProgressDeadline = result.result {
            let namespace = stalled.entry(&history.workload.reference.namespace);
            let suspects = Suspects::of(&history, cluster.now());
            namespace.or_default().push((suspects, result));
        }
    }
    for (namespace, stalled) in stalled {
        let nodes = BTreeSet::from_iter(stalled.iter().flat_map(|(it, _)| it.nodes()));
        let read = diagnostics::read(cluster, Some(namespace), &nodes);
        let diagnostics = tokio::time::timeout(PATIENCE, read)
            .await
            .unwrap_or_default();
        for (suspects, result) in stalled {
            let diagnosis = suspects.diagnose(&diagnostics, &result.message);
            for sentence in &diagnosis.sentences {
                result.add_sentence(sentence);
            }
            result.hint = diagnosis.fix.or(result.hint.take());
        }
    }
}

/// For an undone restart whose writer no Event names. The result stands without a suspect too.
pub(super) async fn add_suspect(cluster: &Cluster, result: &mut WorkloadResult) {
    let found = tokio::time::timeout(PATIENCE, suspect(cluster, &result.workload)).await;
    if let Ok(Some(suspect)) = found {
        result.add_sentence(&format!("No Event names the writer. {suspect}"));
    }
}

async fn suspect(cluster: &Cluster, workload: &WorkloadRef) -> Option<String> {
    let kind = kinds::of_reference(workload)?.api;
    let json = cluster.get_json(kind, Some(&workload.namespace), &workload.name);
    let json = json.await.ok()?;
    let object = Object::parse(&json).ok()?;

    // A write that only removes a marker leaves no trace, so a manager alone is a lead and no accusation.
    let mut sentences = Vec::new();
    if let Some(owner) = object.controller() {
        let (kind, name) = (&*owner.kind, &*owner.name);
        sentences.push(format!(
            "It was probably the operator of {kind}/{name}, which owns the workload."
        ));
    }
    let managers = Vec::from_iter(managers_of_containers(&object).ok()?).join(" and ");
    if !managers.is_empty() {
        sentences.push(format!(
            "The workload's containers are managed by {managers}."
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn managers_of_containers(object: &Object) -> Result<BTreeSet<String>, Unreadable> {
    let mut managers = BTreeSet::new();
    for entry in object.managed_fields()? {
        if entry.fields_at(&CONTAINERS_PATH).is_some() && !entry.manager().is_empty() {
            managers.insert(entry.manager().to_owned());
        }
    }
    Ok(managers)
}
