//! Pods in a message.

use crate::workload::Pod;
use crate::workload::text::some_names;

pub fn names_of(pods: &[&Pod]) -> Vec<String> {
    pods.iter().map(|pod| pod.name().to_owned()).collect()
}

/// `web-0, web-1 and 7 more`
pub fn in_words(pods: &[&Pod]) -> String {
    some_names(pods.iter().map(|pod| pod.name()))
}

/// `web-0 (ImagePullBackOff)`
pub fn with_trouble(pods: &[&Pod]) -> String {
    some_names(pods.iter().map(|pod| match &pod.trouble {
        Some(trouble) => format!("{} ({trouble})", pod.name()),
        None => pod.name().to_owned(),
    }))
}
