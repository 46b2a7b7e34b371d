//! What a source's record says of one container.

use jiff::Timestamp;

use super::cause::{Cause, ChangeEvidence, Reason};
use crate::workload::Pod;
use crate::workload::sources::{KeyRecord, SourceRead, SourceRecord, TimeBasis};

/// The record's keys that the container holds, or would hold if they had not been removed.
fn keys_held<'r>(
    record: &'r SourceRecord,
    read: &'r SourceRead,
) -> impl Iterator<Item = (&'r String, &'r KeyRecord)> {
    let named = read.keys_held();
    let all = record.keys.iter();
    all.filter(move |(key, _)| named.is_empty() || named.contains(key))
}

/// Only a reader of the whole source holds a key that nobody has named.
fn earlier_removal(record: &SourceRecord, read: &SourceRead) -> Option<Timestamp> {
    if read.keys_held().is_empty() {
        return record.earlier_removal;
    }
    None
}

/// For a record that is current.
pub fn cause<'a>(record: &SourceRecord, pod: &Pod, read: &'a SourceRead) -> Option<Cause<'a>> {
    let cause = match record.deleted {
        Some(deleted) => deletion(read, deleted),
        None => changed_keys(record, pod, read).or_else(|| absence(record, read)),
    };
    Some(Cause {
        evidence: ChangeEvidence::Recorded,
        ..cause?
    })
}

/// A record that is out of date clears nobody, but what it has seen stays true.
pub fn lasting_cause<'a>(
    record: &SourceRecord,
    pod: &Pod,
    read: &'a SourceRead,
    source_exists: bool,
) -> Option<Cause<'a>> {
    if source_exists {
        changed_keys(record, pod, read)
    } else {
        deletion(read, record.last_seen)
    }
}

/// A required source that is gone is a gap, since no new pod could start.
fn deletion(read: &SourceRead, time: Timestamp) -> Option<Cause<'_>> {
    let is_stale = read.is_optional && read.started? <= time;
    is_stale.then(|| Cause::new(Some(read), Reason::Deleted, time))
}

fn absence<'a>(record: &SourceRecord, read: &'a SourceRead) -> Option<Cause<'a>> {
    let absence = record.absence?;
    let is_stale = read.is_optional && (absence.from..=absence.until).contains(&read.started?);
    is_stale.then(|| Cause::new(Some(read), Reason::StartedWithout, absence.until))
}

fn changed_keys<'a>(record: &SourceRecord, pod: &Pod, read: &'a SourceRead) -> Option<Cause<'a>> {
    let started = read.started?;
    let (mut keys, mut latest) = (Vec::new(), None);
    for (name, key) in keys_held(record, read) {
        let Some(changed) = key.changed else {
            continue;
        };
        // A container waits for the creation of a source that it requires, and not for an update.
        let may_have_started_first =
            key.basis != TimeBasis::Created || (read.is_optional && pod.is_older_than(changed));
        if started < changed || (started == changed && may_have_started_first) {
            let reason = match key.basis {
                TimeBasis::Observed => Reason::Changed,
                TimeBasis::Created | TimeBasis::Estimated => Reason::WrittenBeforeTheRecord,
            };
            latest = latest.max(Some((changed, reason)));
            keys.push(name.clone());
        }
    }
    if let Some(removed) = earlier_removal(record, read)
        && started <= removed
    {
        latest = latest.max(Some((removed, Reason::WrittenBeforeTheRecord)));
        keys.clear();
    }
    let (since, reason) = latest?;
    Some(Cause {
        keys,
        ..Cause::new(Some(read), reason, since)
    })
}

/// The latest change of what the container holds.
pub fn changed_at(record: &SourceRecord, read: &SourceRead) -> Option<Timestamp> {
    let times = keys_held(record, read).map(|(_, key)| key.changed);
    let others = [record.deleted, earlier_removal(record, read)];
    times.chain(others).flatten().max()
}

/// Whether the record has seen the whole life of the container.
pub fn covers(record: &SourceRecord, read: &SourceRead) -> bool {
    read.started > Some(record.first_seen)
}

/// Whether the container holds a key that may have changed at any time before the record began.
pub fn lacks_a_time(record: &SourceRecord, read: &SourceRead) -> bool {
    !covers(record, read) && keys_held(record, read).any(|(_, key)| key.changed.is_none())
}
