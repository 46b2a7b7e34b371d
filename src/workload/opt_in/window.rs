//! The value of `restart-window`: `Mon-Fri 02:00-05:00 Europe/Berlin`.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, ToSpan};

use crate::workload::text::words;

const EXAMPLE: &str = "such as Mon-Fri 02:00-05:00 Europe/Berlin";

#[derive(Debug, Clone)]
pub struct Window {
    /// On which it opens.
    days: Vec<Weekday>,
    opens: Time,
    /// If this is no later than `opens`, it is on the next day.
    closes: Time,
    zone: TimeZone,
}

impl Window {
    /// Without days it opens daily, and without hours for whole days.
    pub fn parse(text: &str) -> Result<Self, String> {
        let words = words(&text.replace('–', "-").replace(" - ", "-"));
        let mut words = words.iter().peekable();
        let mut days = Vec::new();
        while let Some(range) = words.peek().and_then(|word| parse_days(word)) {
            days.extend(range);
            words.next();
        }
        let hours = words.next_if(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let (opens, closes) = match (hours, words.peek()) {
            (Some(hours), _) => parse_hours(hours)?,
            (None, _) if !days.is_empty() => (Time::midnight(), Time::midnight()),
            (None, Some(word)) => return Err(format!("{word:?} is no day or time, {EXAMPLE}")),
            (None, None) => return Err(format!("no window is given, {EXAMPLE}")),
        };
        let zone = match words.next() {
            // The image has no zone files.
            Some(name) => TimeZoneDatabase::bundled()
                .get(name)
                .map_err(|_| format!("{name:?} is no time zone, such as Europe/Berlin"))?,
            None => TimeZone::UTC,
        };
        if let Some(word) = words.next() {
            return Err(format!("{word:?} follows the end of a window, {EXAMPLE}"));
        }
        if days.is_empty() {
            days.extend(Weekday::Monday.cycle_forward().take(7));
        }
        Ok(Self {
            days,
            opens,
            closes,
            zone,
        })
    }

    /// `now` while it is open.
    pub fn next_opening(&self, now: Timestamp) -> Timestamp {
        let yesterday = self.zone.to_datetime(now).date() - 1.day();
        // A window in the hour that summer time skips stays shut that day, which can make two weeks.
        let days = yesterday.series(1.day()).take(17);
        let mut openings = days.filter_map(|day| self.opening_on(day));
        let next = openings.find(|(opens, closes)| *closes > now.max(*opens));
        next.map_or(Timestamp::MAX, |(opens, _)| opens.max(now))
    }

    /// With its end.
    fn opening_on(&self, day: Date) -> Option<(Timestamp, Timestamp)> {
        if !self.days.contains(&day.weekday()) {
            return None;
        }
        let mut last_day = day;
        if self.closes <= self.opens {
            last_day = day.tomorrow().ok()?;
        }
        let opens = self.zone.to_timestamp(day.to_datetime(self.opens));
        let closes = self.zone.to_timestamp(last_day.to_datetime(self.closes));
        Some((opens.ok()?, closes.ok()?))
    }
}

/// `mon`, `monday` or `fri-mon`.
fn parse_days(word: &str) -> Option<Vec<Weekday>> {
    let day = |name: &str| {
        let parse = |format| jiff::fmt::strtime::parse(format, name).ok()?.weekday();
        parse("%a").or_else(|| parse("%A"))
    };
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    let (first, last) = (day(first)?, day(last)?);
    let number = first.until(last) as usize + 1;
    Some(first.cycle_forward().take(number).collect())
}

fn parse_hours(word: &str) -> Result<(Time, Time), String> {
    let mistake = || format!("{word:?} is no span of time, such as 02:00-05:00");
    let time = |text| Time::strptime("%H:%M", text).map_err(|_| mistake());
    match word.split_once('-').ok_or_else(mistake)? {
        (opens, "24:00") => Ok((time(opens)?, Time::midnight())),
        (opens, closes) if time(opens)? == time(closes)? => Err(format!(
            "{word:?} ends when it begins: a whole day is 00:00-24:00"
        )),
        (opens, closes) => Ok((time(opens)?, time(closes)?)),
    }
}
