//! The old pods of one workload: which are evicted, and which are left.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use crate::cli::restart::live_workload::LiveWorkload;
use crate::cli::restart::wanted::OldPods;
use crate::workload::Pod;
use crate::workload::text::some_names;

/// The pods are chosen once, so a replacement is never among them.
pub struct Queue {
    /// The next one first.
    left: Vec<Pod>,
    evicted: Vec<Pod>,
    /// The next pod's eviction was sent, and may have taken effect with no answer.
    pub is_unanswered: bool,
}

fn ordinal(pod: &Pod) -> Option<u64> {
    let (_stateful_set, ordinal) = pod.reference.name.rsplit_once('-')?;
    ordinal.parse().ok()
}

fn names(pods: &[Pod]) -> Vec<&str> {
    pods.iter().map(|pod| pod.reference.name.as_str()).collect()
}

impl Queue {
    /// A StatefulSet's pods go from the highest ordinal down, as in its own updates. Others go oldest first.
    pub fn new(live: &LiveWorkload, old_pods: &OldPods) -> Self {
        let is_to_go = |pod: &&Pod| old_pods.include(pod) && !pod.is_terminating;
        let mut left: Vec<_> = live.pods.iter().filter(is_to_go).cloned().collect();
        if live.workload.kind.api.name == "StatefulSet" {
            left.sort_by_key(|pod| Reverse(ordinal(pod)));
        } else {
            left.sort_by_key(|pod| pod.created);
        }
        Self {
            left,
            evicted: Vec::new(),
            is_unanswered: false,
        }
    }

    pub fn next(&self) -> Option<&Pod> {
        self.left.first()
    }

    pub fn last_evicted(&self) -> Option<&Pod> {
        self.evicted.last()
    }

    pub fn names_left(&self) -> Vec<&str> {
        names(&self.left)
    }

    pub fn note_next_evicted(&mut self) {
        self.evicted.push(self.left.remove(0));
    }

    /// Strikes off the pods that have gone, whoever removed them.
    pub fn update(&mut self, live: &LiveWorkload) {
        let staying = live.pods.iter().filter(|pod| !pod.is_terminating);
        let staying: HashSet<_> = staying.map(|pod| &pod.reference.uid).collect();
        let stays = |pod: &Pod| staying.contains(&pod.reference.uid);
        if self.is_unanswered && self.next().is_some_and(|pod| !stays(pod)) {
            self.note_next_evicted();
        }
        self.is_unanswered = false;
        self.left.retain(stays);
    }
}

/// `Evicted db-2. Left to evict: db-1, db-0.`
impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.evicted.is_empty() {
            write!(f, "Evicted no pod.")?;
        } else {
            write!(f, "Evicted {}.", some_names(names(&self.evicted)))?;
        }
        if let Some(next) = self.next() {
            write!(f, " Left to evict: {}.", some_names(self.names_left()))?;
            if self.is_unanswered {
                write!(
                    f,
                    " The eviction of {} has had no answer.",
                    next.reference.name
                )?;
            }
        }
        Ok(())
    }
}
