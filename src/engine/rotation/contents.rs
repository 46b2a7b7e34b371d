//! What the watches hold of one namespace.

use std::sync::Arc;

use jiff::Timestamp;

use crate::cluster::{Cluster, Error, Query};
use crate::engine::snapshot::{Snapshot, summarize};
use crate::engine::watched::WatchedObject;
use crate::engine::watches::PAGE_SIZE;
use crate::history::rotation::{
    NamespaceView, RecordsBySource, RestarterSettings, Rotation, with_named_reads,
};
use crate::history::stale::NamespacePods;
use crate::workload::api_kind::POD;
use crate::workload::markers::Markers;
use crate::workload::opt_in::{NamespaceOptIn, OptIn};
use crate::workload::{Object, Summary};

#[derive(Clone)]
pub(super) struct Contents {
    pub namespace: Arc<NamespaceOptIn>,
    pub snapshot: Snapshot,
    pub records: RecordsBySource,
    pub rotations: Vec<Arc<Rotation>>,
    /// Why some objects could not be read.
    pub gaps: Vec<String>,
    settings: RestarterSettings,
}

impl Contents {
    /// None for a namespace that is gone, or going.
    pub fn of<'w>(
        objects: impl Iterator<Item = &'w WatchedObject>,
        settings: RestarterSettings,
    ) -> Option<Self> {
        let (mut snapshot, mut records) = (Snapshot::default(), RecordsBySource::default());
        let (mut namespace, mut rotations, mut gaps) = (None, Vec::new(), Vec::new());
        for object in objects {
            match object {
                WatchedObject::Summary(summary, _) => snapshot.add(Ok(summary.clone())),
                WatchedObject::Record(stored) => {
                    records.extend(stored.content.clone().map(|it| (it.source.clone(), it)));
                }
                WatchedObject::Namespace(opt_in) => namespace = Some(opt_in.clone()),
                WatchedObject::Rotation(rotation) => rotations.push(rotation.clone()),
                WatchedObject::Unreadable(gap) => gaps.push(gap.clone()),
                _ => {}
            }
        }
        let mut contents = Self {
            namespace: namespace.filter(|it| !it.is_being_deleted)?,
            snapshot,
            records,
            rotations,
            gaps,
            settings,
        };
        contents.add_named_reads();
        Some(contents)
    }

    /// A name that no source has is no reason to refuse a restart.
    fn add_named_reads(&mut self) {
        let existing = self.records.values().filter(|it| it.deleted.is_none());
        let existing = Vec::from_iter(existing.map(|it| &it.source));
        let sources_of = |opt_in: OptIn| {
            let mut sources = opt_in.sources_by_name(&existing);
            sources.retain(|source| {
                self.records
                    .get(source)
                    .is_some_and(|it| it.deleted.is_none())
            });
            sources
        };
        let (summaries, reads_reloader) = (self.snapshot.summaries(), self.settings.reads_reloader);
        for summary in with_named_reads(summaries, &self.namespace, reads_reloader, sources_of) {
            self.snapshot.add(Ok(summary.into()));
        }
    }

    pub fn has_work_for_the_restarter(&self) -> bool {
        let (namespace, reads_reloader) = (&self.namespace, self.settings.reads_reloader);
        let mut opt_ins = self
            .snapshot
            .workloads()
            .map(|it| it.opt_in(namespace, reads_reloader));
        !self.rotations.is_empty() || opt_ins.any(|it| it.may_choose_a_source())
    }

    pub fn view(&self, now: Timestamp) -> NamespaceView<'_> {
        NamespaceView {
            namespace: &self.namespace,
            index: self.snapshot.index(),
            pods: NamespacePods::of(self.snapshot.pods()),
            records: &self.records,
            settings: self.settings,
            now,
        }
    }

    /// The same with the pods of a list, since a watch may have fallen silent a moment ago.
    pub async fn with_listed_pods(
        &self,
        cluster: &Cluster,
        markers: &Markers,
    ) -> Result<Self, Error> {
        let mut listed = self.clone();
        listed.snapshot.retain_pods(|_| false);
        let add = |json: &str| {
            let pod = Object::parse(json)?;
            // Nearly all are as the watch has them, and need no second copy in memory.
            let is_the_same = |it: &&Arc<Summary>| matches!(&***it, Summary::Pod(it) if it.version == pod.version_number());
            let summary = match self.snapshot.get(pod.uid()).filter(is_the_same) {
                Some(watched) => watched.clone(),
                None => {
                    summarize(POD, &pod, markers).map_err(|it| Error::Impossible(it.to_string()))?
                }
            };
            listed.snapshot.add(Ok(summary));
            Ok(())
        };
        let query = Query::all(POD, Some(&self.namespace.reference.name));
        cluster.for_each_json(&query, PAGE_SIZE, add).await?;
        listed.add_named_reads();
        Ok(listed)
    }
}
