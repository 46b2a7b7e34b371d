//! The times that objects, markers and deadlines hold.

use jiff::Timestamp;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

const UNIX_SECONDS_DIGITS: usize = 10;
const DATE_LENGTH: usize = "2006-01-02".len();

/// The time as Kubernetes keeps it.
pub fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

/// The instant that a marker names: RFC 3339, or ten digits of Unix seconds. Any other value is opaque.
pub fn marker_time(value: &str) -> Option<Timestamp> {
    if value.len() == UNIX_SECONDS_DIGITS && value.bytes().all(|byte| byte.is_ascii_digit()) {
        return Timestamp::from_second(value.parse().ok()?).ok();
    }
    rfc3339(value)
}

/// jiff's parser takes much of ISO 8601 besides, so the strict one of `time` decides.
pub fn rfc3339(value: &str) -> Option<Timestamp> {
    let parsed = OffsetDateTime::parse(value, &Rfc3339).ok()?;
    // `time` takes any character between the date and the time of day.
    if !value[DATE_LENGTH..].starts_with(['T', 't']) {
        return None;
    }
    let time = Timestamp::new(parsed.unix_timestamp(), parsed.nanosecond().cast_signed());
    // jiff's range ends a day before RFC 3339's.
    Some(time.unwrap_or(Timestamp::MAX))
}
