//! What a restart adds to a result: who undid it or what holds it up, and the command that gets round that.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::cluster::Cluster;
use crate::engine::follow::Followed;
use crate::engine::workload_result::WorkloadResult;
use crate::history::Ending;
use crate::history::restart::{RestartAction, Step};
use crate::workload::kinds::UnreadyPods;
use crate::workload::text::some_names;
use crate::workload::{CONTAINERS_PATH, Object, Unreadable, Workload};

/// `began` is when this run made its first write.
pub async fn add(
    cluster: &Cluster,
    result: &mut WorkloadResult,
    step: &Step,
    followed: &Followed,
    began: Timestamp,
) {
    let (workload, seen) = (&followed.workload, &followed.tracker.last_seen);
    match result.result {
        Ending::Done => {
            let lost = Vec::from_iter(step.nodes.difference(&seen.nodes));
            if !lost.is_empty() {
                result.add_sentence(&format!(
                    "It has no pod on these nodes any more, so look at their taints unless they are gone: {}.",
                    some_names(lost)
                ));
            }
        }
        // The controller has dropped a scheduled restart. No writer is to blame, and the result has its fix.
        Ending::RestartReverted if result.offender.is_none() && result.hint.is_some() => {}
        Ending::RestartReverted | Ending::OnDelete => {
            if result.result == Ending::RestartReverted
                && result.offender.is_none()
                && let Some(suspect) = suspect(cluster, workload).await
            {
                result.add_sentence(&format!("No Event names the writer. {suspect}"));
            }
            advise_eviction(result, step, workload, began);
        }
        Ending::Timeout => {
            // Such a pod may be failing on an earlier, bad value, and then waits for ever.
            let is_waited_for = matches!(step.action, RestartAction::Evict(_))
                || workload.plan.unready_pods == UnreadyPods::HoldItUp;
            if let Some(pod) = &seen.unready_old_pod
                && is_waited_for
            {
                result.add_sentence(&format!(
                    "No pod is replaced while the old pod {} is not ready.",
                    pod.name
                ));
                // On a node that is not ready, deleting it would not help.
                result
                    .hint
                    .get_or_insert(format!("kubectl delete {}", pod.kubectl_arguments()));
            }
        }
        _ => {}
    }
}

fn advise_eviction(
    result: &mut WorkloadResult,
    step: &Step,
    workload: &Workload,
    began: Timestamp,
) {
    // `--evict` would refuse it.
    if workload.plan.is_held() {
        return;
    }
    if step.holds_back_a_template {
        result.add_sentence("Their replacements would also get a change of the pod template that is being held back.");
    }
    let since = result.reverted_since.unwrap_or(began);
    let command = workload.reference.evict_command(Some(since));
    result.hint = Some(match result.hint.take() {
        None => command,
        Some(hint) => format!("{hint} To replace the old pods now, run: {command}"),
    });
}

/// The result stands without a suspect, so a failure to read the workload gives none.
async fn suspect(cluster: &Cluster, workload: &Workload) -> Option<String> {
    let (kind, reference) = (workload.kind.api, &workload.reference);
    let json = cluster.get_json(kind, Some(&reference.namespace), &reference.name);
    let json = json.await.ok()?;
    let object = Object::parse(&json).ok()?;

    let managers = Vec::from_iter(managers_of_containers(&object).ok()?).join(" and ");
    let owner = object
        .controller()
        .map(|it| format!("{}/{}", &*it.kind, &*it.name));
    // A write that only removes a marker leaves no trace, so a manager alone is a lead and no accusation.
    match (owner, managers.is_empty()) {
        (Some(owner), false) => Some(format!(
            "It was probably the operator of {owner}, which owns the workload. Its containers are managed by {managers}."
        )),
        (Some(owner), true) => Some(format!(
            "It was probably the operator of {owner}, which owns the workload."
        )),
        (None, false) => Some(format!(
            "The workload's containers are managed by {managers}."
        )),
        (None, true) => None,
    }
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
