//! Keeps a record small. What falls out of it becomes an unknown value, which clears nobody.

use jiff::{SignedDuration, Timestamp};

use super::readers::Reader;
use crate::workload::sources::{
    KeyRecord, KeyValue, LONGEST_START, Period, SourceRecord, TimeBasis,
};
use crate::workload::whole_second;

/// For this long a container that has not been seen yet may still turn out to have read a value.
pub const SETTLED_AFTER: SignedDuration = SignedDuration::from_secs(2 * LONGEST_START.as_secs());
const MOST_PERIODS_OF_A_KEY: usize = 16;
const MOST_PERIODS: usize = 2000;
const MOST_REMOVED_KEYS: usize = 200;

pub fn forget_what_nobody_holds(record: &mut SourceRecord, readers: &[Reader], now: Timestamp) {
    let holders = Holders { readers, now };
    let with_history = record.keys.values().filter(|it| !it.earlier.is_empty());
    let most = (MOST_PERIODS / with_history.count().max(1)).min(MOST_PERIODS_OF_A_KEY);
    for (name, key) in &mut record.keys {
        join_periods_that_nobody_holds(name, key, &holders);
        keep_at_most(most, key);
    }
    drop_removed_keys(record, &holders);
}

struct Holders<'a> {
    readers: &'a [Reader<'a>],
    now: Timestamp,
}

impl Holders<'_> {
    fn may_have_read(&self, key: &str, from: Option<Timestamp>, until: Timestamp) -> bool {
        let of_the_key = self.readers.iter().filter(|it| it.read.holds_key(key));
        let mut spans = of_the_key.filter_map(|it| it.read.span);
        self.now.duration_since(until) < SETTLED_AFTER
            || spans.any(|span| span.begins(self.now) <= until && from <= Some(span.ends()))
    }
}

fn join_periods_that_nobody_holds(name: &str, key: &mut KeyRecord, holders: &Holders) {
    let periods = std::mem::take(&mut key.earlier);
    let is_held = |period: &Period| holders.may_have_read(name, period.began.from, period.until);
    // Whoever holds a value that the monitor did not see probably holds that of a neighbour.
    let is_held_unseen = |period: &Period| period.basis != TimeBasis::Observed && is_held(period);
    let mut is_previous_needed = true;
    for (position, period) in periods.iter().enumerate() {
        let around = &periods[position.saturating_sub(1)..periods.len().min(position + 2)];
        let is_needed = is_held(period) || around.iter().any(is_held_unseen);
        match key.earlier.last_mut() {
            Some(previous) if !is_previous_needed && !is_needed => join(previous, period.clone()),
            _ => key.earlier.push(period.clone()),
        }
        is_previous_needed = is_needed;
    }
}

fn keep_at_most(periods: usize, key: &mut KeyRecord) {
    while key.earlier.len() > periods.max(1) {
        let second = key.earlier.remove(1);
        join(&mut key.earlier[0], second);
    }
    // Where a source has thousands of keys, the time of the change has to stand for all before it.
    if periods == 0
        && let Some(only) = key.earlier.pop()
    {
        key.began = Default::default();
        if only.value != KeyValue::NoSource {
            key.changed = key.changed.and(Some(whole_second(only.until)));
            key.basis = only.basis;
        }
    }
}

/// Otherwise a source whose keys keep getting new names would outgrow its record.
fn drop_removed_keys(record: &mut SourceRecord, holders: &Holders) {
    let mut removed = Vec::new();
    for (name, key) in record
        .keys
        .iter()
        .filter(|(_, it)| it.fingerprint.is_none())
    {
        let ends = key.earlier.iter().map(|period| period.until);
        let until = ends.chain(key.changed).max().unwrap_or(record.first_seen);
        removed.push((whole_second(until), name.clone()));
    }
    removed.sort();
    let surplus = removed.len().saturating_sub(MOST_REMOVED_KEYS);
    for (position, (until, name)) in removed.into_iter().enumerate() {
        // From then on it counts among the keys that the record does not list, which any container may name.
        let mut spans = holders.readers.iter().filter_map(|it| it.read.span);
        let is_needed = holders.may_have_read(&name, None, until)
            || spans.any(|it| it.begins(holders.now) <= until);
        if position < surplus || !is_needed {
            record.keys.remove(&name);
            record.earlier_removal = record.earlier_removal.max(Some(until));
        }
    }
}

fn join(first: &mut Period, second: Period) {
    first.value = KeyValue::Unknown;
    first.basis = TimeBasis::Estimated;
    if second.began.from < first.began.from {
        first.began = second.began;
    }
    // Only the later write's version is no older than both.
    first.until = first.until.max(second.until);
    first.until_version = second.until_version;
}
