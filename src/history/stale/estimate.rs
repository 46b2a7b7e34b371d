//! When the keys of a source last changed, as far as its metadata tells. The estimate errs towards stale.
//!
//! Some writes move no time in `managedFields`, but every write moves the `resourceVersion`. Where pods and sources share
//! that counter, a source with a higher version than a pod was written after that pod's last update.

use jiff::Timestamp;

use super::cause::{Cause, Reason};
use crate::workload::Pod;
use crate::workload::sources::{SourceMetadata, SourceRead, Writer};

#[derive(Debug)]
pub struct Estimate {
    pub metadata: SourceMetadata,
    /// The latest time that is known to precede the source's last write.
    written_after: Option<Timestamp>,
    /// No time in the metadata is late enough to be that of the last write.
    has_untimed_write: bool,
}

impl Estimate {
    pub fn new(metadata: SourceMetadata) -> Self {
        Self {
            metadata,
            written_after: None,
            has_untimed_write: false,
        }
    }

    /// Takes note that some pod with a lower version than the source's was updated at this time.
    pub fn note_earlier_update(&mut self, updated: Timestamp) {
        let times = self.metadata.writers.iter().map(|writer| writer.time);
        let newest = times.chain([self.metadata.created]).flatten().max();
        self.has_untimed_write |= newest < Some(updated);
        self.written_after = self.written_after.max(Some(updated));
    }

    /// A running reader tells more: a write after its last update is not the creation of the source that it has read.
    pub fn note_reader(&mut self, pod: &Pod, started: Timestamp) {
        let SourceMetadata {
            created,
            version,
            writers,
            ..
        } = &self.metadata;
        if pod.version.is_none() || pod.version >= *version {
            return;
        }
        let updated = pod.updated.unwrap_or(started);
        let explains_it = |writer: &Writer| {
            writer.time >= Some(updated) && (writer.time > *created || !writer.owns_data)
        };
        self.has_untimed_write |= *created <= Some(updated) && !writers.iter().any(explains_it);
        self.written_after = self.written_after.max(Some(updated.max(started)));
    }

    fn owners_of<'s>(&'s self, key: &'s str) -> impl Iterator<Item = &'s Writer> {
        let writers = self.metadata.writers.iter();
        writers.filter(move |writer| writer.owns_key(key))
    }

    fn has_owners(&self, keys: &[String]) -> bool {
        keys.iter().all(|key| self.owners_of(key).next().is_some())
    }

    /// The writers that may have changed these keys or, with none given, any key.
    fn writers_of(&self, keys: &[String]) -> Vec<&Writer> {
        let all = self.metadata.writers.iter();
        let is_an_owner = |writer: &&Writer| match keys {
            [] => writer.owns_data,
            keys => keys.iter().any(|key| writer.owns_key(key)),
        };
        let owners = Vec::from_iter(all.clone().filter(is_an_owner));
        // Any writer may have deleted what nobody owns.
        if owners.is_empty() || !self.has_owners(keys) {
            return all.collect();
        }
        owners
    }

    /// When these keys, or any key, were last written. None if the metadata cannot tell.
    pub fn last_write(&self, keys: &[String]) -> Option<Timestamp> {
        let writers = self.writers_of(keys);
        let newest = writers.iter().filter_map(|writer| writer.time).max()?;
        let untimed = writers.iter().filter(|writer| writer.time.is_none());
        let mut their_keys = untimed.flat_map(|writer| writer.keys());
        let is_timed_by_another = |key: &String| self.owners_of(key).any(|it| it.time.is_some());
        let is_of_no_interest = |key: &String| !keys.is_empty() && !keys.contains(key);
        if !their_keys.all(|key| is_of_no_interest(key) || is_timed_by_another(key)) {
            return None;
        }
        // An object that was restored from a backup keeps entries that are older than itself.
        Some(newest.max(self.metadata.created?))
    }

    /// The time after which a write that left none may have changed these keys, or any key.
    pub fn untimed_write(&self, keys: &[String]) -> Option<Timestamp> {
        if !self.has_untimed_write || self.is_explained_by_an_idle_apply(keys) {
            return None;
        }
        self.written_after
    }

    /// An apply that changes nothing moves the version, and leaves an entry with no time.
    fn is_explained_by_an_idle_apply(&self, keys: &[String]) -> bool {
        let mut writers = self.metadata.writers.iter();
        writers.any(|writer| writer.time.is_none()) && self.has_owners(keys)
    }

    /// Whether a key that this read holds may have been deleted behind such an apply, which would not show.
    pub fn may_hide_a_deletion(&self, read: &SourceRead) -> bool {
        self.has_untimed_write
            && read.keys_held().is_empty()
            && read
                .started
                .is_some_and(|it| Some(it) <= self.written_after)
            && self.is_explained_by_an_idle_apply(&[])
    }

    /// The latest time known of a change of these keys, or of any key.
    pub fn changed_at(&self, keys: &[String]) -> Option<Timestamp> {
        self.last_write(keys).max(self.untimed_write(keys))
    }

    pub fn cause<'a>(&self, pod: &Pod, read: &'a SourceRead) -> Option<Cause<'a>> {
        let (started, created) = (read.started?, self.metadata.created?);
        let written = self.last_write(read.keys_held())?;
        // A container waits for the creation of a source that it requires, and not for an update.
        let may_have_started_first =
            written > created || (read.is_optional && pod.is_older_than(created));
        if started < written || (started == written && may_have_started_first) {
            return Some(self.timed_cause(read, started, written));
        }
        let after = self.untimed_write(read.keys_held())?;
        (started <= after).then(|| Cause::new(Some(read), Reason::Untimed, after))
    }

    fn timed_cause<'a>(
        &self,
        read: &'a SourceRead,
        started: Timestamp,
        written: Timestamp,
    ) -> Cause<'a> {
        let mut writers = self.writers_of(read.keys_held());
        writers.retain(|writer| writer.time >= Some(started));
        let is_the_same_object = self.metadata.created <= Some(started);
        let has_untimed_write = self.untimed_write(read.keys_held()).is_some();
        let reason = if started == written {
            Reason::SameSecond
        } else if is_the_same_object
            && !has_untimed_write
            && writers.iter().all(|it| it.owns_labels_or_annotations)
        {
            Reason::WrittenWithLabels
        } else {
            Reason::Written
        };
        let mut cause = Cause::new(Some(read), reason, written);
        if is_the_same_object && !has_untimed_write {
            let has_changed = |key: &String| writers.iter().any(|writer| writer.owns_key(key));
            if cause.keys.is_empty() {
                cause.keys = writers.iter().flat_map(|it| it.keys()).cloned().collect();
            } else {
                cause
                    .keys
                    .retain(|key| has_changed(key) || self.owners_of(key).next().is_none());
            }
        }
        cause
    }
}
