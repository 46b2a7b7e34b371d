//! What pods are compared with: the question that was asked, and all that is known of the sources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::estimate::Estimate;
use super::old_copy::OldCopies;
use super::readers::NamespacePods;
use super::release::TiedWrite;
use crate::history::index::Index;
use crate::workload::sources::{
    Reloads, Source, SourceContent, SourceKind, SourceMetadata, SourceRead, SourceRecord, Via,
};
use crate::workload::{Pod, WorkloadRef};

/// Fill it, then call [`Self::examine`], and then ask for verdicts.
#[derive(Debug, Default)]
pub struct Evidence {
    /// With none and no `since`, every source that a pod reads: a sweep.
    pub sources: Vec<Source>,
    /// Whatever was read before it is stale.
    pub since: Option<Timestamp>,
    pub now: Timestamp,
    /// The kinds of source that take their `resourceVersion` from the same counter as pods.
    pub shared_versions: Vec<SourceKind>,
    pub copies: Option<Copies>,
    /// The sources that the user may not read, and that may so have been written at any time.
    pub unreadable: HashSet<Source>,
    /// By namespace.
    pub(super) known: HashMap<String, HashMap<Source, KnownSource>>,
    /// By namespace. A source that has been deleted may still have one.
    pub(super) records: HashMap<String, HashMap<Source, Arc<SourceRecord>>>,
    /// By the pod's id.
    pub(super) reloads: HashMap<String, Reloads>,
    /// By the pod's id: the sources whose write of the same second its revision answers.
    pub(super) answered: HashMap<String, Vec<Source>>,
}

#[derive(Debug)]
pub struct KnownSource {
    pub estimate: Estimate,
    /// None if only its metadata was read.
    pub content: Option<SourceContent>,
    /// Empty unless it is immutable and may have been created again.
    pub old_copies: OldCopies,
    /// It has not changed since the given time, though a namesake has.
    pub is_unrotated: bool,
}

/// Where the value of `--old-value` still stands.
#[derive(Debug, Default)]
pub struct Copies {
    /// By namespace and source.
    pub in_sources: BTreeMap<String, BTreeMap<Source, SourceCopy>>,
    /// The ids of the pods that have it in a literal variable or argument.
    pub in_pods: HashSet<String>,
}

#[derive(Debug)]
pub struct SourceCopy {
    pub reference: WorkloadRef,
    pub keys: BTreeSet<String>,
}

impl Copies {
    pub fn add(&mut self, source: Source, reference: WorkloadRef, keys: BTreeSet<String>) {
        let copies = self.in_sources.entry(reference.namespace.clone());
        copies
            .or_default()
            .insert(source, SourceCopy { reference, keys });
    }
}

impl KnownSource {
    pub fn metadata(&self) -> &SourceMetadata {
        &self.estimate.metadata
    }

    /// Some clients always write `immutable: false`, which metadata cannot tell from `true`.
    fn may_be_immutable(&self) -> bool {
        match &self.content {
            Some(content) => content.is_immutable,
            None => self.metadata().sets_immutable,
        }
    }
}

impl Evidence {
    pub fn new(sources: Vec<Source>, since: Option<Timestamp>, now: Timestamp) -> Self {
        Self {
            sources,
            since,
            now,
            ..Self::default()
        }
    }

    pub fn is_sweep(&self) -> bool {
        self.sources.is_empty() && self.since.is_none()
    }

    pub fn add_source(&mut self, namespace: &str, source: Source, metadata: SourceMetadata) {
        let known = KnownSource {
            estimate: Estimate::new(metadata),
            content: None,
            old_copies: OldCopies::default(),
            is_unrotated: false,
        };
        let sources = self.known.entry(namespace.to_owned()).or_default();
        sources.insert(source, known);
    }

    pub fn add_content(&mut self, namespace: &str, source: &Source, content: SourceContent) {
        if let Some(known) = self.source_mut(namespace, source) {
            known.content = Some(content);
        }
    }

    pub fn add_record(&mut self, namespace: &str, record: Arc<SourceRecord>) {
        let records = self.records.entry(namespace.to_owned()).or_default();
        records.insert(record.source.clone(), record);
    }

    pub fn source(&self, namespace: &str, source: &Source) -> Option<&KnownSource> {
        self.known.get(namespace)?.get(source)
    }

    pub(super) fn source_mut(
        &mut self,
        namespace: &str,
        source: &Source,
    ) -> Option<&mut KnownSource> {
        self.known.get_mut(namespace)?.get_mut(source)
    }

    pub(super) fn record(&self, namespace: &str, source: &Source) -> Option<&SourceRecord> {
        Some(self.records.get(namespace)?.get(source)?)
    }

    /// The record, if it is about the source as that is now.
    pub(super) fn current_record(&self, namespace: &str, source: &Source) -> Option<&SourceRecord> {
        let record = self.record(namespace, source)?;
        let metadata = self.source(namespace, source).map(KnownSource::metadata);
        record.is_current(metadata).then_some(record)
    }

    /// The records that are about an earlier state of their source, each with its namespace.
    pub fn outdated_records(&self) -> Vec<(&str, &SourceRecord)> {
        let mut outdated = Vec::new();
        for (namespace, records) in &self.records {
            for (source, record) in records {
                if self.current_record(namespace, source).is_none() {
                    outdated.push((namespace.as_str(), &**record));
                }
            }
        }
        outdated
    }

    /// The highest `resourceVersion` among the sources of this kind.
    pub fn newest_version(&self, kind: SourceKind) -> Option<u64> {
        let sources = self.known.values().flatten();
        let of_this_kind = sources.filter(|(source, _)| source.kind == kind);
        of_this_kind
            .filter_map(|(_, known)| known.metadata().version)
            .max()
    }

    /// The pod's reads of the sources that were asked about.
    pub fn reads<'a>(&self, pod: &'a Pod) -> impl Iterator<Item = &'a SourceRead> {
        pod.reads
            .iter()
            .filter(|read| self.is_sweep() || self.sources.contains(&read.source))
    }

    /// The same, with what is known of each source. A container that holds nothing is left out.
    pub(super) fn held_reads<'a>(
        &self,
        pod: &'a Pod,
    ) -> impl Iterator<Item = (&'a SourceRead, Option<&KnownSource>)> {
        let held = self.reads(pod).filter(|read| read.span.is_some());
        held.map(|read| (read, self.source(pod.namespace(), &read.source)))
    }

    /// Draws what follows from the pods, ended ones too, and from their owners. Call it again when more is known.
    pub fn examine(&mut self, pods: &[&Pod], index: &Index) {
        let mut by_namespace: HashMap<&str, Vec<&Pod>> = HashMap::default();
        for pod in pods {
            by_namespace.entry(pod.namespace()).or_default().push(pod);
        }
        for (namespace, pods) in by_namespace {
            self.examine_sources(namespace, &NamespacePods::of(pods), index);
        }
        for pod in pods.iter().filter(|pod| !pod.is_finished) {
            self.note_reloads(pod, index);
            self.note_answers(pod, index);
        }
    }

    fn examine_sources(&mut self, namespace: &str, pods: &NamespacePods, index: &Index) {
        for (source, known) in self.known.get_mut(namespace).into_iter().flatten() {
            let shares_versions = self.shared_versions.contains(&source.kind);
            known.estimate.note_pods(source, pods, shares_versions);
            known.old_copies = match known.metadata().created {
                Some(created) if known.may_be_immutable() => {
                    let mut readers = pods.readers_of(source);
                    readers.retain(|it| it.read.started().is_some());
                    let readers = Vec::from_iter(readers.iter().map(|it| it.pod));
                    OldCopies::find(source, created, &readers, index)
                }
                _ => OldCopies::default(),
            };
        }
    }

    fn note_reloads(&mut self, pod: &Pod, index: &Index) {
        if !self.reads(pod).any(|read| read.via == Via::Volume) {
            return;
        }
        for (_, reloads) in index.reloads_of(pod) {
            let all = self.reloads.entry(pod.id.clone()).or_default();
            all.sources.extend(reloads.sources.iter().cloned());
            all.says_none |= reloads.says_none;
        }
    }

    fn note_answers(&mut self, pod: &Pod, index: &Index) {
        let mut writes = self.tied_writes(pod);
        if !writes.is_empty()
            && let Some(workload) = index.workload_of(pod)
        {
            let history = index.history_of(workload);
            writes.retain(|write| write.is_answered_by(pod, &history));
            let sources = writes.iter().map(|write| write.source.clone()).collect();
            self.answered.insert(pod.id.clone(), sources);
        }
    }

    /// The last writes of the pod's sources that are from the second of its creation.
    fn tied_writes<'a>(&'a self, pod: &'a Pod) -> Vec<TiedWrite<'a>> {
        let Some(second) = pod.created else {
            return Vec::new();
        };
        let mut written = BTreeMap::new();
        for read in &pod.reads {
            if let Some(known) = self.source(pod.namespace(), &read.source) {
                let writers = known.metadata().writers.iter();
                let tied = writers.filter(|it| it.owns_data && it.time == Some(second));
                let managers = Vec::from_iter(tied.map(|it| it.manager.as_str()));
                if !managers.is_empty() {
                    written.insert(&read.source, managers);
                }
            }
        }
        let is_unreadable = |read: &SourceRead| self.unreadable.contains(&read.source);
        let is_the_only_one = written.len() == 1 && !pod.reads.iter().any(is_unreadable);
        let write = |(source, managers)| TiedWrite {
            source,
            second,
            managers,
            is_the_only_one,
        };
        written.into_iter().map(write).collect()
    }

    /// Whether the pod is from the second of a write.
    pub(super) fn has_a_tie(&self, pod: &Pod) -> bool {
        !self.tied_writes(pod).is_empty()
    }

    pub fn reads_an_immutable_source(&self, pod: &Pod) -> bool {
        let mut sources = self.held_reads(pod).filter_map(|(_, known)| known);
        sources.any(KnownSource::may_be_immutable)
    }

    /// The pod's sources whose metadata leaves open whether they are immutable, or still have a required key.
    pub fn sources_to_read_whole<'a>(&self, pod: &'a Pod) -> Vec<&'a Source> {
        let mut sources = Vec::new();
        for (read, known) in self.held_reads(pod) {
            let Some(known) = known else { continue };
            let is_recorded = self.current_record(pod.namespace(), &read.source).is_some();
            let may_lack_a_key = !is_recorded && !known.estimate.has_owners(read.required_keys());
            if may_lack_a_key || !known.old_copies.is_empty() {
                sources.push(&read.source);
            }
        }
        sources
    }
}
