//! Brings the stored `SourceRecord`s up to date. No verdict waits for that.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::board::{Board, Part};
use crate::cluster::{Cluster, Error, Query};
use crate::engine::survey::RecordWrite;
use crate::workload::Object;
use crate::workload::sources::{FingerprintKey, SOURCE_RECORD, SourceMetadata, SourceRecord};

const PAUSE_AFTER_A_FAILURE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct RecordWriter {
    /// By namespace. Each sweep replaces its namespace's writes, so a write that failed comes back with the next.
    pending: Mutex<BTreeMap<String, Vec<RecordWrite>>>,
    has_work: Notify,
}

impl RecordWriter {
    pub fn replace_writes(&self, namespace: &str, mut writes: Vec<RecordWrite>, board: &Board) {
        if writes.is_empty() {
            self.pending.lock().remove(namespace);
            board.post_gaps(Part::Records(namespace.to_owned()), None);
            return;
        }
        // The last is written first. A change is more urgent than a first record, which holds only the estimate.
        writes.sort_by_key(|write| matches!(write, RecordWrite::Replace(..)));
        self.pending.lock().insert(namespace.to_owned(), writes);
        self.has_work.notify_one();
    }

    pub async fn run(&self, cluster: &Cluster, key: &FingerprintKey, board: &Board) {
        loop {
            let round = self.one_from_each_namespace();
            if round.is_empty() {
                self.has_work.notified().await;
            }
            for (namespace, write) in round {
                match send(cluster, key, &namespace, &write).await {
                    // After a conflict the watch brings the stored record, and with it another sweep.
                    Err(error) if !error.is_conflict() && !error.is_namespace_terminating() => {
                        let gap = format!(
                            "cannot write a SourceRecord in the namespace {namespace}: {error}"
                        );
                        board.post_gaps(Part::Records(namespace), [gap]);
                        tokio::time::sleep(PAUSE_AFTER_A_FAILURE).await;
                    }
                    _ => {}
                }
            }
        }
    }

    fn one_from_each_namespace(&self) -> Vec<(String, RecordWrite)> {
        let mut round = Vec::new();
        for (namespace, writes) in self.pending.lock().iter_mut() {
            if let Some(write) = writes.pop() {
                round.push((namespace.clone(), write));
            }
        }
        round
    }
}

/// A record is one object, so a monitor that dies leaves either the old one or the new one.
pub async fn send(
    cluster: &Cluster,
    key: &FingerprintKey,
    namespace: &str,
    write: &RecordWrite,
) -> Result<(), Error> {
    let replace = async |record: &SourceRecord, version: &str| {
        let name = SourceRecord::name_for(&record.source);
        let object = record.to_object(&key.seal(record), Some(version));
        cluster
            .replace(SOURCE_RECORD, namespace, &name, &object)
            .await
    };
    match write {
        RecordWrite::Create(record) => {
            let object = record.to_object(&key.seal(record), None);
            cluster.create(SOURCE_RECORD, namespace, &object).await?;
            Ok(())
        }
        RecordWrite::Replace(record, version) => replace(record, version).await,
        RecordWrite::Look(record, version) => match after_a_look(cluster, namespace, record).await?
        {
            Some(record) => replace(&record, version).await,
            None => Ok(()),
        },
        RecordWrite::Delete { name } => cluster.delete(SOURCE_RECORD, namespace, name).await,
    }
}

/// None if the source has moved on. The watch cannot tell that, since it may have fallen silent.
async fn after_a_look(
    cluster: &Cluster,
    namespace: &str,
    record: &SourceRecord,
) -> Result<Option<SourceRecord>, Error> {
    // The monitor may list, and not get.
    let query = Query::all(record.source.kind.api(), Some(namespace)).named(&record.source.name)?;
    let (asked, mut is_current) = (cluster.now(), record.is_current(None));
    let compare = |source: &Object| {
        is_current = record.is_current(Some(&SourceMetadata::of(source)?));
        Ok(())
    };
    cluster.for_each_metadata(&query, compare).await?;
    Ok(is_current.then(|| SourceRecord {
        last_look: Some(asked),
        ..record.clone()
    }))
}
