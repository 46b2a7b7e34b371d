//! When a container may have read a source. Kubernetes tells only when it started, which is the latest moment.

use jiff::{SignedDuration, Timestamp};

/// A call to the container runtime times out after this long. A kubelet also refreshes a volume's files within it.
pub const LONGEST_START: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReadSpan {
    pub kind: ReadKind,
    /// The pod's start. For a variable, also the end of the container's previous run and of the init containers before it.
    pub not_before: Timestamp,
    /// None for a container that is about to start, and may have read the source already.
    pub started: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReadKind {
    Variable,
    /// The kubelet mounts a pod's volumes first, and does not refresh them while it pulls an image or waits for a hook.
    FileInFirstRun,
    FileInLaterRun,
}

/// Of one container. One that holds nothing, and so will read afresh, has none.
#[derive(Default)]
pub struct ReadSpans {
    pub variables: Option<ReadSpan>,
    pub files: Option<ReadSpan>,
}

impl ReadSpan {
    /// A container that is about to start counts as starting `now`.
    pub fn begins(&self, now: Timestamp) -> Timestamp {
        if self.kind == ReadKind::FileInFirstRun {
            return self.not_before;
        }
        let earliest = self.started.unwrap_or(now).checked_sub(LONGEST_START);
        self.not_before.max(earliest.unwrap_or(Timestamp::MIN))
    }

    pub fn ends(&self) -> Timestamp {
        self.started.unwrap_or(Timestamp::MAX)
    }
}
