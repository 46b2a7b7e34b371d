//! A cluster, and the namespaces that a command is about.

use super::client::Cluster;

pub struct Session {
    pub cluster: Cluster,
    /// The one that was given, or the context's.
    pub namespace: String,
    pub all_namespaces: bool,
}

impl Session {
    /// The namespace to look in. With none, all of them.
    pub fn scope(&self) -> Option<&str> {
        (!self.all_namespaces).then_some(&self.namespace)
    }

    /// The same, in words.
    pub fn scope_in_words(&self) -> String {
        self.scope().map_or("any namespace".to_owned(), |name| {
            format!("the namespace {name}")
        })
    }
}
