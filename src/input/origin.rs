//! Where an object stands.

use std::fmt;
use std::sync::Arc;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    /// The path as the user gave it, or `standard input`.
    pub file: Arc<str>,
    /// The object's first line, from 1.
    pub line: u64,
    /// The chart's template, from the `# Source:` that Helm prints above a document.
    pub source: Option<Arc<str>>,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: line {}", self.file, self.line)?;
        match &self.source {
            Some(source) => write!(f, " (from {source})"),
            None => Ok(()),
        }
    }
}
