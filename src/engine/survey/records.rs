//! Reads the monitor's records of the sources that a survey is about. A cluster without the monitor has none.

use std::collections::HashSet;
use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::{Instant, sleep};

use crate::cluster::{Error, Query, Session};
use crate::history::stale::Evidence;
use crate::workload::Object;
use crate::workload::sources::{SOURCE_RECORD, Source, SourceRecord};

/// A pipeline runs `stale` right after its write, before the monitor has recorded that.
const CATCH_UP: Duration = Duration::from_secs(3);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(250);
/// The monitor is not waited for if it is this far behind.
const RECENT_WRITE: SignedDuration = SignedDuration::from_secs(10);

/// Adds the records to the evidence, and returns the sources that have one.
pub async fn read(
    session: &Session,
    evidence: &mut Evidence,
    remarks: &mut Vec<String>,
) -> Result<HashSet<Source>, Error> {
    let mut queries = Vec::new();
    for source in &evidence.sources {
        queries.push(query_for(session.scope(), source));
    }
    if queries.is_empty() {
        queries.push(Query::all(SOURCE_RECORD, session.scope()));
    }
    let recorded = match add(session, evidence, &queries).await {
        Ok(recorded) => recorded,
        Err(error) if error.is_not_found() => return Ok(HashSet::new()),
        Err(error) if error.is_forbidden() => {
            // The API server also forbids a kind that it does not have.
            let plural = SOURCE_RECORD.plural();
            if evidence.since.is_none()
                && let Ok(true) = session.cluster.serves(SOURCE_RECORD.group, &plural).await
            {
                remarks
                    .push("you may not list SourceRecords, so the times are estimates".to_owned());
            }
            return Ok(HashSet::new());
        }
        Err(error) => return Err(error),
    };
    let give_up = Instant::now() + CATCH_UP;
    loop {
        let lagging = just_outdated(session, evidence);
        if lagging.is_empty() || Instant::now() > give_up {
            return Ok(recorded);
        }
        sleep(LOOK_AGAIN_AFTER).await;
        add(session, evidence, &lagging).await?;
    }
}

fn query_for(namespace: Option<&str>, source: &Source) -> Query {
    let name = SourceRecord::name_for(source);
    Query::all(SOURCE_RECORD, namespace).with_fields(format!("metadata.name={name}"))
}

/// A record that cannot be read is as good as none.
async fn add(
    session: &Session,
    evidence: &mut Evidence,
    queries: &[Query],
) -> Result<HashSet<Source>, Error> {
    let mut recorded = HashSet::new();
    for query in queries {
        let add = |object: &Object| {
            if let Some(record) = SourceRecord::read(object) {
                recorded.insert(record.source.clone());
                evidence.add_record(object.namespace(), record.into());
            }
            Ok(())
        };
        session.cluster.for_each(query, add).await?;
    }
    Ok(recorded)
}

/// The queries for the records whose source was written a moment ago.
fn just_outdated(session: &Session, evidence: &Evidence) -> Vec<Query> {
    let recently = session.cluster.now() - RECENT_WRITE;
    let mut queries = Vec::new();
    for (namespace, record) in evidence.outdated_records() {
        let Some(known) = evidence.source(namespace, &record.source) else {
            continue;
        };
        let mut writers = known.metadata().writers.iter();
        if writers.any(|writer| writer.time > Some(recently)) {
            queries.push(query_for(Some(namespace), &record.source));
        }
    }
    queries
}
