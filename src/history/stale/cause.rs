//! Why a pod is stale.

use jiff::Timestamp;
use serde::Serialize;

use crate::workload::sources::SourceRead;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Fresh,
    MaybeStale,
    Stale,
}

#[derive(Debug, Clone)]
pub struct Cause<'a> {
    /// None when it is about the pod's age, or about its own spec.
    pub read: Option<&'a SourceRead>,
    pub reason: Reason,
    pub since: Timestamp,
    pub timing: Timing,
    pub evidence: ChangeEvidence,
    /// The keys that the container holds and that may have changed. Empty when they are not known.
    pub keys: Vec<String>,
    /// A program may have read the refreshed files of a whole volume again.
    pub verdict: Verdict,
    /// The source is immutable and was created again, so a new pod on the same node would get the old value too.
    pub has_old_copy: bool,
    /// The monitor has seen a key that the container holds get another value. Nothing less starts the restarter.
    pub is_a_recorded_change: bool,
}

/// Where the time comes from. Where the pods of one workload differ, the last of these is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum ChangeEvidence {
    Given,
    Recorded,
    Estimated,
}

/// What ended the value that the container may hold. Where the pods of one workload differ, the last of these is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The time that the user gave.
    Given,
    /// A write that may have changed only labels or annotations.
    WrittenWithLabels,
    Written,
    /// A write that left no time. `since` is the latest time known to precede that write.
    Untimed,
    /// A write that came before the source's record began.
    WrittenBeforeTheRecord,
    /// A write that the monitor could not see. Any value may have held before it.
    Unseen,
    /// The creation of a source that had been absent.
    StartedWithout,
    /// The deletion of a key without which the container could not have started.
    KeyDeleted,
    /// A change of value that the monitor saw.
    Changed,
    /// The deletion of an optional source. `since` is when the record last knew of the source.
    Deleted,
    /// It started after an immutable source was created again, on a node that may have kept the old one.
    OldCopy,
    /// The source has not changed since the given time, though a namesake in another namespace has.
    NotRotated,
    /// The source, or the pod's own spec, contains the value of `--old-value`.
    HasOldValue,
}

/// How a read stands to the time of its cause. Where the pods of one workload differ, the last of these is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    SameSecond,
    WhileStarting,
    StartedBefore,
}

impl Reason {
    /// Whether the source itself is at fault, so that a restart would bring the same value.
    pub fn is_about_the_present_value(self) -> bool {
        matches!(self, Self::NotRotated | Self::HasOldValue)
    }

    /// Whether the data is known to have been written, and not only suspected.
    pub fn is_certain(self) -> bool {
        !matches!(
            self,
            Self::WrittenWithLabels | Self::Untimed | Self::WrittenBeforeTheRecord | Self::Unseen
        )
    }
}

impl<'a> Cause<'a> {
    pub fn new(read: Option<&'a SourceRead>, reason: Reason, since: Timestamp) -> Self {
        let timing = match read.and_then(|read| read.span) {
            Some(span) if span.not_before.as_second() >= since.as_second() => Timing::SameSecond,
            Some(span) if span.ends() >= since => Timing::WhileStarting,
            _ => Timing::StartedBefore,
        };
        Self {
            read,
            reason,
            since,
            timing,
            evidence: match reason {
                Reason::Given | Reason::NotRotated | Reason::HasOldValue => ChangeEvidence::Given,
                _ => ChangeEvidence::Estimated,
            },
            keys: read.map_or(Vec::new(), |read| read.keys_held().to_vec()),
            verdict: Verdict::Stale,
            has_old_copy: false,
            is_a_recorded_change: false,
        }
    }
}
