//! Is the source's record still true? Only the monitor can tell, so a Rotation asks it for a look at the source.
//!
//! A monitor that is down, or has yet to record a further write, gives no answer, and then nothing is restarted.

use jiff::{SignedDuration, Timestamp};

use crate::history::rotation::RotationStatus;
use crate::workload::sources::SourceRecord;

/// A look confirms one deed, and only if that follows within this time.
const GOOD_FOR: SignedDuration = SignedDuration::from_secs(10);
/// For the monitor to answer.
pub const PATIENCE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SourceLook {
    Confirmed,
    /// Since this time.
    Awaited(Timestamp),
}

impl SourceLook {
    /// For something that is about to be done. If no look confirms the record, the status then asks for one.
    pub fn ask(status: &mut RotationStatus, record: &SourceRecord, now: Timestamp) -> Self {
        let age = now.duration_since(record.last_look());
        let look = match status.look_after {
            Some(asked) if asked > record.last_look() => Self::Awaited(asked),
            Some(_) if age <= GOOD_FOR => Self::Confirmed,
            _ => Self::Awaited(now),
        };
        status.look_after = match look {
            Self::Confirmed => None,
            Self::Awaited(asked) => Some(asked),
        };
        look
    }

    pub fn is_overdue(self, now: Timestamp) -> bool {
        matches!(self, Self::Awaited(asked) if now.duration_since(asked) > PATIENCE)
    }
}
