//! Reads the owners above pods, with one list for each kind.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::cluster::Error;
use crate::cluster::Session;
use crate::engine::progress::{OnProgress, Progress};
use crate::engine::snapshot::Snapshot;
use crate::workload::api_kind::{DEPLOYMENT, REPLICA_SET};
use crate::workload::{ApiKind, Object, Owner, Summary, WorkloadRef};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct OwnerKind {
    api_version: String,
    name: String,
}

/// The objects of one kind.
#[derive(Default)]
struct Listing {
    /// By uid, each with its controller.
    owners: HashMap<String, (Box<Owner>, Option<WorkloadRef>)>,
    /// Why the list broke off, until a remark has said so.
    failure: Option<Error>,
}

/// An owner that cannot be read changes what a pod is listed under, and not whether it is stale. So that is a remark.
pub async fn add(session: &Session, snapshot: &mut Snapshot, on_progress: &mut OnProgress<'_>) {
    let mut seen = HashSet::new();
    let mut listings: HashMap<OwnerKind, Listing> = HashMap::new();
    let pods = snapshot.pods().filter(|pod| !pod.is_finished);
    let controllers = pods.filter_map(|pod| pod.controller.as_ref());
    let mut wanted = unseen(controllers, &mut seen);
    // Each round goes one level up.
    while !wanted.is_empty() {
        let mut kinds = kinds_to_list(&wanted);
        kinds.retain(|kind| !listings.contains_key(kind));
        let lists = kinds.iter().map(|kind| list(session, kind));
        let listed = futures::future::join_all(lists).await;
        listings.extend(kinds.into_iter().zip(listed));

        let mut above = Vec::new();
        for owner in &wanted {
            let listing = listings.entry(OwnerKind::of(owner)).or_default();
            if let Some(error) = listing.failure.take() {
                let kind = &owner.kind;
                on_progress(Progress::Remark(format!(
                    "cannot follow owners of the kind {kind}: {error}"
                )));
            }
            if let Some((found, controller)) = listing.owners.remove(&owner.uid) {
                above.extend(controller);
                // One that was read whole tells more.
                if !snapshot.contains(&owner.uid) {
                    snapshot.add(Ok(Arc::new(Summary::Owner(found))));
                }
            }
        }
        wanted = unseen(&above, &mut seen);
    }
}

/// Those of the owners whose uid has not been seen, each once.
fn unseen<'a>(
    owners: impl IntoIterator<Item = &'a WorkloadRef>,
    seen: &mut HashSet<String>,
) -> Vec<WorkloadRef> {
    let mut unseen = Vec::new();
    for owner in owners {
        if seen.insert(owner.uid.clone()) {
            unseen.push(owner.clone());
        }
    }
    unseen
}

/// The next round nearly always wants the Deployments above ReplicaSets, so the two are listed side by side.
fn kinds_to_list(wanted: &[WorkloadRef]) -> BTreeSet<OwnerKind> {
    let mut kinds: BTreeSet<_> = wanted.iter().map(OwnerKind::of).collect();
    if kinds.contains(&REPLICA_SET.into()) {
        kinds.insert(DEPLOYMENT.into());
    }
    kinds
}

async fn list(session: &Session, kind: &OwnerKind) -> Listing {
    let mut owners = HashMap::new();
    let keep = |owner: &Object| {
        let kept = Owner::read(&kind.api_version, &kind.name, owner).into();
        owners.insert(
            owner.uid().to_owned(),
            (kept, WorkloadRef::to_controller_of(owner)),
        );
        Ok(())
    };
    let listed = session
        .cluster
        .for_each_owner_metadata(&kind.api_version, &kind.name, session.scope(), keep)
        .await;
    Listing {
        owners,
        failure: listed.err(),
    }
}

impl OwnerKind {
    fn of(owner: &WorkloadRef) -> Self {
        Self {
            api_version: owner.api_version.clone(),
            name: owner.kind.clone(),
        }
    }
}

impl From<ApiKind> for OwnerKind {
    fn from(kind: ApiKind) -> Self {
        Self {
            api_version: kind.api_version(),
            name: kind.name.to_owned(),
        }
    }
}
