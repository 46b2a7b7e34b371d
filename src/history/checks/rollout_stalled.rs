//! Old pods that nothing is going to replace, with the cause and the next command.

use jiff::{SignedDuration, Timestamp};

use super::check::{Check, Scan, Scanned, Seen, Severity};
use crate::history::pod_names::{in_words, with_trouble};
use crate::history::workload_history::WorkloadHistory;
use crate::workload::kinds::{Command, Failure};
use crate::workload::text::{count, shell_word};
use crate::workload::{Pod, Revision};

pub static CHECK: Check = Check {
    on_workload,
    on_revision: orphaned,
    ..Check::named("rollout-stalled")
};

/// A controller or a kubelet that is going to act has done so by then. A Deployment's own default is ten minutes.
const PATIENCE: SignedDuration = SignedDuration::from_mins(15);

/// One workload whose old pods may be stranded.
struct Rollout<'a> {
    history: &'a WorkloadHistory<'a>,
    /// Running pods of an earlier template.
    outdated: Vec<&'a Pod>,
    now: Timestamp,
}

/// The first cause that holds is the one that is reported.
const CAUSES: [fn(&Rollout) -> Option<Seen>; 7] = [
    failed,
    held_on_purpose,
    blocked_by_an_unready_pod,
    never_evicted,
    stuck_terminating,
    kept_with_no_deadline,
    cannot_create_pods,
];

fn on_workload(Scanned { history, scan, .. }: &Scanned) -> Option<Seen> {
    let will_resume = history.workload.resumes_by_itself_at(scan.now).is_some();
    if !history.is_observed() || history.is_breeding_revisions() || will_resume {
        return None;
    }
    let rollout = Rollout {
        history,
        outdated: outdated_pods(history),
        now: scan.now,
    };
    CAUSES.iter().find_map(|cause| cause(&rollout))
}

/// Pods are read last, so one that belongs to no known revision may be newer than all of them.
fn outdated_pods<'a>(history: &WorkloadHistory<'a>) -> Vec<&'a Pod> {
    let Some(current) = history.current_revision() else {
        return Vec::new();
    };
    // A paused Deployment makes no revision for a change.
    if history.workload.plan.is_paused && history.workload.counts.updated == 0 {
        return history.active_pods().collect();
    }
    let is_of_a_known_revision = |pod: &Pod| {
        history
            .revisions
            .iter()
            .any(|it| pod.revision.as_ref() == Some(&it.pod_tag))
    };
    let is_from_before = |pod: &Pod| {
        current
            .created
            .is_some_and(|created| pod.is_older_than(created))
    };
    let outdated = history.active_pods().filter(|pod| !history.is_current(pod));
    outdated
        .filter(|pod| is_of_a_known_revision(pod) || is_from_before(pod))
        .collect()
}

impl Rollout<'_> {
    fn is_long_past(&self, time: Option<Timestamp>) -> bool {
        time.is_some_and(|time| self.now.duration_since(time) > PATIENCE)
    }

    /// Reports the outdated pods, if there are any.
    fn stalled(&self, severity: Severity, cause: &str, fix: &str) -> Option<Seen> {
        if self.outdated.is_empty() {
            return None;
        }
        Some(report(severity, cause, &self.outdated, fix).since(self.outdated_since()))
    }

    /// When the current revision was made, if that tells the outdated pods from the others. After a rollback it does not.
    fn outdated_since(&self) -> Option<Timestamp> {
        let created = self.history.current_revision()?.created?;
        self.outdated
            .iter()
            .all(|pod| pod.is_older_than(created))
            .then_some(created)
    }

    /// Whether an old pod lacks a marker that the template has.
    fn holds_up_a_restart(&self) -> bool {
        let markers = &self.history.template().markers;
        self.outdated
            .iter()
            .any(|pod| markers.iter().any(|marker| !pod.markers.contains(marker)))
    }
}

fn report(severity: Severity, cause: &str, pods: &[&Pod], fix: &str) -> Seen {
    let message = format!(
        "{cause} That leaves {}: {}. Fix: {fix}",
        count(pods.len(), "old pod"),
        in_words(pods)
    );
    Seen::new(severity, message).about(pods)
}

fn pod_arguments(pod: &Pod) -> String {
    format!(
        "pod {} -n {}",
        shell_word(pod.name()),
        shell_word(pod.namespace())
    )
}

fn failed(rollout: &Rollout) -> Option<Seen> {
    let workload = rollout.history.workload;
    let failure = workload.plan.failure.as_ref()?;
    let unready: Vec<_> = rollout
        .history
        .active_pods()
        .filter(|pod| pod.trouble.is_some())
        .collect();
    let cause = match (&workload.cannot_create_pods, &unready[..]) {
        (Some(why), _) => format!("{failure} It cannot create pods: {why}."),
        (None, []) => failure.to_string(),
        (None, unready) => format!("{failure} Not ready: {}.", with_trouble(unready)),
    };
    let fix = match failure {
        Failure::Degraded { .. } => format!(
            "mend the spec. To see it, run: kubectl describe {}",
            workload.reference.kubectl_arguments()
        ),
        _ => format!(
            "mend the template, or go back to the last one: {}",
            workload.command(Command::Undo)
        ),
    };
    rollout.stalled(Severity::Problem, &cause, &fix)
}

fn held_on_purpose(rollout: &Rollout) -> Option<Seen> {
    let workload = rollout.history.workload;
    let (plan, arguments) = (&workload.plan, workload.reference.kubectl_arguments());
    let (cause, fix) = if plan.is_paused {
        (
            "It is paused.".to_owned(),
            format!("to go on, run: {}", workload.command(plan.unpausing())),
        )
    } else if plan.is_on_delete {
        let fix = format!(
            "to replace them one at a time, run: {}",
            workload.reference.evict_command(rollout.outdated_since())
        );
        ("Its update strategy is OnDelete.".to_owned(), fix)
    } else if workload.has_reached_partition() {
        let patch = r#"'{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}'"#;
        (
            format!("Its partition is {}.", plan.partition),
            format!("to go on, run: kubectl patch {arguments} -p {patch}"),
        )
    } else {
        return None;
    };
    if rollout.holds_up_a_restart() {
        return rollout.stalled(
            Severity::Problem,
            &format!("{cause} A restart is waiting."),
            &fix,
        );
    }
    rollout.stalled(Severity::Info, &cause, &fix)
}

/// DaemonSets and StatefulSets have no progress deadline, and wait for such a pod for ever.
fn blocked_by_an_unready_pod(rollout: &Rollout) -> Option<Seen> {
    let Rollout {
        history, outdated, ..
    } = rollout;
    let has_deadline = history.workload.kind.hash_label.is_some();
    let last_progress = history
        .active_pods()
        .filter_map(|pod| pod.created)
        .chain(history.current_revision()?.created)
        .max();
    if has_deadline || !rollout.is_long_past(last_progress) {
        return None;
    }
    let unready: Vec<_> = history
        .active_pods()
        .filter(|pod| pod.trouble.is_some())
        .collect();
    // A StatefulSet does not replace a pod that never became ready, even after its template is mended.
    let fix = match outdated.iter().find(|pod| pod.trouble.is_some()) {
        Some(old) => format!(
            "delete the old pod that is not ready: kubectl delete {}",
            pod_arguments(old)
        ),
        None => format!(
            "find out why it is not ready: kubectl describe {}",
            pod_arguments(unready.first()?)
        ),
    };
    rollout.stalled(
        Severity::Problem,
        &format!(
            "The rollout waits for what is not ready: {}.",
            with_trouble(&unready)
        ),
        &fix,
    )
}

/// A Rollout's status may call a restart finished while an old pod still runs, so this goes by the pods.
fn never_evicted(rollout: &Rollout) -> Option<Seen> {
    let history = rollout.history;
    let restart_at = history.restart_at();
    let last_progress = history
        .active_pods()
        .filter_map(|pod| pod.created)
        .chain(restart_at)
        .max();
    let left: Vec<_> = history
        .active_pods()
        .filter(|pod| history.awaits_eviction(pod))
        .collect();
    if left.is_empty() || !rollout.is_long_past(last_progress) {
        return None;
    }
    let cause = format!(
        "The restart of {} has stopped evicting pods, as when a disruption budget allows none.",
        restart_at?
    );
    let fix = format!(
        "see what holds the evictions up: {}",
        history.workload.reference.evict_command(restart_at)
    );
    Some(report(Severity::Problem, &cause, &left, &fix).since(restart_at))
}

fn stuck_terminating(rollout: &Rollout) -> Option<Seen> {
    let stuck: Vec<_> = rollout
        .history
        .pods
        .iter()
        .copied()
        .filter(|pod| rollout.is_long_past(pod.due_to_end))
        .collect();
    let cause = "Terminating pods are long past their grace period, as with a finalizer or a node that does not answer.";
    let fix = format!(
        "look at the pod's finalizers and its node: kubectl get {} -o yaml",
        pod_arguments(stuck.first()?)
    );
    let since = stuck.iter().filter_map(|pod| pod.due_to_end).min();
    Some(report(Severity::Problem, cause, &stuck, &fix).since(since))
}

/// Argo Rollouts gives a replaced ReplicaSet a deadline or scales it down. `deadline-broken` has the bad deadlines.
fn kept_with_no_deadline(rollout: &Rollout) -> Option<Seen> {
    let history = rollout.history;
    let (current, past) = history.revisions.split_last()?;
    let plan = &history.workload.plan;
    if !plan.scales_down_by_deadline || plan.is_unpromoted || !rollout.is_long_past(current.created)
    {
        return None;
    }
    let kept = past
        .iter()
        .find(|revision| revision.wanted_pods > 0 && revision.deadlines.is_empty())?;
    let cause = format!(
        "It is promoted, and its old ReplicaSet {} has no scale-down deadline.",
        kept.reference.name
    );
    rollout.stalled(Severity::Problem, &cause, &scale_down(kept))
}

/// As when a quota has no room for the extra pod of a rolling update.
fn cannot_create_pods(rollout: &Rollout) -> Option<Seen> {
    let workload = rollout.history.workload;
    let cause = format!(
        "It cannot create pods: {}.",
        workload.cannot_create_pods.as_ref()?
    );
    let fix = format!(
        "mend what refuses them. To see more, run: kubectl describe {}",
        workload.reference.kubectl_arguments()
    );
    rollout.stalled(Severity::Problem, &cause, &fix)
}

/// What `--cascade=orphan` leaves behind, unless a workload with the same selector adopts it.
fn orphaned(revision: &Revision, pods: &[&Pod], _: &Scan) -> Option<Seen> {
    if !revision.is_orphan || revision.wanted_pods == 0 || pods.is_empty() {
        return None;
    }
    let cause =
        "The workload that made this ReplicaSet is gone, so no restart or release reaches it.";
    Some(report(
        Severity::Problem,
        cause,
        pods,
        &scale_down(revision),
    ))
}

fn scale_down(replica_set: &Revision) -> String {
    format!(
        "if they are no longer needed, run: kubectl scale {} --replicas=0",
        replica_set.reference.kubectl_arguments()
    )
}
