//! `stale`'s sweep of one namespace, from watched objects. It first brings the sources' records up to date.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::object::{OwnerDetails, StoredRecord, WatchedObject};
use crate::history::checks::Severity;
use crate::history::stale::{OldCopies, Owners, Pasts, Rotation, Sighting, StaleWorkload};
use crate::workload::sources::{Source, SourceKind, SourceRead, SourceRecord, SourceVersion};
use crate::workload::{Pod, Summary, WorkloadRef};

/// A namespace's records as they should be. The API server may not have them yet.
pub type Records = HashMap<Source, SourceRecord>;

pub struct Sweeper<'a> {
    pub namespace: &'a str,
    /// The kinds of source that take their `resourceVersion` from the same counter as pods.
    pub shared_versions: &'a [SourceKind],
    /// The last time that the monitor looked with working watches.
    pub previous_look: Option<Timestamp>,
    pub now: Timestamp,
}

pub struct Sweep {
    pub stale: Vec<StalePods>,
    pub gaps: BTreeSet<String>,
    /// What brings the stored records up to date.
    pub writes: Vec<RecordWrite>,
}

/// A line of `stale` that is a problem.
pub struct StalePods {
    pub workload: WorkloadRef,
    pub source: Source,
    pub pods: usize,
    pub since: Timestamp,
    pub message: String,
    pub fix: Option<String>,
}

pub enum RecordWrite {
    Create(SourceRecord),
    /// With the `resourceVersion` of the stored record.
    Replace(SourceRecord, String),
    Delete {
        name: String,
    },
}

/// The namespace's objects, by what they are.
#[derive(Default)]
struct Contents<'a> {
    /// Those that have not ended.
    pods: Vec<&'a Pod>,
    /// A finished Job's pod counts here, so that a record does not come and go with each run.
    reads: HashMap<&'a Source, Vec<&'a SourceRead>>,
    owners: Vec<(&'a Summary, &'a OwnerDetails)>,
    sources: HashMap<&'a Source, &'a SourceVersion>,
    /// By name.
    stored: HashMap<&'a str, &'a StoredRecord>,
}

impl<'a> Contents<'a> {
    fn of(objects: impl Iterator<Item = &'a WatchedObject>) -> Self {
        let mut contents = Self::default();
        for object in objects {
            match object {
                WatchedObject::Summary(summary, details) => {
                    if let Summary::Pod(pod) = &**summary {
                        contents.add_pod(pod);
                    } else if let Some(details) = details {
                        contents.owners.push((summary, details));
                    }
                }
                WatchedObject::Source(version) => {
                    _ = contents.sources.insert(&version.source, version)
                }
                WatchedObject::Record(stored) => _ = contents.stored.insert(&stored.name, stored),
                _ => {}
            }
        }
        contents
    }

    fn add_pod(&mut self, pod: &'a Pod) {
        for read in &pod.reads {
            self.reads.entry(&read.source).or_default().push(read);
        }
        if !pod.is_finished {
            self.pods.push(pod);
        }
    }

    /// The sources that a pod names, or that have a record.
    fn tracked_sources(&self) -> BTreeSet<&'a Source> {
        let records = self.stored.values().filter_map(|it| it.content.as_ref());
        let recorded = records.map(|record| &record.source);
        self.reads.keys().copied().chain(recorded).collect()
    }

    fn owners(&self) -> Owners {
        let mut owners = Owners::default();
        for (summary, details) in &self.owners {
            owners.add(summary.id(), details.owner.clone());
        }
        owners
    }

    /// Of the workloads of these pods.
    fn pasts<'p>(&self, pods: impl Iterator<Item = &'p Pod>) -> Pasts {
        let names: BTreeSet<_> = pods
            .flat_map(|pod| &pod.workload)
            .map(|(_, name)| name)
            .collect();
        let mut pasts = Pasts::default();
        for (summary, details) in &self.owners {
            match (summary, &details.template) {
                (Summary::Workload(workload), _) if names.contains(&workload.reference.name) => {
                    pasts.add_workload(*workload.clone());
                }
                (Summary::Revision(revision), Some(template))
                    if revision.owner_name.iter().any(|name| names.contains(name)) =>
                {
                    pasts.add_template(*revision.clone(), template.clone());
                }
                _ => {}
            }
        }
        pasts
    }
}

impl Sweeper<'_> {
    /// `records` are those that the last sweep of the namespace left.
    pub fn sweep<'w>(
        &self,
        objects: impl Iterator<Item = &'w WatchedObject>,
        records: &mut Records,
    ) -> Sweep {
        let contents = Contents::of(objects);
        let pods = || contents.pods.iter().copied();
        let mut rotation = Rotation::default();
        let tracked = contents.tracked_sources();
        for version in tracked.iter().filter_map(|it| contents.sources.get(it)) {
            let mut metadata = version.metadata.clone();
            metadata.sets_immutable = version.is_immutable;
            rotation.add_source(self.namespace, version.source.clone(), metadata);
        }
        for kind in self.shared_versions {
            rotation.compare_versions(*kind, pods());
        }

        let earlier = std::mem::take(records);
        let mut writes = Vec::new();
        for source in tracked {
            let name = SourceRecord::name_for(source);
            let stored = contents.stored.get(name.as_str()).copied();
            let stored_content = stored.and_then(|it| it.content.as_ref());
            // Of two that are as recent, the stored one counts. So two monitors settle on one record.
            let known = earlier.get(source).into_iter().chain(stored_content);
            let latest = known.max_by_key(|it| (it.last_seen, it.deleted));
            let next = self.next_record(source, latest, &contents, &rotation);
            writes.extend(write_for(next.as_ref(), stored));
            if let Some(next) = next {
                rotation.add_record(self.namespace, next.clone());
                records.insert(source.clone(), next);
            }
        }
        self.find_old_copies(&contents, &mut rotation);

        let has_stale_pods = pods().any(|pod| !rotation.causes(pod).is_empty());
        let owners = if has_stale_pods {
            contents.owners()
        } else {
            Owners::default()
        };
        let lines = StaleWorkload::find_all(&rotation, pods(), &owners);
        Sweep {
            stale: lines.into_iter().filter_map(problem_in).collect(),
            gaps: rotation.gaps(pods()),
            writes,
        }
    }

    fn next_record(
        &self,
        source: &Source,
        record: Option<&SourceRecord>,
        contents: &Contents,
        rotation: &Rotation,
    ) -> Option<SourceRecord> {
        let estimate = rotation
            .source(self.namespace, source)
            .map(|it| &it.estimate);
        let sighting = Sighting {
            present: contents.sources.get(source).copied().zip(estimate),
            reads: contents.reads.get(source).map_or(&[], Vec::as_slice),
            previous_look: self.previous_look,
            now: self.now,
        };
        sighting.next_record(record)
    }

    fn find_old_copies(&self, contents: &Contents, rotation: &mut Rotation) {
        let readers = rotation.readers_of_immutable_sources(contents.pods.iter().copied());
        let pasts = contents.pasts(readers.values().flatten().copied());
        for ((namespace, source), pods) in readers {
            if let Some(known) = rotation.source_mut(namespace, source)
                && let Some(created) = known.metadata().created
            {
                known.old_copies = OldCopies::find(source, created, &pods, &pasts);
            }
        }
    }
}

fn write_for(wanted: Option<&SourceRecord>, stored: Option<&StoredRecord>) -> Option<RecordWrite> {
    match (wanted, stored) {
        (None, None) => None,
        (Some(wanted), None) => Some(RecordWrite::Create(wanted.clone())),
        (Some(wanted), Some(stored)) if stored.content.as_ref() == Some(wanted) => None,
        (Some(wanted), Some(stored)) => Some(RecordWrite::Replace(
            wanted.clone(),
            stored.resource_version.clone(),
        )),
        (None, Some(stored)) => Some(RecordWrite::Delete {
            name: stored.name.clone(),
        }),
    }
}

fn problem_in(line: StaleWorkload) -> Option<StalePods> {
    if line.severity != Severity::Problem {
        return None;
    }
    Some(StalePods {
        workload: line.workload.clone(),
        source: line.source?.clone(),
        pods: line.pods.len(),
        since: line.since,
        fix: line.fix(None),
        message: line.message,
    })
}
