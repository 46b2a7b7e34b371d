//! The API server's clock, as the `Date` headers of its answers show it.

use jiff::{SignedDuration, Timestamp};

/// How far that clock is ahead of ours. A `Date` has whole seconds and takes time to arrive, so it gives only bounds.
#[derive(Clone, Copy)]
pub(super) struct ClockSkew {
    at_least: SignedDuration,
    at_most: SignedDuration,
}

impl Default for ClockSkew {
    fn default() -> Self {
        Self {
            at_least: SignedDuration::MIN,
            at_most: SignedDuration::MAX,
        }
    }
}

impl ClockSkew {
    /// Narrows the bounds with one answer. `sent` and `received` are times of our own clock.
    pub fn observe(&mut self, date: Timestamp, sent: Timestamp, received: Timestamp) {
        let at_least = date.duration_since(received);
        let at_most = date.duration_since(sent) + SignedDuration::from_secs(1);
        let has_a_clock_been_set = at_least > self.at_most || at_most < self.at_least;
        if has_a_clock_been_set {
            *self = Self::default();
        }
        self.at_least = self.at_least.max(at_least);
        self.at_most = self.at_most.min(at_most);
    }

    /// Zero while the clocks may agree. Otherwise the lower bound, so that a time which we wait for has really come.
    pub fn estimate(self) -> SignedDuration {
        if (self.at_least..=self.at_most).contains(&SignedDuration::ZERO) {
            return SignedDuration::ZERO;
        }
        self.at_least
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The estimate in milliseconds. Each answer takes 100 ms, and is given as our time and the skew then.
    fn estimate_after(answers: &[(i64, i64)]) -> i128 {
        let time = |millisecond| Timestamp::from_millisecond(1_000_000 + millisecond).unwrap();
        let mut skew = ClockSkew::default();
        for (sent, true_skew) in answers {
            let date = Timestamp::from_second(time(sent + 50 + true_skew).as_second()).unwrap();
            skew.observe(date, time(*sent), time(sent + 100));
        }
        skew.estimate().as_millis()
    }

    #[test]
    fn clocks_that_agree_have_no_skew() {
        assert_eq!(estimate_after(&[]), 0);
        assert_eq!(estimate_after(&[(0, 0), (940, 0), (1960, 0)]), 0);
    }

    #[test]
    fn a_skew_is_never_overestimated_and_more_answers_narrow_it() {
        assert_eq!(estimate_after(&[(700, 300_000)]), 299_200);
        assert_eq!(estimate_after(&[(700, 300_000), (950, 300_000)]), 299_950);
        assert_eq!(estimate_after(&[(0, -2000)]), -2100);
    }

    #[test]
    fn a_clock_that_is_set_is_followed() {
        assert_eq!(estimate_after(&[(0, 300_000), (5000, 0)]), 0);
    }
}
