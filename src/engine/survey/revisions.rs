//! Reads the workloads and revisions that settle a tie, tell of a kubelet's old copy of an immutable source, or decide a fix.

use std::collections::BTreeSet;

use super::judged::Survey;
use crate::cluster::{Error, Query, Session};
use crate::engine::snapshot::summarize_in_detail;
use crate::workload::api_kind::REPLICA_SET;
use crate::workload::markers::Markers;
use crate::workload::{ApiKind, Object};

const OLD_COPIES: &str = "whether new pods got a kubelet's old copy of an immutable source";
const TIES: &str = "whether a pod from the very second of a write answers that write";

/// One list for each kind of workload among such pods, and one for its revisions. It says whether it made any.
pub async fn add_those_needed(session: &Session, survey: &mut Survey) -> Result<bool, Error> {
    let (mut needs, mut namespaces) = (BTreeSet::new(), BTreeSet::new());
    for pod in survey.pods() {
        let (evidence, Some((kind, _))) = (&survey.evidence, &pod.workload) else {
            continue;
        };
        let question = if evidence.reads_an_immutable_source(pod) {
            OLD_COPIES
        } else if evidence.has_an_open_tie(pod) {
            TIES
        } else {
            continue;
        };
        needs.insert(([kind.revisions, kind.api], question));
        namespaces.insert(pod.namespace().to_owned());
    }
    let scope = narrowest_scope(session, &namespaces);
    let mut listed = BTreeSet::new();
    for (kinds, question) in &needs {
        // Without its revisions, nothing can be said of a workload. So they come first.
        for kind in kinds {
            if !listed.contains(kind) && !add_all(session, scope, *kind, survey).await? {
                let remark = format!("not checked: {question}, since you may not list {kind}s");
                survey.remarks.push(remark);
                break;
            }
            listed.insert(*kind);
        }
    }
    Ok(!needs.is_empty())
}

/// They show `OnDelete` and an undone restart. Without the right to read them, the fix is a plain restart.
pub async fn add_those_for_a_fix(session: &Session, survey: &mut Survey) -> Result<(), Error> {
    let (mut needs, mut namespaces) = (BTreeSet::new(), BTreeSet::new());
    let index = survey.snapshot.index_of_owners();
    for pod in survey.pods() {
        if let Some((kind, _)) = pod.workload
            && (kind.revisions != REPLICA_SET || index.is_of_a_revived_revision(pod))
            && index.workload_of(pod).is_none()
            && survey.is_stale(pod)
        {
            needs.extend([kind.revisions, kind.api]);
            namespaces.insert(pod.namespace().to_owned());
        }
    }
    for kind in needs {
        add_all(session, narrowest_scope(session, &namespaces), kind, survey).await?;
    }
    Ok(())
}

fn narrowest_scope<'a>(session: &'a Session, namespaces: &'a BTreeSet<String>) -> Option<&'a str> {
    match namespaces.first() {
        Some(only) if namespaces.len() == 1 => Some(only),
        _ => session.scope(),
    }
}

/// False if that is forbidden.
async fn add_all(
    session: &Session,
    namespace: Option<&str>,
    kind: ApiKind,
    survey: &mut Survey,
) -> Result<bool, Error> {
    let markers = Markers::default();
    let add = |object: &Object| {
        survey
            .snapshot
            .add(summarize_in_detail(kind, object, &markers));
        Ok(())
    };
    match session
        .cluster
        .for_each(&Query::all(kind, namespace), add)
        .await
    {
        Err(error) if error.is_forbidden() => Ok(false),
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(true),
    }
}
