//! A team's word on which sources' files its program reads again when they change.

use super::source::Source;
use crate::workload::object::Object;
use crate::workload::text::words;

pub const RELOADS: &str = "rollout-guard.dev/reloads";

#[derive(Debug, Clone, Default)]
pub struct Reloads {
    pub sources: Vec<Source>,
    /// The program reads no other source's files again.
    pub says_none: bool,
    /// What is wrong with each word that names no source.
    pub mistakes: Vec<String>,
}

impl Reloads {
    pub fn of(workload: &Object) -> Option<Box<Self>> {
        let mut reloads = Self::default();
        for word in words(&workload.annotation(RELOADS)?.text()) {
            match word.parse() {
                _ if word == "none" => reloads.says_none = true,
                Ok(source) => reloads.sources.push(source),
                Err(mistake) => reloads.mistakes.push(mistake),
            }
        }
        Some(Box::new(reloads))
    }
}
