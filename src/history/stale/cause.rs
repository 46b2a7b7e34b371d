//! Why a pod is stale.

use jiff::Timestamp;
use serde::Serialize;

use crate::workload::sources::SourceRead;

#[derive(Debug, Clone)]
pub struct Cause<'a> {
    /// None when only the pod's age was asked about.
    pub read: Option<&'a SourceRead>,
    pub reason: Reason,
    pub since: Timestamp,
    pub evidence: ChangeEvidence,
    /// The keys that the container holds and that may have changed. Empty when they are not known.
    pub keys: Vec<String>,
    /// The kubelet has probably given the pod the new files, which is enough in a sweep.
    pub is_refreshed: bool,
    /// The source is immutable and was created again, so a new pod on the same node would get the old value too.
    pub outlasts_a_restart: bool,
}

/// Where the time comes from. Where the pods of one workload differ, the last of these is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ChangeEvidence {
    Given,
    Recorded,
    Estimated,
}

/// Where the pods of one workload differ, the last of these is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// It started before the time that the user gave.
    Given,
    /// It started in the very second of a write.
    SameSecond,
    /// It started before a write that may have changed only labels or annotations.
    WrittenWithLabels,
    Written,
    /// It started before a write that left no time. `since` is the latest time known to precede that write.
    Untimed,
    /// It started before a write that came before the source's record began.
    WrittenBeforeTheRecord,
    /// It may have started while an optional source was absent.
    StartedWithout,
    /// It started before the monitor saw a value change.
    Changed,
    /// It started before an optional source was deleted. `since` is when the record last knew of the source.
    Deleted,
    /// It started after an immutable source was created again, on a node that may have kept the old one.
    OldCopy,
}

impl<'a> Cause<'a> {
    pub fn new(read: Option<&'a SourceRead>, reason: Reason, since: Timestamp) -> Self {
        Self {
            read,
            reason,
            since,
            evidence: match reason {
                Reason::Given => ChangeEvidence::Given,
                _ => ChangeEvidence::Estimated,
            },
            keys: read.map_or(Vec::new(), |read| read.keys_held().to_vec()),
            is_refreshed: false,
            outlasts_a_restart: false,
        }
    }
}
