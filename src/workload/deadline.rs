//! The annotation in which Argo Rollouts notes when an old ReplicaSet's pods may go.

use jiff::Timestamp;

use super::times::rfc3339;

/// The controller reads the first spelling, and its documentation shows the second.
pub const KEYS: [&str; 2] = [
    "scale-down-deadline",
    "argo-rollouts.argoproj.io/scale-down-deadline",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScaleDownDeadline {
    At(Timestamp),
    Blank,
    Garbled,
}

pub fn is_key(key: &str) -> bool {
    KEYS.contains(&key)
}

impl ScaleDownDeadline {
    pub fn read(value: &str) -> Self {
        if value.is_empty() {
            return Self::Blank;
        }
        match rfc3339(value) {
            // Argo Rollouts parses with Go, which takes `T` and `Z` only as capitals.
            Some(time) if !value.contains(['t', 'z']) => Self::At(time),
            _ => Self::Garbled,
        }
    }

    pub fn is_valid(self) -> bool {
        matches!(self, Self::At(_))
    }
}
