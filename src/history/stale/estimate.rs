//! When the keys of a source last changed, as far as its metadata tells. The estimate errs towards stale.
//!
//! Some writes move no time in `managedFields`, but every write moves the `resourceVersion`. Where pods and sources share
//! that counter, a source with a higher version than a pod was written after that pod's last update.

use jiff::Timestamp;

use super::cause::{Cause, Reason};
use super::held_value::other_values;
use super::readers::{NamespacePods, Reader};
use crate::workload::Pod;
use crate::workload::sources::{
    KeyHistory, KeyValue, Period, ReadKind, Source, SourceMetadata, SourceRead, TimeBasis, Writer,
};

#[derive(Debug)]
pub struct Estimate {
    pub metadata: SourceMetadata,
    /// The latest time that is known to precede the source's last write.
    written_after: Option<Timestamp>,
    /// No time in the metadata is late enough to be that of the last write.
    has_untimed_write: bool,
    /// A reader shows that a source of this name was there before this one.
    was_created_again: bool,
}

impl Estimate {
    pub fn new(metadata: SourceMetadata) -> Self {
        Self {
            metadata,
            written_after: None,
            has_untimed_write: false,
            was_created_again: false,
        }
    }

    /// Takes in what the pods of the source's namespace show. `shares_versions` says that they share its counter.
    pub fn note_pods(&mut self, source: &Source, pods: &NamespacePods, shares_versions: bool) {
        let readers = pods.readers_of(source);
        self.was_created_again = readers.iter().any(|it| self.has_read_an_earlier_one(it));
        if !shares_versions {
            return;
        }
        for Reader { pod, read } in readers {
            if let Some(started) = read.started() {
                self.note_reader(pod, started);
            }
        }
        // A reader that has been updated since shows nothing itself, and its neighbours still may.
        if let Some(version) = self.metadata.version
            && let Some(updated) = pods.last_update_before(version)
        {
            self.has_untimed_write |= self.metadata.newest_time() < Some(updated);
            self.written_after = self.written_after.max(Some(updated));
        }
    }

    /// No container starts without a source that it requires.
    fn has_read_an_earlier_one(&self, Reader { pod, read }: &Reader) -> bool {
        let mut starts = Vec::from_iter(read.started());
        if read
            .span
            .is_some_and(|it| it.kind == ReadKind::FileInLaterRun)
        {
            starts.extend(pod.ended_containers.iter().filter_map(|it| it.last_start()));
        }
        !read.is_optional
            && starts
                .iter()
                .any(|start| Some(*start) < self.metadata.created)
    }

    /// A running reader tells more: a write after its last update is not the creation of the source that it has read.
    fn note_reader(&mut self, pod: &Pod, started: Timestamp) {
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

    pub fn has_owners(&self, keys: &[String]) -> bool {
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
    pub fn may_hide_a_deletion(&self, read: &SourceRead, now: Timestamp) -> bool {
        self.has_untimed_write
            && read.keys_held().is_empty()
            && read
                .span
                .is_some_and(|it| Some(it.begins(now)) <= self.written_after)
            && self.is_explained_by_an_idle_apply(&[])
    }

    /// The latest time known of a change of these keys, or of any key.
    pub fn changed_at(&self, keys: &[String]) -> Option<Timestamp> {
        self.last_write(keys).max(self.untimed_write(keys))
    }

    /// `Created` if the keys that were last written at this time had no value before.
    pub fn basis_of(&self, written: Timestamp) -> TimeBasis {
        // An update in the second of the creation shows only if it has an entry of its own.
        let data_writers = self.metadata.writers.iter().filter(|it| it.owns_data);
        let tied_writers = data_writers.filter(|it| it.time == Some(written)).count();
        if Some(written) == self.metadata.created && !self.was_created_again && tied_writers <= 1 {
            return TimeBasis::Created;
        }
        TimeBasis::Estimated
    }

    /// `is_answered` says that the pod's revision answers the write from the second of its creation.
    pub fn cause<'a>(
        &self,
        read: &'a SourceRead,
        is_answered: bool,
        pod: &Pod,
        now: Timestamp,
    ) -> Option<Cause<'a>> {
        let written = self.last_write(read.keys_held())?;
        let history = KeyHistory::since(written, self.basis_of(written), KeyValue::Unknown);
        let is_ruled_out = |_: &Period| is_answered && pod.created == Some(written);
        if !other_values(&history, read, now, is_ruled_out).is_empty() {
            return Some(self.timed_cause(read, read.span?.begins(now), written));
        }
        let after = self.untimed_write(read.keys_held())?;
        let history = KeyHistory::since(after, TimeBasis::Estimated, KeyValue::Unknown);
        let is_suspect = !other_values(&history, read, now, |_| false).is_empty();
        is_suspect.then(|| Cause::new(Some(read), Reason::Untimed, after))
    }

    fn timed_cause<'a>(
        &self,
        read: &'a SourceRead,
        began: Timestamp,
        written: Timestamp,
    ) -> Cause<'a> {
        let mut writers = self.writers_of(read.keys_held());
        writers.retain(|writer| writer.time >= Some(began));
        let is_the_same_object = self.metadata.created <= Some(began);
        let has_untimed_write = self.untimed_write(read.keys_held()).is_some();
        let reason = if is_the_same_object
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
