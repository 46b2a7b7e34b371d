//! When a key was written, as far as the monitor can tell.

use std::slice;

use jiff::{SignedDuration, Timestamp};

use super::estimate::Estimate;
use crate::workload::sources::{Beginning, SourceRecord, SourceVersion, TimeBasis, WriteTime};
use crate::workload::whole_second;

/// A write that arrives later than this was held up, and its own time is nearer to the truth.
const LATE: SignedDuration = SignedDuration::from_secs(10);

/// A time that no later version came before. Its arrival is none, since a watch can lag.
pub fn look_of(version: &SourceVersion) -> Option<Timestamp> {
    let written = version
        .metadata
        .newest_time()
        .min(Some(version.arrival.time));
    version.arrival.listed.or(written)
}

/// Of a version that came right after the record's.
pub fn seen_write(
    record: &SourceRecord,
    version: &SourceVersion,
    estimate: &Estimate,
    key: &String,
) -> WriteTime {
    let (seen, number) = (version.arrival.time, &version.metadata.resource_version);
    let earliest = look_of(version)
        .max(Some(record.last_look()))
        .map(whole_second);
    let (latest, basis) = match explained_time(record, estimate, key) {
        Some(written)
            if version.fingerprints.contains_key(key) && seen.duration_since(written) > LATE =>
        {
            (written, TimeBasis::Estimated)
        }
        _ => (seen, TimeBasis::Observed),
    };
    WriteTime {
        earliest: Beginning {
            from: earliest.min(Some(whole_second(latest))),
            from_version: Some(number.clone()),
        },
        latest,
        basis,
        version: Some(number.clone()),
    }
}

/// The last of the writes since the record's last look. A key that none of them touched gets a time before that look.
pub fn unseen_write(
    record: &SourceRecord,
    version: &SourceVersion,
    estimate: &Estimate,
    key: &String,
    has_changed: bool,
) -> WriteTime {
    let last_look = whole_second(record.last_look());
    let is_explained = estimate.metadata.newest_time() >= Some(last_look)
        && estimate.untimed_write(slice::from_ref(key)).is_none();
    let written = match (has_changed, version.fingerprints.contains_key(key)) {
        (true, true) => explained_time(record, estimate, key),
        // A deletion leaves no time.
        (true, false) => None,
        (false, _) if is_explained => estimate.last_write(slice::from_ref(key)),
        (false, _) => None,
    };
    WriteTime {
        earliest: Beginning::at(last_look),
        latest: written.unwrap_or(version.arrival.time),
        basis: TimeBasis::Estimated,
        version: Some(version.metadata.resource_version.clone()),
    }
}

/// The metadata's time for the key, if that can be the time of a write since the record's last look.
fn explained_time(record: &SourceRecord, estimate: &Estimate, key: &String) -> Option<Timestamp> {
    let key = slice::from_ref(key);
    let written = estimate.last_write(key)?;
    let is_explained =
        written >= whole_second(record.last_look()) && estimate.untimed_write(key).is_none();
    is_explained.then_some(written)
}
