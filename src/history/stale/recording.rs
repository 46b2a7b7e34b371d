//! Makes a source's record, and moves it on as the source changes. No time in it is ever too early.

use std::collections::BTreeMap;
use std::slice;

use jiff::{SignedDuration, Timestamp};

use super::estimate::Estimate;
use crate::workload::sources::{
    Absence, KeyRecord, SourceRead, SourceRecord, SourceVersion, TimeBasis,
};

const KEEP_UNNEEDED: SignedDuration = SignedDuration::from_hours(7 * 24);

/// One source at one moment.
pub struct Sighting<'a> {
    /// None if the source does not exist.
    pub present: Option<(&'a SourceVersion, &'a Estimate)>,
    /// By every pod that names the source, also one that has ended.
    pub reads: &'a [&'a SourceRead],
    /// The last time that the monitor looked with a working watch.
    pub previous_look: Option<Timestamp>,
    pub now: Timestamp,
}

/// Containers' starts have whole seconds.
fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

impl Sighting<'_> {
    /// None when the source is to have no record.
    pub fn next_record(&self, record: Option<&SourceRecord>) -> Option<SourceRecord> {
        let mut next = match (record, self.present) {
            (None, None) => return None,
            (Some(record), None) => self.after_deletion(record),
            (Some(record), Some((version, _))) if record.key_id == version.key_id => {
                self.after_write(record, version)
            }
            (_, Some((version, estimate))) => self.at_first_sight(version, estimate),
        };
        if !self.reads.is_empty() {
            next.unneeded_since = None;
            return Some(next);
        }
        let unneeded_since = *next.unneeded_since.get_or_insert(whole_second(self.now));
        (self.now.duration_since(unneeded_since) < KEEP_UNNEEDED).then_some(next)
    }

    fn at_first_sight(&self, version: &SourceVersion, estimate: &Estimate) -> SourceRecord {
        let created = version.metadata.created;
        // A container may name a key that has been removed.
        let named = self.reads.iter().flat_map(|read| read.keys_held());
        let mut keys = BTreeMap::new();
        for name in version.fingerprints.keys().chain(named) {
            let key = slice::from_ref(name);
            let changed = estimate.last_write(key).and(estimate.changed_at(key));
            let basis = if changed == created && estimate.untimed_write(key).is_none() {
                TimeBasis::Created
            } else {
                TimeBasis::Estimated
            };
            let fingerprint = version.fingerprints.get(name).cloned();
            keys.insert(
                name.clone(),
                KeyRecord {
                    fingerprint,
                    changed,
                    basis,
                },
            );
        }
        let present_keys = keys.values().filter(|key| key.fingerprint.is_some());
        let newest_key = present_keys.filter_map(|key| key.changed).max();
        let may_have_lost_a_key = estimate.untimed_write(&[]).is_some()
            || estimate.last_write(&[]) > newest_key.max(created);
        SourceRecord {
            source: version.source.clone(),
            uid: version.metadata.uid.clone(),
            resource_version: version.metadata.resource_version.clone(),
            key_id: version.key_id.clone(),
            first_seen: whole_second(version.seen),
            last_seen: version.seen,
            keys,
            earlier_removal: if may_have_lost_a_key {
                estimate.changed_at(&[])
            } else {
                None
            },
            deleted: None,
            absence: None,
            unneeded_since: None,
        }
    }

    /// A change gets the time when it was seen. The metadata's time can be too early, as when a key is deleted.
    fn after_write(&self, record: &SourceRecord, version: &SourceVersion) -> SourceRecord {
        let mut next = record.clone();
        if record.is_current(Some(&version.metadata)) {
            return next;
        }
        let seen = version.seen.max(record.last_seen);
        for name in version.fingerprints.keys().chain(record.keys.keys()) {
            let fingerprint = version.fingerprints.get(name);
            if fingerprint
                != record
                    .keys
                    .get(name)
                    .and_then(|key| key.fingerprint.as_ref())
            {
                let key = KeyRecord {
                    fingerprint: fingerprint.cloned(),
                    changed: Some(whole_second(seen)),
                    basis: TimeBasis::Observed,
                };
                next.keys.insert(name.clone(), key);
            }
        }
        // Otherwise a source whose keys keep getting new names would outgrow its record.
        next.keys.retain(|name, key| {
            let was_there = record
                .keys
                .get(name)
                .is_some_and(|it| it.fingerprint.is_some());
            key.fingerprint.is_some() || was_there || self.may_be_held(key)
        });
        if record.uid != version.metadata.uid {
            next.absence = Some(Absence {
                from: self.start_of_absence(record),
                until: version.metadata.created.unwrap_or(seen),
            });
        }
        next.uid.clone_from(&version.metadata.uid);
        next.resource_version
            .clone_from(&version.metadata.resource_version);
        next.last_seen = seen;
        next.deleted = None;
        next
    }

    fn after_deletion(&self, record: &SourceRecord) -> SourceRecord {
        if record.deleted.is_some() {
            return record.clone();
        }
        let now = whole_second(self.now);
        SourceRecord {
            deleted: Some(now),
            absence: Some(Absence {
                from: self.start_of_absence(record),
                until: now,
            }),
            ..record.clone()
        }
    }

    /// An earlier absence is carried on while a container from then may run.
    fn start_of_absence(&self, record: &SourceRecord) -> Timestamp {
        if let Some(absence) = record.absence {
            let span = absence.from..=absence.until;
            let mut starts = self.reads.iter().filter_map(|read| read.started);
            if record.deleted.is_some() || starts.any(|start| span.contains(&start)) {
                return absence.from;
            }
        }
        whole_second(self.previous_look.unwrap_or(record.last_seen))
    }

    fn may_be_held(&self, removed: &KeyRecord) -> bool {
        let mut starts = self.reads.iter().filter_map(|read| read.started);
        starts.any(|start| removed.changed.is_none_or(|changed| start <= changed))
    }
}
