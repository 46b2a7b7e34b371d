//! Does this container hold the present value? Only if the key had no other while the container may have read it.

use jiff::Timestamp;

use crate::workload::sources::{KeyHistory, KeyValue, Period, ReadKind, ReadSpan, SourceRead};

/// The periods whose value the container may hold in place of the present one.
///
/// `is_ruled_out` settles what whole seconds leave open: it knows that the read came before or after that period.
pub fn other_values<'h>(
    history: &'h KeyHistory,
    read: &SourceRead,
    now: Timestamp,
    is_ruled_out: impl Fn(&Period) -> bool,
) -> Vec<&'h Period> {
    let Some(span) = read.span else {
        return Vec::new();
    };
    let begins = first_moment(history, read, span, now);
    let overlaps = |period: &&Period| {
        begins <= period.until && period.began.from <= Some(span.ends()) && !is_ruled_out(period)
    };
    let overlapping = history.earlier.iter().filter(overlaps);
    let (absences, mut held): (Vec<_>, Vec<_>) =
        overlapping.partition(|period| prevents_a_start(&period.value, read));
    if held.is_empty() && history.present_began.from > Some(span.ends()) {
        // It started when it seemingly could not, so it has read something that nobody saw.
        return absences;
    }
    held.retain(|period| !period.value.is_same_as(&history.present));
    held
}

fn prevents_a_start(value: &KeyValue, read: &SourceRead) -> bool {
    match value {
        KeyValue::NoSource => !read.is_optional,
        KeyValue::NoKey => !read.required_keys().is_empty(),
        KeyValue::Unknown | KeyValue::Fingerprint(_) => false,
    }
}

/// While a required source or key is absent, a volume that is mounted already keeps the files from before.
fn first_moment(
    history: &KeyHistory,
    read: &SourceRead,
    span: ReadSpan,
    now: Timestamp,
) -> Timestamp {
    let mut begins = span.begins(now);
    if span.kind != ReadKind::FileInLaterRun {
        return begins;
    }
    let present = (&history.present, &history.present_began, Timestamp::MAX);
    let earlier = history
        .earlier
        .iter()
        .map(|it| (&it.value, &it.began, it.until));
    for (value, began, until) in earlier.chain([present]).rev() {
        if prevents_a_start(value, read) && begins <= until {
            let absent_from = began.from.unwrap_or(span.not_before);
            begins = begins.min(absent_from.max(span.not_before));
        }
    }
    begins
}
