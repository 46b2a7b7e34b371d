//! How two values of a marker compare.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::workload::times::marker_time;

/// A marker further ahead than this came from a wrong clock, and must not hold off later restarts.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
/// A time that is no older than this was written just now, by a clock that is about right.
const JUST_NOW: SignedDuration = SignedDuration::from_mins(1);

/// What a write did to a guarded value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Change {
    Removed,
    Blanked,
    Rewound,
    Garbled,
}

/// How a marker was lost in going from `old` to `new`, if it was.
pub fn marker_change(old: &str, new: Option<&str>, now: Timestamp) -> Option<Change> {
    if old.is_empty() {
        return None;
    }
    match new {
        None => Some(Change::Removed),
        Some("") => Some(Change::Blanked),
        Some(new) => {
            let (old, new) = (marker_time(old)?, marker_time(new)?);
            let old_is_credible = old.duration_since(now) <= CLOCK_SKEW;
            let follows_a_fast_clock = old > now && now.duration_since(new) <= JUST_NOW;
            (new < old && old_is_credible && !follows_a_fast_clock).then_some(Change::Rewound)
        }
    }
}

/// The same for a marker that schedules a restart. `finished` is the last value whose restart is over.
pub fn scheduled_change(
    old: &str,
    new: Option<&str>,
    finished: Option<&str>,
    now: Timestamp,
) -> Option<Change> {
    if finished.is_some_and(|finished| is_same_second(finished, old)) {
        return None;
    }
    let (Some(old_second), Some(new_second)) = (second_of(old), new.and_then(second_of)) else {
        return marker_change(old, new, now);
    };
    // Bringing a scheduled restart forward is no loss, unless it goes back to a restart that is over.
    let is_brought_forward =
        old_second > now.as_second() && Some(new_second) > finished.and_then(second_of);
    (new_second < old_second && !is_brought_forward).then_some(Change::Rewound)
}

/// Whether two values of a marker that schedules a restart mean the same restart.
pub fn is_same_second(one: &str, other: &str) -> bool {
    one == other || second_of(one).is_some_and(|second| Some(second) == second_of(other))
}

/// Some clients write a fraction of a second, and the controller cuts it off.
fn second_of(value: &str) -> Option<i64> {
    marker_time(value).map(Timestamp::as_second)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_compare_as_instants() {
        let now = "2026-03-02T12:00:00Z".parse().unwrap();
        for (old, new, change) in [
            (
                "2026-03-02T09:00:00Z",
                "2026-03-02T10:00:00+02:00",
                Some(Change::Rewound),
            ),
            ("2026-03-02T10:00:00+02:00", "2026-03-02T09:00:00Z", None),
            ("2026-03-02T10:00:00+01:00", "2026-03-02T09:00:00Z", None),
            (
                "2026-03-02T09:00:00.5Z",
                "2026-03-02T09:00:00.25Z",
                Some(Change::Rewound),
            ),
            ("2026-03-02T09:00:00Z", "1700000000", Some(Change::Rewound)),
            ("1700000001", "1700000000", Some(Change::Rewound)),
            ("1700000001000", "1700000000000", None),
            ("2026-03-02T09:00:00Z", "2026-03-01 09:00:00Z", None),
            ("2026-03-02T09:00:00Z", "2026-03-01T09:00Z", None),
            ("sha-b", "sha-a", None),
            (
                "2026-03-02T12:05:00Z",
                "2026-03-02T11:58:59Z",
                Some(Change::Rewound),
            ),
            ("2026-03-02T12:03:00Z", "2026-03-02T12:00:00Z", None),
            ("2026-03-02T12:03:00Z", "2026-03-02T11:59:00Z", None),
            (
                "2026-03-02T11:59:59Z",
                "2026-03-02T11:59:30Z",
                Some(Change::Rewound),
            ),
            ("2026-03-02T12:05:01Z", "2026-03-02T12:00:00Z", None),
            ("9999-12-31T23:59:59Z", "2026-03-02T12:00:00Z", None),
            ("sha-a", "", Some(Change::Blanked)),
            ("", "", None),
        ] {
            assert_eq!(marker_change(old, Some(new), now), change, "{old} to {new}");
        }
        assert_eq!(marker_change("sha-a", None, now), Some(Change::Removed));
        assert_eq!(marker_change("", None, now), None);
    }

    #[test]
    fn a_scheduled_restart_goes_by_whole_seconds() {
        let now = "2026-03-02T12:00:00Z".parse().unwrap();
        let (exact, cut) = ("2026-03-02T11:00:00.7Z", "2026-03-02T11:00:00Z");
        assert_eq!(scheduled_change(exact, Some(cut), None, now), None);
        assert_eq!(scheduled_change(exact, None, Some(cut), now), None);
        assert_eq!(
            scheduled_change(exact, Some("2026-03-02T10:59:59.9Z"), None, now),
            Some(Change::Rewound)
        );
    }
}
