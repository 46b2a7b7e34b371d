//! What a source's record says of one container.

use jiff::{SignedDuration, Timestamp};

use super::cause::{Cause, ChangeEvidence, Reason};
use super::estimate::Estimate;
use super::held_value::other_values;
use crate::workload::sources::{
    KeyHistory, KeyRecord, KeyValue, Period, PodOrder, SourceMetadata, SourceRead, SourceRecord,
    TimeBasis,
};
use crate::workload::{Pod, whole_second};

/// A write can reach the monitor in the second after its own.
pub const ARRIVAL_DELAY: SignedDuration = SignedDuration::from_secs(1);

pub struct RecordedRead<'r, 'a> {
    pub record: &'r SourceRecord,
    /// None if the source does not exist.
    pub estimate: Option<&'r Estimate>,
    pub pod: &'r Pod,
    pub read: &'a SourceRead,
    /// The pod's revision answers the write from the second of its creation.
    pub is_answered: bool,
    pub now: Timestamp,
}

impl<'a> RecordedRead<'_, 'a> {
    /// For a record that is current.
    pub fn cause(&self) -> Option<Cause<'a>> {
        // A required source that is gone is a gap, since no new pod could start.
        if self.record.deleted.is_some() && !self.read.is_optional {
            return None;
        }
        Some(Cause {
            evidence: ChangeEvidence::Recorded,
            ..self.other_value()?
        })
    }

    /// A record that is out of date clears nobody, but what it has seen stays true.
    pub fn lasting_cause(&self) -> Option<Cause<'a>> {
        if self.estimate.is_some() {
            return self.other_value();
        }
        let last_known = self.record.last_look();
        let history = KeyHistory::since(last_known, TimeBasis::Estimated, KeyValue::NoSource);
        let has_read_it = !other_values(&history, self.read, self.now, |_| false).is_empty();
        let cause = Cause::new(Some(self.read), Reason::Deleted, whole_second(last_known));
        (self.read.is_optional && has_read_it).then_some(cause)
    }

    fn other_value(&self) -> Option<Cause<'a>> {
        let (mut keys, mut latest, mut is_a_recorded_change) = (Vec::new(), None, false);
        for key in keys_of(self.record, self.read.keys_held()) {
            let history = self.record.history_of(key);
            let is_ruled_out = |period: &Period| self.is_ruled_out(key, period);
            let held = other_values(&history, self.read, self.now, is_ruled_out);
            is_a_recorded_change |= held.iter().any(|it| self.has_seen_a_change(&history, it));
            let reasons = held
                .iter()
                .filter_map(|it| Some((self.reason_of(key, it)?, it.until)));
            if let Some(found) = reasons.max() {
                latest = latest.max(Some(found));
                keys.push(key.map(str::to_owned));
            }
        }
        let (reason, until) = latest?;
        let keys: Option<Vec<_>> = keys.into_iter().collect();
        let cause = Cause {
            is_a_recorded_change,
            ..Cause::new(Some(self.read), reason, whole_second(until))
        };
        Some(match reason {
            Reason::Deleted | Reason::StartedWithout => cause,
            _ => Cause {
                keys: keys.unwrap_or_default(),
                ..cause
            },
        })
    }

    /// Whether the present value is another than the monitor saw in that period or, if it saw none, right beside it.
    fn has_seen_a_change(&self, history: &KeyHistory, period: &Period) -> bool {
        let was_seen = |it: &&Period| match it.basis {
            TimeBasis::Observed => true,
            TimeBasis::Estimated => it.value != KeyValue::Unknown,
            TimeBasis::Created => {
                let was_watched = |it: &Estimate| began_with(self.record, &it.metadata);
                self.read.is_optional && self.estimate.is_some_and(was_watched)
            }
        };
        let earlier = history.earlier.iter();
        let position = earlier.take_while(|it| !std::ptr::eq(*it, period)).count();
        let (until_then, later) = history.earlier.split_at(position + 1);
        let nearest = until_then.iter().rev().chain(later).find(was_seen);
        nearest.is_some_and(|it| !it.value.is_same_as(&history.present))
    }

    /// None where the metadata had no time, which is a gap.
    fn reason_of(&self, key: Option<&str>, period: &Period) -> Option<Reason> {
        let is_the_oldest = period.began.from.is_none();
        Some(match (&period.value, period.basis) {
            _ if self.record.deleted.is_some() => Reason::Deleted,
            (KeyValue::Unknown, _) if is_the_oldest && has_no_time(self.record, key) => {
                return None;
            }
            (_, TimeBasis::Created) => Reason::WrittenBeforeTheRecord,
            (KeyValue::Unknown, TimeBasis::Estimated) if is_the_oldest => {
                Reason::WrittenBeforeTheRecord
            }
            (KeyValue::Unknown, TimeBasis::Estimated) => Reason::Unseen,
            (KeyValue::NoSource, _) => Reason::StartedWithout,
            _ => Reason::Changed,
        })
    }

    fn is_ruled_out(&self, key: Option<&str>, period: &Period) -> bool {
        if let Some(order) = self.order_to(period.began.from_version.as_ref())
            && self
                .read
                .started()
                .is_some_and(|it| Some(it) <= order.running_since)
        {
            return true;
        }
        match self.order_to(period.until_version.as_ref()) {
            Some(order) if order.created_after => true,
            // Otherwise the version may be that of a later write, such as a label's.
            Some(_) if period.basis == TimeBasis::Observed => false,
            _ => {
                self.follows_the_last_write(key, period)
                    || self.answers_the_last_change(key, period)
            }
        }
    }

    fn order_to(&self, version: Option<&String>) -> Option<&PodOrder> {
        self.record.ties.get(version?)?.get(&self.pod.id)
    }

    /// Settles an unordered tie by the record's own time, since a later write of a label moves that of the metadata.
    fn answers_the_last_change(&self, key: Option<&str>, period: &Period) -> bool {
        let key = key.and_then(|it| self.record.keys.get(it));
        let (Some(key), Some(estimate), Some(created)) = (key, self.estimate, self.pod.created)
        else {
            return false;
        };
        // An estimate can also be the last update of this very pod before a write that left no time.
        let is_the_time_of_a_write =
            key.basis == TimeBasis::Observed || self.read.started() > key.changed;
        self.is_answered
            && is_the_time_of_a_write
            && key.changed == Some(whole_second(period.until))
            && has_changed_in(created, key, &estimate.metadata)
    }

    /// For a tie that the monitor has not ordered. The metadata tells, if the key's last write ended the period.
    fn follows_the_last_write(&self, key: Option<&str>, period: &Period) -> bool {
        let (Some(estimate), Some(created)) = (self.estimate, self.pod.created) else {
            return false;
        };
        let keys = Vec::from_iter(key.map(str::to_owned));
        let Some(written) = estimate.last_write(&keys) else {
            return false;
        };
        // A deletion has no time of its own in the metadata.
        let is_a_timed_write = key.is_some() && estimate.has_owners(&keys);
        let delay = match period.basis {
            TimeBasis::Observed if is_a_timed_write => ARRIVAL_DELAY,
            _ => SignedDuration::ZERO,
        };
        let has_ended_it = (written..=written + delay).contains(&whole_second(period.until));
        has_ended_it && (created > written || (created == written && self.is_answered))
    }
}

/// Whether the key's last change can be from this second.
pub fn has_changed_in(second: Timestamp, key: &KeyRecord, metadata: &SourceMetadata) -> bool {
    // A key with no history has only the time at which its change arrived.
    let may_have_arrived_late = key.earlier.is_empty()
        && key.basis == TimeBasis::Observed
        && metadata.writers.iter().all(|it| it.time != key.changed);
    key.changed == Some(second)
        || (may_have_arrived_late && key.changed == Some(second + ARRIVAL_DELAY))
}

/// These keys or, with none given, all. `None` stands for those that the record does not list.
pub fn keys_of<'r>(record: &'r SourceRecord, named: &'r [String]) -> Vec<Option<&'r str>> {
    if named.is_empty() {
        let listed = record.keys.keys().map(|key| Some(key.as_str()));
        return listed.chain([None]).collect();
    }
    named.iter().map(|key| Some(key.as_str())).collect()
}

/// The latest change of these keys or, with none given, of any key.
pub fn changed_at(record: &SourceRecord, named: &[String]) -> Option<Timestamp> {
    let times = keys_of(record, named)
        .into_iter()
        .map(|key| key_changed_at(record, key));
    times.max()?
}

pub fn key_changed_at(record: &SourceRecord, key: Option<&str>) -> Option<Timestamp> {
    let changed = match key.and_then(|it| record.keys.get(it)) {
        Some(key) => key.changed,
        None => record.earlier_removal,
    };
    changed.max(record.deleted)
}

/// Whether the record has seen all the time in which the container may have read.
pub fn covers(record: &SourceRecord, read: &SourceRead, now: Timestamp) -> bool {
    read.span
        .is_none_or(|span| span.begins(now) > record.first_seen)
}

/// Whether the monitor has seen the source from its creation on.
pub fn began_with(record: &SourceRecord, source: &SourceMetadata) -> bool {
    let created = source.created;
    created.is_some_and(|it| (it..=it + ARRIVAL_DELAY).contains(&record.first_seen))
}

/// Whether the container holds a key that may have changed at any time before the record began.
pub fn lacks_a_time(record: &SourceRecord, read: &SourceRead, now: Timestamp) -> bool {
    let mut keys = keys_of(record, read.keys_held()).into_iter();
    !covers(record, read, now) && keys.any(|key| has_no_time(record, key))
}

fn has_no_time(record: &SourceRecord, key: Option<&str>) -> bool {
    let key = key.and_then(|it| record.keys.get(it));
    key.is_some_and(|key| key.changed.is_none())
}
