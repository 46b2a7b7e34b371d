//! The value of `--since`: a time, or a duration that counts back from now.

use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, civil};

use crate::cluster::Cluster;
use crate::workload::whole_second;

/// A time that is further ahead of this machine's clock is a mistake, whatever the cluster's clock says.
const GREATEST_CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, Copy)]
pub enum Since {
    Time(Timestamp),
    Ago(Span),
}

impl FromStr for Since {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(time) = text.parse::<Timestamp>() {
            if time > Timestamp::now() + GREATEST_CLOCK_SKEW {
                return Err("that time is in the future".to_owned());
            }
            return Ok(Self::Time(time));
        }
        if let Ok(duration) = text.to_lowercase().parse::<Span>() {
            // `2h ago` is parsed as negative, and means the same as `2h`.
            return Ok(Self::Ago(duration.abs()));
        }
        if let Ok(local) = text.parse::<civil::DateTime>() {
            return Err(format!(
                "that time has no zone: write {local}Z for UTC, or add an offset such as +01:00"
            ));
        }
        Err(
            "give a time such as 2026-03-02T09:00:00Z, or a duration such as 90m, 2h or 7d"
                .to_owned(),
        )
    }
}

impl Since {
    /// Pods have their times from the cluster, so its clock counts and not this machine's.
    pub async fn in_cluster(since: Option<Self>, cluster: &Cluster) -> Result<Option<Timestamp>> {
        let Some(since) = since else {
            return Ok(None);
        };
        Ok(Some(since.counted_from(cluster.ask_the_time().await?)?))
    }

    pub fn counted_from(self, now: Timestamp) -> Result<Timestamp> {
        // One answer tells the cluster's time to a second.
        const TOLERANCE: SignedDuration = SignedDuration::from_secs(1);
        match self {
            Self::Time(time) => {
                ensure!(
                    time <= now + TOLERANCE,
                    "the time of --since is in the future: it is {now:.0}"
                );
                Ok(time)
            }
            Self::Ago(duration) => {
                let time = now.to_zoned(TimeZone::UTC).checked_sub(duration);
                time.map(|time| whole_second(time.timestamp()))
                    .map_err(|_| anyhow!("the duration of --since is too long"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_at_noon(text: &str) -> Result<String, String> {
        let noon = "2026-03-02T12:00:00.5Z".parse().unwrap();
        match text.parse::<Since>()?.counted_from(noon) {
            Ok(time) => Ok(time.to_string()),
            Err(error) => Err(error.to_string()),
        }
    }

    #[test]
    fn times_and_durations_are_read_as_people_type_them() {
        for (text, expected) in [
            ("2026-03-02T09:00:00Z", "2026-03-02T09:00:00Z"),
            ("2026-03-02t09:00:00z", "2026-03-02T09:00:00Z"),
            ("2026-03-02T14:30:00+05:30", "2026-03-02T09:00:00Z"),
            ("2026-03-02 01:00:00-08:00", "2026-03-02T09:00:00Z"),
            ("2026-03-02T10:00:00+0100", "2026-03-02T09:00:00Z"),
            (" 2026-03-02T09:00Z\r", "2026-03-02T09:00:00Z"),
            ("0s", "2026-03-02T12:00:00Z"),
            ("2h", "2026-03-02T10:00:00Z"),
            ("2H", "2026-03-02T10:00:00Z"),
            ("2 hours ago", "2026-03-02T10:00:00Z"),
            ("1h30m", "2026-03-02T10:30:00Z"),
            ("1.5h", "2026-03-02T10:30:00Z"),
            ("7d", "2026-02-23T12:00:00Z"),
        ] {
            assert_eq!(parse_at_noon(text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_value_that_cannot_be_used_names_the_cause() {
        for (text, cause) in [
            ("2026-03-02T09:00:00", "write 2026-03-02T09:00:00Z for UTC"),
            ("2026-03-02", "write 2026-03-02T00:00:00Z for UTC"),
            ("2026-03-02T09:00:00-08:00", "in the future"),
            ("2999-01-01T00:00:00Z", "in the future"),
            ("19000 years", "too long"),
            ("90", "a duration such as 90m"),
            ("yesterday", "give a time"),
            ("", "give a time"),
        ] {
            let error = parse_at_noon(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
