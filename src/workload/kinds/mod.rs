//! The kinds of workload whose rollouts the commands follow: one file each, and one list.

mod daemon_set;
mod deployment;
mod kind;
mod rolling_update;
mod rollout;
mod stateful_set;

pub use kind::{Command, Failure, Kind, PodCounts, PodIdentity, UnreadyPods, UpdatePlan};

use super::object::OwnerReference;

pub static ALL: &[&Kind] = &[
    &deployment::KIND,
    &daemon_set::KIND,
    &stateful_set::KIND,
    &rollout::KIND,
];

/// The kind that a manifest names.
pub fn named(group: &str, name: &str) -> Option<&'static Kind> {
    ALL.iter()
        .copied()
        .find(|kind| kind.api.is_named(group, name))
}

/// The kind of an owner. A file that was written by hand may leave out the owner's `apiVersion`.
pub fn of_owner(owner: &OwnerReference) -> Option<&'static Kind> {
    if owner.api_version.is_empty() {
        return ALL
            .iter()
            .copied()
            .find(|kind| kind.api.name == &*owner.kind);
    }
    named(owner.group(), &owner.kind)
}

/// A kind by any word that kubectl takes for it.
pub fn from_word(word: &str) -> Result<&'static Kind, String> {
    match ALL.iter().find(|kind| kind.answers_to(word)) {
        Some(kind) => Ok(kind),
        None => Err(format!(
            "{word:?} is no kind that this command knows: use {}",
            in_words().to_lowercase()
        )),
    }
}

/// `Deployment, DaemonSet, StatefulSet or Rollout`
pub fn in_words() -> String {
    let names: Vec<_> = ALL.iter().map(|kind| kind.api.name).collect();
    let (last, others) = names.split_last().expect("the list is not empty");
    format!("{} or {last}", others.join(", "))
}

/// The known kind whose status any workload's most likely resembles.
///
/// OpenKruise's DaemonSet counts its pods as Kubernetes' own does, and most other kinds as a Deployment does.
pub fn most_like(name: &str) -> &'static Kind {
    let namesake = ALL.iter().copied().find(|kind| kind.api.name == name);
    namesake.unwrap_or(&deployment::KIND)
}
