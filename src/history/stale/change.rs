//! The change that pods are compared with: the last write of their sources, or a given time.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use crate::workload::Pod;
use crate::workload::sources::{LastWrite, Source, SourceRead, Via};

#[derive(Debug, Default)]
pub struct Change {
    /// With none and no `since`, every source that a pod reads: a sweep.
    pub sources: Vec<Source>,
    /// It takes the place of the sources' own times.
    pub since: Option<Timestamp>,
    /// By namespace.
    last_writes: HashMap<String, HashMap<Source, LastWrite>>,
}

/// One reason why a pod is stale.
#[derive(Debug, Clone, Copy)]
pub struct Cause<'a> {
    /// None when only the pod's age was asked about.
    pub read: Option<&'a SourceRead>,
    pub since: Timestamp,
    /// The kubelet has probably given the pod the new files, which is enough in a sweep.
    pub is_refreshed: bool,
}

impl Change {
    pub fn new(sources: Vec<Source>, since: Option<Timestamp>) -> Self {
        Self {
            sources,
            since,
            last_writes: HashMap::new(),
        }
    }

    pub fn is_sweep(&self) -> bool {
        self.sources.is_empty() && self.since.is_none()
    }

    pub fn add_source(&mut self, namespace: &str, source: Source, last_write: LastWrite) {
        let sources = self.last_writes.entry(namespace.to_owned()).or_default();
        sources.insert(source, last_write);
    }

    fn last_write(&self, pod: &Pod, read: &SourceRead) -> Option<&LastWrite> {
        self.last_writes
            .get(&pod.reference.namespace)?
            .get(&read.source)
    }

    /// The pod's reads of the sources that were asked about.
    pub fn reads<'a>(&self, pod: &'a Pod) -> impl Iterator<Item = &'a SourceRead> {
        pod.reads
            .iter()
            .filter(|read| self.is_sweep() || self.sources.contains(&read.source))
    }

    /// The latest change of those sources that the pod reads.
    pub fn latest_for(&self, pod: &Pod) -> Option<Timestamp> {
        let times = self.reads(pod).map(|read| self.time_of(pod, read));
        times.flatten().max()
    }

    fn time_of(&self, pod: &Pod, read: &SourceRead) -> Option<Timestamp> {
        self.since.or_else(|| self.last_write(pod, read)?.time)
    }

    /// Empty for a pod that is not stale.
    pub fn causes<'a>(&self, pod: &'a Pod) -> Vec<Cause<'a>> {
        if let Some(since) = self.since
            && self.sources.is_empty()
            && pod.started.is_some_and(|started| started < since)
        {
            return vec![Cause {
                read: None,
                since,
                is_refreshed: false,
            }];
        }
        self.reads(pod)
            .filter_map(|read| self.cause(pod, read))
            .collect()
    }

    fn cause<'a>(&self, pod: &Pod, read: &'a SourceRead) -> Option<Cause<'a>> {
        let last_write = self.last_write(pod, read);
        let since = self.time_of(pod, read)?;
        let started = read.started?;
        if started >= since {
            return None;
        }
        // An immutable source changes by being created again, and the kubelet has stopped watching it.
        let was_replaced =
            last_write.is_some_and(|it| it.sets_immutable && it.created > Some(started));
        Some(Cause {
            read: Some(read),
            since,
            is_refreshed: self.is_sweep() && read.via == Via::Volume && !was_replaced,
        })
    }

    /// Whether a container started in the very second of an update. Kubernetes' times cannot tell which came first.
    pub fn is_too_close_to_call(&self, pod: &Pod) -> bool {
        let is_tied = |read: &SourceRead| match self.last_write(pod, read) {
            Some(write) => {
                write.time.is_some() && write.time == read.started && write.time != write.created
            }
            None => false,
        };
        self.since.is_none() && self.reads(pod).any(is_tied) && self.causes(pod).is_empty()
    }

    /// Why some pods cannot be judged, in words.
    pub fn gaps(&self, pods: &[Pod]) -> BTreeSet<String> {
        let mut gaps = BTreeSet::new();
        if self.since.is_some() {
            return gaps;
        }
        for pod in pods {
            let namespace = &pod.reference.namespace;
            // A container that waits for a missing source holds no old value.
            for read in self.reads(pod).filter(|read| read.started.is_some()) {
                let source = &read.source;
                match self.last_write(pod, read) {
                    None if read.is_optional => {}
                    None => {
                        gaps.insert(format!(
                            "{source} is not found in the namespace {namespace}, though a running pod reads it"
                        ));
                    }
                    Some(LastWrite { time: None, .. }) => {
                        gaps.insert(format!(
                            "{source} in the namespace {namespace} has no managedFields that tell when it was \
                             written: name it, and give the time with --since"
                        ));
                    }
                    Some(_) => {}
                }
            }
        }
        gaps
    }
}
