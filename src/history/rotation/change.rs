//! One change of one source, as its record has it.

use aws_lc_rs::digest::{SHA256, digest};
use jiff::{SignedDuration, Timestamp};

use crate::history::stale::changed_at;
use crate::workload::sources::SourceRecord;
use crate::workload::text::{hex, json_line};
use crate::workload::whole_second;

const ID_BYTES: usize = 4;
const LONGEST_NAME: usize = 253;

pub struct Change {
    /// That of its Rotation, such as `secret.db-5f3a9c1e`. A write that changes no value keeps it.
    pub name: String,
    /// The write was no later.
    pub time: Timestamp,
}

impl Change {
    pub fn latest_in(record: &SourceRecord) -> Self {
        let time = changed_at(record, &[]).unwrap_or(record.first_seen);
        // The fingerprints are keyed, so their hash tells nothing of a value. With the time, a value that returns is
        // another change.
        let values = record.keys.iter();
        let values = values.filter_map(|(name, key)| Some((name, key.fingerprint.as_ref()?)));
        let is_deleted = record.deleted.is_some();
        let identity = (&record.source, Vec::from_iter(values), time, is_deleted);
        let id = hex(&digest(&SHA256, json_line(&identity).as_bytes()).as_ref()[..ID_BYTES]);

        let stem = SourceRecord::name_for(&record.source);
        let stem = &stem[..stem.floor_char_boundary(LONGEST_NAME - id.len() - 1)];
        // A record's times are cut to whole seconds, but for the arrival of its last version.
        let is_the_last_version = whole_second(record.last_seen) == time;
        let end_of_the_second = time + SignedDuration::from_millis(999);
        Self {
            name: format!("{}-{id}", stem.trim_end_matches(['.', '-'])),
            time: if is_the_last_version {
                record.last_seen
            } else {
                end_of_the_second
            },
        }
    }
}
