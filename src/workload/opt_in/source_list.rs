//! The value of `restart-on`.

use crate::workload::pattern::Pattern;
use crate::workload::sources::{Source, SourceKind};
use crate::workload::text::words;

/// `none` is the empty list.
#[derive(Debug, Clone)]
pub struct SourceList(Vec<(SourceKind, Pattern)>);

impl SourceList {
    pub fn parse(text: &str) -> Result<Self, String> {
        let words = words(text);
        if words.is_empty() {
            return Err("nothing is named: give *, a list such as secret/db, or none".to_owned());
        }
        let mut list = Vec::new();
        if words == ["none"] {
            return Ok(Self(list));
        }
        for word in words {
            if word == "*" {
                list.extend(SourceKind::ALL.map(|kind| (kind, Pattern::new("*"))));
                continue;
            }
            let Source { kind, name } = word.parse()?;
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-.*".contains(c);
            if !name.chars().all(is_allowed) {
                return Err(format!("{name:?} is no name, and only * is a wildcard"));
            }
            list.push((kind, name.into()));
        }
        Ok(Self(list))
    }

    pub fn has(&self, source: &Source) -> bool {
        let mut list = self.0.iter();
        list.any(|(kind, name)| *kind == source.kind && name.matches(&source.name))
    }

    pub fn exact_names(&self) -> Vec<Source> {
        let exact = self.0.iter().filter(|(_, it)| !it.as_str().contains('*'));
        let source = |(kind, name): &(SourceKind, Pattern)| Source {
            kind: *kind,
            name: name.as_str().to_owned(),
        };
        exact.map(source).collect()
    }
}
