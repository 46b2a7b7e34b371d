//! A ReplicaSet has pods, and a scale-down deadline that will not end them.

use jiff::{SignedDuration, Timestamp};

use super::check::{Check, Observation, ScanContext};
use crate::workload::deadline::ScaleDownDeadline;
use crate::workload::text::{count, excerpt};
use crate::workload::{Pod, Revision};

pub static CHECK: Check = Check {
    on_revision: check,
    ..Check::named("deadline-broken")
};

/// Argo Rollouts acts on a deadline within seconds.
const LONG_PAST: SignedDuration = SignedDuration::from_mins(15);
const SHOWN_OF_VALUE: usize = 64;

fn check(replica_set: &Revision, pods: &[&Pod], scan: &ScanContext) -> Option<Observation> {
    if replica_set.pods <= 0 {
        return None;
    }
    let (key, fault) = replica_set
        .deadlines
        .iter()
        .find_map(|(key, value)| Some((key, fault_of(value, scan.now)?)))?;
    let message = format!(
        "It has {}, and its {key} {fault}. Fix: run Argo Rollouts 1.7.2 or later, and have it set a new deadline: \
         kubectl annotate {} {key}-",
        count(replica_set.pods, "pod"),
        replica_set.reference.kubectl_arguments()
    );
    Some(
        Observation::problem(message)
            .about(pods)
            .since(replica_set.scale_down_time()),
    )
}

fn fault_of(value: &str, now: Timestamp) -> Option<String> {
    match ScaleDownDeadline::read(value) {
        ScaleDownDeadline::Blank => Some("is blank, so they may never go".to_owned()),
        ScaleDownDeadline::Garbled => Some(format!(
            "is no RFC 3339 time: {}",
            excerpt(value, SHOWN_OF_VALUE)
        )),
        ScaleDownDeadline::At(deadline) if now.duration_since(deadline) > LONG_PAST => {
            Some(format!("passed at {deadline}"))
        }
        ScaleDownDeadline::At(_) => None,
    }
}
