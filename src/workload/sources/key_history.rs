//! The values that one key of a source has had. A record stores them, so fields may be added, never changed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct KeyHistory {
    /// Oldest first. Together with the present value they leave no moment out.
    pub earlier: Vec<Period>,
    pub present: KeyValue,
    pub present_began: Beginning,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum KeyValue {
    /// It may have been anything, so it equals no other value.
    Unknown,
    NoKey,
    NoSource,
    #[serde(untagged)]
    Fingerprint(String),
}

/// The time during which a key may have had a value. No write's moment is known exactly, so neighbours overlap.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Period {
    pub value: KeyValue,
    #[serde(flatten)]
    pub began: Beginning,
    pub until: Timestamp,
    /// Where `until` comes from.
    pub basis: TimeBasis,
    /// The source's `resourceVersion` once it was over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until_version: Option<String>,
}

/// The earliest that a value may have been written. The default is that nothing is known.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Beginning {
    /// In whole seconds, as the times of containers are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Timestamp>,
    /// The `resourceVersion` of that very write, if a watch delivered it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_version: Option<String>,
}

/// Where a time comes from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TimeBasis {
    /// The key has not been written since the source's creation.
    Created,
    /// The source's metadata.
    Estimated,
    /// The monitor saw the change.
    Observed,
}

impl KeyValue {
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::NoKey | Self::NoSource)
    }

    /// Whether a container that got one holds the same as a container that got the other.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fingerprint(one), Self::Fingerprint(other)) => one == other,
            _ => self.is_absent() && other.is_absent(),
        }
    }
}

impl Beginning {
    pub fn at(time: Timestamp) -> Self {
        Self {
            from: Some(time),
            from_version: None,
        }
    }
}

impl KeyHistory {
    /// Of a key of which nothing is known but its last write.
    pub fn since(time: Timestamp, basis: TimeBasis, present: KeyValue) -> Self {
        let (value, present_began) = match basis {
            TimeBasis::Created => (KeyValue::NoSource, Beginning::at(time)),
            TimeBasis::Estimated | TimeBasis::Observed => (KeyValue::Unknown, Beginning::default()),
        };
        let before = Period {
            value,
            began: Beginning::default(),
            until: time,
            basis,
            until_version: None,
        };
        Self {
            earlier: vec![before],
            present,
            present_began,
        }
    }

    /// Ends the present value's period, and begins that of the next value.
    pub fn move_on(&mut self, next: KeyValue, write: &WriteTime) {
        self.earlier.push(Period {
            value: std::mem::replace(&mut self.present, next),
            began: std::mem::replace(&mut self.present_began, write.earliest.clone()),
            until: write.latest,
            basis: write.basis,
            until_version: write.version.clone(),
        });
    }
}

/// What is known of the moment of a write.
#[derive(Debug, Clone)]
pub struct WriteTime {
    pub earliest: Beginning,
    pub latest: Timestamp,
    /// Where `latest` comes from.
    pub basis: TimeBasis,
    /// A `resourceVersion` that is no older than the write.
    pub version: Option<String>,
}
