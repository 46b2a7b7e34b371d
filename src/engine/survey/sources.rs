//! Reads the metadata and the records of the sources that a survey is about.

use anyhow::{Context, Result, bail};

use super::records;
use crate::cluster::{Error, Query, Session};
use crate::history::stale::Rotation;
use crate::workload::Object;
use crate::workload::sources::{Source, SourceKind, SourceMetadata};

/// Adds the sources to the change. It returns the named sources that the user may not read, and need not.
pub async fn read(
    session: &Session,
    change: &mut Rotation,
    remarks: &mut Vec<String>,
) -> Result<Vec<Source>> {
    const WAY_OUT: &str = "cannot tell when a source was written (--since needs no right on it)";
    if change.is_sweep() {
        for kind in SourceKind::ALL {
            let query = Query::all(kind.api(), session.scope());
            let add = |object: &Object| add_source(change, kind, object);
            match session.cluster.for_each_metadata(&query, add).await {
                Err(error) if error.is_forbidden() => return Err(error).context(WAY_OUT),
                listed => listed?,
            }
        }
    }
    let (mut unreadable, mut missing) = (Vec::new(), Vec::new());
    for source in change.sources.clone() {
        match read_named(session, &source, change).await {
            Ok(Presence::Exists) => {}
            Ok(Presence::Missing) => missing.push(source),
            Err(error) if !error.is_forbidden() => return Err(error.into()),
            Err(_) if change.since.is_some() => unreadable.push(source),
            Err(error) => return Err(error).context(WAY_OUT),
        }
    }
    if change.since.is_none() || !missing.is_empty() {
        let recorded = records::read(session, change, remarks).await?;
        // A record shows that the name is right, and that the source was deleted.
        if let Some(source) = missing.iter().find(|it| !recorded.contains(it)) {
            bail!("{source} is not found in {}", session.place());
        }
    }
    Ok(unreadable)
}

enum Presence {
    Exists,
    Missing,
}

async fn read_named(
    session: &Session,
    source: &Source,
    change: &mut Rotation,
) -> Result<Presence, Error> {
    let (cluster, kind) = (&session.cluster, source.kind.api());
    let mut presence = Presence::Missing;
    let add = |object: &Object| {
        presence = Presence::Exists;
        add_source(change, source.kind, object)
    };
    let read = match session.scope() {
        Some(namespace) => {
            cluster
                .with_metadata(kind, namespace, &source.name, add)
                .await
        }
        None => {
            let query =
                Query::all(kind, None).with_fields(format!("metadata.name={}", source.name));
            cluster.for_each_metadata(&query, add).await
        }
    };
    match read {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(presence),
    }
}

fn add_source(change: &mut Rotation, kind: SourceKind, object: &Object) -> Result<(), Error> {
    let name = object.name().to_owned();
    change.add_source(
        object.namespace(),
        Source { kind, name },
        SourceMetadata::of(object)?,
    );
    Ok(())
}
