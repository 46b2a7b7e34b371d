//! An object from a file, and what it calls itself.

use anyhow::{Result, bail};
use serde_json::Value;

use crate::inspect::Kind;

pub struct Manifest(pub Value);

impl Manifest {
    pub fn new(object: Value) -> Result<Self> {
        let manifest = Self(object);
        if manifest.kind().is_empty() || manifest.api_version().is_empty() {
            bail!("not a Kubernetes object: it lacks its apiVersion or kind");
        }
        Ok(manifest)
    }

    fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn api_version(&self) -> &str {
        self.text("/apiVersion")
    }

    pub fn kind(&self) -> &str {
        self.text("/kind")
    }

    pub fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    /// Its kind, if that is one of these.
    pub fn kind_among(&self, kinds: &[Kind]) -> Option<Kind> {
        Kind::of(self.api_version(), self.kind()).filter(|kind| kinds.contains(kind))
    }
}
