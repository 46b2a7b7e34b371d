//! The sources and pods that a survey has looked at, as a receipt lists them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::judged::Survey;
use crate::history::stale::{SourceChange, Verdict};
use crate::workload::{Pod, WorkloadRef};

/// This is part of a stored format: fields may be added, never changed.
#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub sources: Vec<SourceChange>,
    pub pods: Vec<CheckedPod>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CheckedPod {
    namespace: String,
    name: String,
    uid: String,
    workload: WorkloadRef,
    verdict: Verdict,
}

impl Checked {
    /// Leaves out the pods with the best verdicts, and says how many.
    pub fn keep_at_most(&mut self, pods: usize) -> usize {
        let omitted = self.pods.len().saturating_sub(pods);
        self.pods.sort_by_key(|pod| Reverse(pod.verdict));
        self.pods.truncate(pods);
        self.pods.sort();
        omitted
    }
}

impl Survey {
    /// With named sources their readers, and otherwise every pod.
    pub fn checked(&self) -> Checked {
        if self.evidence.sources.is_empty() {
            return self.checked_among(self.pods());
        }
        self.checked_among(self.readers())
    }

    pub fn checked_among<'a>(&'a self, pods: impl Iterator<Item = &'a Pod>) -> Checked {
        let (evidence, index) = (&self.evidence, self.snapshot.index_of_owners());
        let (mut checked, mut sources) = (Checked::default(), BTreeSet::new());
        for pod in pods {
            let reads = evidence.reads(pod);
            sources.extend(reads.map(|read| (pod.namespace(), &read.source)));
            let mut verdict = evidence.verdict(pod);
            if !evidence.gaps_in(pod).is_empty() || evidence.misses_a_secrets_store(pod) {
                verdict = verdict.max(Verdict::MaybeStale);
            }
            checked.pods.push(CheckedPod {
                namespace: pod.namespace().to_owned(),
                name: pod.name().to_owned(),
                uid: pod.reference.uid.clone(),
                workload: index.topmost_owner(pod).clone(),
                verdict,
            });
        }
        for source in &evidence.sources {
            let namespaces = evidence.namespaces_of(source).into_iter();
            sources.extend(namespaces.map(|namespace| (namespace, source)));
        }
        for (namespace, source) in sources {
            checked
                .sources
                .push(evidence.last_change(namespace, source));
        }
        checked.pods.sort();
        checked
    }
}
