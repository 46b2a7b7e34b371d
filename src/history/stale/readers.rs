//! The pods of one namespace, by the sources that they name and in the order of their versions.

use foldhash::HashMap;
use jiff::Timestamp;

use crate::workload::Pod;
use crate::workload::sources::{Source, SourceRead};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub pod: &'a Pod,
    pub read: &'a SourceRead,
}

#[derive(Default)]
pub struct NamespacePods<'a> {
    /// Those that have ended too.
    readers: HashMap<&'a Source, Vec<Reader<'a>>>,
    /// Each pod's version, with the latest update among the pods up to that version.
    updates: Vec<(u64, Timestamp)>,
}

impl<'a> NamespacePods<'a> {
    pub fn of(pods: impl IntoIterator<Item = &'a Pod>) -> Self {
        let mut all = Self::default();
        for pod in pods {
            all.updates.extend(pod.version.zip(pod.updated));
            for read in &pod.reads {
                let readers = all.readers.entry(&read.source).or_default();
                readers.push(Reader { pod, read });
            }
        }
        all.updates.sort_unstable();
        let mut latest = Timestamp::MIN;
        for (_, updated) in &mut all.updates {
            latest = latest.max(*updated);
            *updated = latest;
        }
        all
    }

    pub fn named_sources(&self) -> impl Iterator<Item = &'a Source> {
        self.readers.keys().copied()
    }

    pub fn names(&self, source: &Source) -> bool {
        self.readers.contains_key(source)
    }

    /// Those that have not ended.
    pub fn readers_of(&self, source: &Source) -> Vec<Reader<'a>> {
        let all = self.readers.get(source).into_iter().flatten();
        all.filter(|it| !it.pod.is_finished).copied().collect()
    }

    /// The latest time that is known to precede the write with this version.
    pub(super) fn last_update_before(&self, version: u64) -> Option<Timestamp> {
        let earlier = self.updates.partition_point(|(other, _)| *other < version);
        Some(self.updates[..earlier].last()?.1)
    }
}
