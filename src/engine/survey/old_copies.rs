//! Reads what tells whether kubelets still hand out an immutable source that has been created again.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::{Error, Query, Session};
use crate::engine::source_content::SourceContent;
use crate::history::stale::{OldCopies, Pasts, Rotation, TemplateSources};
use crate::workload::markers::Markers;
use crate::workload::sources::Source;
use crate::workload::{ApiKind, Object, Pod, Summary};

/// By namespace and source.
type Readers<'a> = BTreeMap<(&'a str, &'a Source), Vec<&'a Pod>>;

pub async fn find(
    session: &Session,
    change: &mut Rotation,
    pods: &[Pod],
    remarks: &mut Vec<String>,
) -> Result<(), Error> {
    let readers = change.readers_of_immutable_sources(pods);
    let pasts = read_pasts(session, &readers, remarks).await?;
    for ((namespace, source), pods) in readers {
        let Some(known) = change.source_mut(namespace, source) else {
            continue;
        };
        let Some(created) = known.metadata().created else {
            continue;
        };
        let old_copies = OldCopies::find(source, created, &pods, &pasts);
        if old_copies.is_empty() {
            continue;
        }
        // Some clients always write `immutable: false`.
        let content = SourceContent::read(&session.cluster, namespace, source).await?;
        if content.is_none_or(|content| content.immutable) {
            known.old_copies = old_copies;
        }
    }
    Ok(())
}

/// One list for each kind of workload among the readers, and one for its revisions.
async fn read_pasts(
    session: &Session,
    readers: &Readers<'_>,
    remarks: &mut Vec<String>,
) -> Result<Pasts, Error> {
    let workloads = readers.values().flatten().flat_map(|pod| &pod.workload);
    let kinds = workloads.flat_map(|(kind, _)| [kind.api, kind.revisions]);
    let (mut pasts, markers) = (Pasts::default(), Markers::default());
    let mut forbidden = Vec::new();
    for kind in BTreeSet::from_iter(kinds) {
        let add = |object: &Object| add(&mut pasts, kind, object, &markers);
        let query = Query::all(kind, session.scope());
        match session.cluster.for_each(&query, add).await {
            Err(error) if error.is_forbidden() => forbidden.push(kind),
            Err(error) if error.is_not_found() => {}
            listed => listed?,
        }
    }
    for kind in forbidden {
        remarks.push(format!(
            "not checked: whether new pods got a kubelet's old copy of an immutable source, since you may not list {kind}s"
        ));
        pasts.forget_workloads_with(kind);
    }
    Ok(pasts)
}

fn add(pasts: &mut Pasts, kind: ApiKind, object: &Object, markers: &Markers) -> Result<(), Error> {
    // An object that cannot be read makes no pods.
    match Summary::read(kind, object, markers) {
        Ok(Summary::Workload(workload)) => pasts.add_workload(*workload),
        Ok(Summary::Revision(revision)) if revision.made_by.is_some() => {
            pasts.add_template(*revision, TemplateSources::of(object)?);
        }
        _ => {}
    }
    Ok(())
}
