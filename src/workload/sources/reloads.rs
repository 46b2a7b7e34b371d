//! A team's word on which sources' files its program reads again when they change.

use super::source::Source;
use crate::workload::object::Object;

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
        let text = workload.annotation(RELOADS)?.text().to_lowercase();
        let words = text.split(|c: char| c == ',' || c.is_whitespace());
        let mut reloads = Self::default();
        for word in words.filter(|word| !word.is_empty()) {
            match word.parse() {
                _ if word == "none" => reloads.says_none = true,
                Ok(source) => reloads.sources.push(source),
                Err(mistake) => reloads.mistakes.push(mistake),
            }
        }
        Some(Box::new(reloads))
    }
}
