//! Reloader's annotations on a source.

use serde::{Deserialize, Serialize};

use crate::workload::object::Object;

pub const RELOADER_DOMAIN: &str = "reloader.stakater.com";

/// A record stores them, so fields may be added, never changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReloaderMarks {
    #[serde(rename = "match")]
    pub matches: bool,
    pub ignore: bool,
}

impl ReloaderMarks {
    pub fn of(source: &Object) -> Self {
        let is_true = |name| {
            let annotation = source.annotation(&format!("{RELOADER_DOMAIN}/{name}"));
            annotation.is_some_and(|it| it.text() == "true")
        };
        Self {
            matches: is_true("match"),
            ignore: is_true("ignore"),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
