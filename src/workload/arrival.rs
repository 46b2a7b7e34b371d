//! How and when a version of an object reached a process that watches.

use jiff::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Arrival {
    /// By the API server's clock, and so no earlier than the write.
    pub time: Timestamp,
    /// When the list that brought it was asked for. None if a watch delivered it, right after the version before.
    pub listed: Option<Timestamp>,
}
