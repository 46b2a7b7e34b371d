//! The change that pods are compared with: the last write of their sources, or a given time.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::cause::{Cause, Reason};
use super::estimate::Estimate;
use super::old_copy::OldCopies;
use super::owners::Owners;
use super::recorded;
use crate::workload::Pod;
use crate::workload::sources::{Source, SourceKind, SourceMetadata, SourceRead, SourceRecord, Via};
use crate::workload::text::some_names;

#[derive(Debug, Default)]
pub struct Rotation {
    /// With none and no `since`, every source that a pod reads: a sweep.
    pub sources: Vec<Source>,
    /// It takes the place of the sources' own times.
    pub since: Option<Timestamp>,
    /// By namespace.
    known: HashMap<String, HashMap<Source, KnownSource>>,
    /// By namespace. A source that has been deleted may still have one.
    records: HashMap<String, HashMap<Source, SourceRecord>>,
    /// The sources whose files a pod's program reads again, by the pod's id.
    reloaded: HashMap<String, Vec<Source>>,
}

#[derive(Debug)]
pub struct KnownSource {
    pub estimate: Estimate,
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

    pub fn add_record(&mut self, namespace: &str, record: SourceRecord) {
        let records = self.records.entry(namespace.to_owned()).or_default();
        records.insert(record.source.clone(), record);
    }

    fn record(&self, namespace: &str, source: &Source) -> Option<&SourceRecord> {
        self.records.get(namespace)?.get(source)
    }

    /// The record, if it is about the source as that is now.
    fn current_record(&self, namespace: &str, source: &Source) -> Option<&SourceRecord> {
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
                    outdated.push((namespace.as_str(), record));
                }
            }
        }
        outdated
    }

    /// The running readers of each source that may be immutable, by namespace and source.
    pub fn readers_of_immutable_sources<'a>(
        &self,
        pods: impl IntoIterator<Item = &'a Pod>,
    ) -> BTreeMap<(&'a str, &'a Source), Vec<&'a Pod>> {
        let mut readers = BTreeMap::<_, Vec<_>>::new();
        for pod in pods {
            for (read, known) in self.running_reads(pod) {
                if known.is_some_and(|known| known.metadata().sets_immutable) {
                    let key = (pod.namespace(), &read.source);
                    readers.entry(key).or_default().push(pod);
                }
            }
        }
        readers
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
    pub fn compare_versions<'a>(
        &mut self,
        kind: SourceKind,
        pods: impl IntoIterator<Item = &'a Pod>,
    ) {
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
            self.since
                .or_else(|| self.changed_at(pod.namespace(), read))
        };
        self.reads(pod).filter_map(time_of).max()
    }

    fn changed_at(&self, namespace: &str, read: &SourceRead) -> Option<Timestamp> {
        if let Some(record) = self.current_record(namespace, &read.source) {
            return recorded::changed_at(record, read);
        }
        let known = self.source(namespace, &read.source)?;
        known.estimate.changed_at(read.keys_held())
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
            None => self.cause_by_own_time(pod, read, known),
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

    /// By the source's record or, failing that, by its metadata.
    fn cause_by_own_time<'a>(
        &self,
        pod: &Pod,
        read: &'a SourceRead,
        known: Option<&KnownSource>,
    ) -> Option<Cause<'a>> {
        if let Some(record) = self.current_record(pod.namespace(), &read.source) {
            return recorded::cause(record, pod, read);
        }
        let estimated = known.and_then(|known| known.estimate.cause(pod, read));
        estimated.or_else(|| {
            let outdated = self.record(pod.namespace(), &read.source)?;
            recorded::lasting_cause(outdated, pod, read, known.is_some())
        })
    }

    /// Why some pods cannot be judged, in words.
    pub fn gaps<'a>(&self, pods: impl IntoIterator<Item = &'a Pod>) -> BTreeSet<String> {
        let mut gaps = BTreeSet::new();
        if self.since.is_some() {
            return gaps;
        }
        for pod in pods {
            for (read, known) in self.running_reads(pod) {
                let record = self.current_record(pod.namespace(), &read.source);
                gaps.extend(gap_in(read, known, record, pod.namespace()));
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
                let record = self.current_record(pod.namespace(), &read.source);
                if record.is_some_and(|it| known.is_none() || recorded::covers(it, read)) {
                    continue;
                }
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

fn gap_in(
    read: &SourceRead,
    known: Option<&KnownSource>,
    record: Option<&SourceRecord>,
    namespace: &str,
) -> Option<String> {
    let source = &read.source;
    let lacks_a_time = |known: &KnownSource| match record {
        Some(record) => recorded::lacks_a_time(record, read),
        None => known.estimate.last_write(read.keys_held()).is_none(),
    };
    match known {
        None if read.is_optional => None,
        None => Some(format!(
            "{source} is not found in the namespace {namespace}, though a running pod reads it"
        )),
        Some(known) if lacks_a_time(known) => Some(format!(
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
