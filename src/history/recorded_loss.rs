//! A marker that, by one of the guard's Events, a write has lost.

use jiff::Timestamp;

use crate::workload::markers::{Location, MarkerValue};

#[derive(Clone)]
pub struct RecordedLoss {
    pub location: Location,
    pub key: String,
    /// An Event that folds repeats has the value of the first, and the time of the last.
    pub old_value: String,
    pub time: Timestamp,
    pub is_repeated: bool,
    pub cancelled_a_restart: bool,
    /// `removed by field manager helm (user alice)`
    pub deed: String,
}

impl RecordedLoss {
    /// The index of the loss that undid this restart, where only one can be meant. `losses` are oldest first.
    pub fn that_undid(
        losses: &[Self],
        marker: &MarkerValue,
        began: Option<Timestamp>,
    ) -> Option<usize> {
        let is_of_the_key = |it: &Self| it.location == marker.location && it.key == marker.key;
        let is_hidden = marker.is_hidden();
        let is_exact = |it: &Self| !is_hidden && is_of_the_key(it) && it.old_value == marker.value;
        if let Some(exact) = losses.iter().rposition(is_exact) {
            return Some(exact);
        }
        let may_be_it = |it: &Self| {
            let hides_its_value = is_hidden || it.is_repeated;
            let is_late_enough = began.map_or(is_hidden, |began| it.time >= began);
            is_of_the_key(it) && hides_its_value && is_late_enough
        };
        let first = losses.iter().position(may_be_it)?;
        (losses.iter().rposition(may_be_it) == Some(first)).then_some(first)
    }
}
