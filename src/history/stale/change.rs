//! The change that pods are compared with: the last write of their sources, or a given time.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::cause::{Cause, Reason};
use super::estimate::Estimate;
use super::old_copy::OldCopies;
use super::owners::Owners;
use crate::workload::Pod;
use crate::workload::sources::{Source, SourceKind, SourceMetadata, SourceRead, Via};
use crate::workload::text::some_names;

#[derive(Debug, Default)]
pub struct Rotation {
    /// With none and no `since`, every source that a pod reads: a sweep.
    pub sources: Vec<Source>,
    /// It takes the place of the sources' own times.
    pub since: Option<Timestamp>,
    /// By namespace.
    known: HashMap<String, HashMap<Source, KnownSource>>,
    /// The sources whose files a pod's program reads again, by the pod's id.
    reloaded: HashMap<String, Vec<Source>>,
}

#[derive(Debug)]
pub struct KnownSource {
    estimate: Estimate,
    /// Empty unless it is immutable and may have been created again.
    pub old_copies: OldCopies,
}

impl KnownSource {
    pub fn metadata(&self) -> &SourceMetadata {
        &self.estimate.metadata
    }
}

impl Rotation {
    pub fn new(sources: Vec<Source>, since: Option<Timestamp>) -> Self {
        Self {
            sources,
            since,
            ..Self::default()
        }
    }

    pub fn is_sweep(&self) -> bool {
        self.sources.is_empty() && self.since.is_none()
    }

    pub fn add_source(&mut self, namespace: &str, source: Source, metadata: SourceMetadata) {
        let known = KnownSource {
            estimate: Estimate::new(metadata),
            old_copies: OldCopies::default(),
        };
        let sources = self.known.entry(namespace.to_owned()).or_default();
        sources.insert(source, known);
    }

    pub fn source(&self, namespace: &str, source: &Source) -> Option<&KnownSource> {
        self.known.get(namespace)?.get(source)
    }

    pub fn source_mut(&mut self, namespace: &str, source: &Source) -> Option<&mut KnownSource> {
        self.known.get_mut(namespace)?.get_mut(source)
    }

    /// The highest `resourceVersion` among the sources of this kind.
    pub fn newest_version(&self, kind: SourceKind) -> Option<u64> {
        let sources = self.known.values().flatten();
        let of_this_kind = sources.filter(|(source, _)| source.kind == kind);
        of_this_kind
            .filter_map(|(_, known)| known.metadata().version)
            .max()
    }

    /// Looks for writes that left no time, among the sources of a kind that shares its versions with pods.
    pub fn compare_versions(&mut self, kind: SourceKind, pods: &[Pod]) {
        let mut updates: HashMap<&str, BTreeMap<u64, Timestamp>> = HashMap::new();
        for pod in pods {
            if let (Some(version), Some(updated)) = (pod.version, pod.updated) {
                let in_namespace = updates.entry(pod.namespace()).or_default();
                in_namespace.insert(version, updated);
            }
            for read in pod.reads.iter().filter(|read| read.source.kind == kind) {
                if let Some(started) = read.started
                    && let Some(known) = self.source_mut(pod.namespace(), &read.source)
                {
                    known.estimate.note_reader(pod, started);
                }
            }
        }
        // A reader that has been updated since shows nothing itself, and its neighbours still may.
        for (namespace, updates) in updates {
            for (source, known) in self.known.get_mut(namespace).into_iter().flatten() {
                if source.kind == kind
                    && let Some(version) = known.metadata().version
                    && let Some((_, updated)) = updates.range(..version).next_back()
                {
                    known.estimate.note_earlier_update(*updated);
                }
            }
        }
    }

    pub fn note_reloads(&mut self, pods: &[Pod], owners: &Owners) {
        for pod in pods {
            for (_, reloads) in owners.reloads_of(pod) {
                let sources = self.reloaded.entry(pod.id.clone()).or_default();
                sources.extend(reloads.sources.iter().cloned());
            }
        }
    }

    /// The pod's reads of the sources that were asked about.
    pub fn reads<'a>(&self, pod: &'a Pod) -> impl Iterator<Item = &'a SourceRead> {
        pod.reads
            .iter()
            .filter(|read| self.is_sweep() || self.sources.contains(&read.source))
    }

    /// The same, with what is known of each source. A container that does not run holds nothing, and is left out.
    pub fn running_reads<'a>(
        &self,
        pod: &'a Pod,
    ) -> impl Iterator<Item = (&'a SourceRead, Option<&KnownSource>)> {
        let running = self.reads(pod).filter(|read| read.started.is_some());
        running.map(|read| (read, self.source(pod.namespace(), &read.source)))
    }

    /// The latest change of those sources that the pod reads.
    pub fn latest_for(&self, pod: &Pod) -> Option<Timestamp> {
        let time_of = |read: &SourceRead| {
            let known = self.source(pod.namespace(), &read.source);
            self.since.or_else(|| known?.estimate.changed_at(read))
        };
        self.reads(pod).filter_map(time_of).max()
    }

    /// Empty for a pod that is not stale.
    pub fn causes<'a>(&self, pod: &'a Pod) -> Vec<Cause<'a>> {
        if let Some(since) = self.since
            && self.sources.is_empty()
            && pod.started.is_some_and(|started| started < since)
        {
            return vec![Cause::new(None, Reason::Given, since)];
        }
        self.running_reads(pod)
            .filter_map(|(read, known)| self.cause(pod, read, known))
            .collect()
    }

    fn cause<'a>(
        &self,
        pod: &Pod,
        read: &'a SourceRead,
        known: Option<&KnownSource>,
    ) -> Option<Cause<'a>> {
        let by_time = match self.since {
            Some(since) if read.started? < since => {
                Some(Cause::new(Some(read), Reason::Given, since))
            }
            Some(_) => None,
            None => known?.estimate.cause(pod, read),
        };
        if let Some(known) = known
            && known.old_copies.nodes.contains(&pod.node)
        {
            let created = known.metadata().created?;
            return Some(Cause {
                outlasts_a_restart: true,
                ..by_time.unwrap_or_else(|| Cause::new(Some(read), Reason::OldCopy, created))
            });
        }
        let is_a_whole_volume = read.via == Via::Volume;
        let reloaded = self.reloaded.get(&pod.id);
        if is_a_whole_volume && reloaded.is_some_and(|it| it.contains(&read.source)) {
            return None;
        }
        Some(Cause {
            is_refreshed: is_a_whole_volume && self.is_sweep(),
            ..by_time?
        })
    }

    /// Why some pods cannot be judged, in words.
    pub fn gaps(&self, pods: &[Pod]) -> BTreeSet<String> {
        let mut gaps = BTreeSet::new();
        if self.since.is_some() {
            return gaps;
        }
        for pod in pods {
            for (read, known) in self.running_reads(pod) {
                gaps.extend(gap_in(read, known, pod.namespace()));
            }
        }
        gaps
    }

    /// What the metadata cannot show of pods that pass, in words.
    pub fn blind_spots(&self, pods: &[Pod]) -> Vec<String> {
        if self.since.is_some() {
            return Vec::new();
        }
        let (mut absent, mut applied) = (BTreeSet::new(), BTreeSet::new());
        for pod in pods {
            for (read, known) in self.running_reads(pod) {
                let name = || {
                    let Source { kind, name } = &read.source;
                    format!("{} {}/{name}", kind.api(), pod.namespace())
                };
                match known {
                    None if read.is_optional => absent.insert(name()),
                    Some(known) if known.estimate.may_hide_a_deletion(read) => {
                        applied.insert(name())
                    }
                    _ => continue,
                };
            }
        }
        let mut blind_spots = Vec::new();
        if !absent.is_empty() {
            blind_spots.push(format!(
                "these optional sources do not exist. If one was deleted, the pods from before still hold it: {}",
                Vec::from_iter(absent).join(", ")
            ));
        }
        if !applied.is_empty() {
            blind_spots.push(format!(
                "the last write of these sources was probably an apply that changed nothing. A key that was \
                 deleted since would not show: {}",
                some_names(applied)
            ));
        }
        blind_spots
    }
}

fn gap_in(read: &SourceRead, known: Option<&KnownSource>, namespace: &str) -> Option<String> {
    let source = &read.source;
    match known {
        None if read.is_optional => None,
        None => Some(format!(
            "{source} is not found in the namespace {namespace}, though a running pod reads it"
        )),
        Some(known) if known.estimate.last_write(read.keys_held()).is_none() => Some(format!(
            "{source} in the namespace {namespace} has no managedFields that tell when it was written: name it, \
             and give the time with --since"
        )),
        Some(known) if !known.old_copies.undecided.is_empty() => Some(format!(
            "{source} in the namespace {namespace} is immutable, and no revision is left to tell whether {} read an \
             earlier one of that name, which a kubelet would have kept. If there was none, name the source, and give \
             the time of its creation with --since",
            some_names(&known.old_copies.undecided)
        )),
        Some(_) => None,
    }
}
