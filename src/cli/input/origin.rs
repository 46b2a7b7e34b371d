//! Where an object stands.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::files::name;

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

/// The files that an error is about as a whole. As an error's context it gives a CI system a place to point at.
#[derive(Debug, Clone)]
pub struct FileNames(Vec<String>);

impl FileNames {
    pub fn of(paths: &[impl AsRef<Path>]) -> Self {
        Self(paths.iter().map(|path| name(path.as_ref())).collect())
    }

    /// The top of the first file.
    pub fn start(&self) -> Origin {
        Origin {
            file: self.0.first().map_or("", String::as_str).into(),
            line: 1,
            source: None,
        }
    }
}

impl fmt::Display for FileNames {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join(", "))
    }
}
