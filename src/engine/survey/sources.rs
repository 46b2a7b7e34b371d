//! Reads the metadata and the records of the sources that a survey is about.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use super::judged::Survey;
use super::records;
use crate::cluster::{Cluster, Error, Query, Session, checked};
use crate::history::stale::Evidence;
use crate::workload::Object;
use crate::workload::sources::{Source, SourceKind, SourceMetadata};
use crate::workload::text::some_names;

/// Adds the sources to the evidence. It returns the named sources that the user may not read, and need not.
pub async fn read(
    session: &Session,
    evidence: &mut Evidence,
    remarks: &mut Vec<String>,
) -> Result<Vec<Source>> {
    const WAY_OUT: &str = "cannot tell when a source was written (--since needs no right on it)";
    if evidence.is_sweep() {
        for kind in SourceKind::ALL {
            let query = Query::all(kind.api(), session.scope());
            let add = |object: &Object| add_source(evidence, kind, object);
            match session.cluster.for_each_metadata(&query, add).await {
                Err(error) if error.is_forbidden() => return Err(error).context(WAY_OUT),
                listed => listed?,
            }
        }
    }
    let (mut unreadable, mut missing) = (Vec::new(), Vec::new());
    for source in evidence.sources.clone() {
        match read_one(&session.cluster, session.scope(), &source, evidence).await {
            Ok(Presence::Exists) => {}
            Ok(Presence::Missing) => missing.push(source),
            Err(error) if !error.is_forbidden() => return Err(error.into()),
            Err(_) if evidence.since.is_some() => unreadable.push(source),
            Err(error) => return Err(error).context(WAY_OUT),
        }
    }
    if evidence.is_sweep() || unreadable.len() < evidence.sources.len() {
        let recorded = records::read(session, evidence, remarks).await?;
        // A record shows that the name is right, and that the source was deleted.
        if let Some(source) = missing.iter().find(|it| !recorded.contains(it)) {
            bail!("{source} is not found in {}", session.scope_in_words());
        }
    }
    Ok(unreadable)
}

enum Presence {
    Exists,
    Missing,
}

/// A restart by kubectl answers a write only if no other source of the pod was written in the same second.
pub async fn add_others_of_tied_pods(cluster: &Cluster, survey: &mut Survey) -> Result<(), Error> {
    let evidence = &mut survey.evidence;
    if evidence.is_sweep() {
        return Ok(());
    }
    let mut others = BTreeSet::new();
    for pod in survey
        .snapshot
        .pods()
        .filter(|pod| evidence.has_an_open_tie(pod))
    {
        let sources = pod.reads.iter().map(|read| (pod.namespace(), &read.source));
        // An optional reference may have any name, or none.
        others.extend(
            sources.filter(|(_, it)| !evidence.sources.contains(it) && checked(&it.name).is_ok()),
        );
    }
    for (namespace, source) in others {
        match read_one(cluster, Some(namespace), source, evidence).await {
            Err(error) if error.is_forbidden() => _ = evidence.unreadable.insert(source.clone()),
            read => _ = read?,
        }
    }
    if !evidence.unreadable.is_empty() {
        survey.remarks.push(format!(
            "not checked: whether a restart from the very second of a write answers that write, since you may not read {}",
            some_names(BTreeSet::from_iter(&evidence.unreadable))
        ));
    }
    Ok(())
}

/// With no namespace, in all.
async fn read_one(
    cluster: &Cluster,
    namespace: Option<&str>,
    source: &Source,
    evidence: &mut Evidence,
) -> Result<Presence, Error> {
    let kind = source.kind.api();
    let mut presence = Presence::Missing;
    let add = |object: &Object| {
        presence = Presence::Exists;
        add_source(evidence, source.kind, object)
    };
    match namespace {
        Some(namespace) => {
            cluster
                .with_metadata(kind, namespace, &source.name, add)
                .await?
        }
        None => {
            cluster
                .for_each_metadata(&Query::all(kind, None).named(&source.name)?, add)
                .await?
        }
    }
    Ok(presence)
}

fn add_source(evidence: &mut Evidence, kind: SourceKind, object: &Object) -> Result<(), Error> {
    let name = object.name().to_owned();
    evidence.add_source(
        object.namespace(),
        Source { kind, name },
        SourceMetadata::of(object)?,
    );
    Ok(())
}
