//! Judges one pod by the evidence.

use jiff::{SignedDuration, Timestamp};

use super::cause::{Cause, Reason, Verdict};
use super::evidence::{Evidence, KnownSource};
use super::held_value::other_values;
use super::recorded::{self, RecordedRead};
use crate::workload::Pod;
use crate::workload::sources::{KeyHistory, KeyValue, SourceRead, TimeBasis, Via};

impl Evidence {
    /// Empty for a pod that is fresh.
    pub fn causes<'a>(&self, pod: &'a Pod) -> Vec<Cause<'a>> {
        let mut causes = self.copies_in(pod);
        if let Some(since) = self.since
            && self.sources.is_empty()
            && pod.started.is_some_and(|started| started < since)
        {
            causes.push(Cause::new(None, Reason::Given, since));
        }
        for read in self.reads(pod) {
            causes.extend(self.cause(pod, read));
        }
        causes
    }

    pub fn verdict(&self, pod: &Pod) -> Verdict {
        let causes = self.causes(pod);
        let worst = causes.iter().map(|cause| cause.verdict).max();
        worst.unwrap_or(Verdict::Fresh)
    }

    /// Whether the pod seems stale and is from the second of a write, so that its revision may yet clear it.
    pub fn has_an_open_tie(&self, pod: &Pod) -> bool {
        !pod.is_finished && self.has_a_tie(pod) && self.verdict(pod) != Verdict::Fresh
    }

    /// The latest change of those sources that the pod reads.
    pub fn latest_for(&self, pod: &Pod) -> Option<Timestamp> {
        let time_of = |read: &SourceRead| self.changed_at(pod.namespace(), read);
        self.reads(pod).filter_map(time_of).max()
    }

    /// The latest change of the keys that the container holds.
    pub fn changed_at(&self, namespace: &str, read: &SourceRead) -> Option<Timestamp> {
        if self.since.is_some() {
            return self.since;
        }
        if let Some(record) = self.current_record(namespace, &read.source) {
            return recorded::changed_at(record, read.keys_held());
        }
        let known = self.source(namespace, &read.source)?;
        known.estimate.changed_at(read.keys_held())
    }

    /// Where the pod has the value of `--old-value`, whichever sources were asked about.
    fn copies_in<'a>(&self, pod: &'a Pod) -> Vec<Cause<'a>> {
        let mut causes = Vec::new();
        let Some(copies) = &self.copies else {
            return causes;
        };
        if copies.in_pods.contains(&pod.id) {
            causes.push(Cause::new(None, Reason::HasOldValue, self.now));
        }
        let in_namespace = copies.in_sources.get(pod.namespace());
        for read in &pod.reads {
            let Some(copy) = in_namespace.and_then(|it| it.get(&read.source)) else {
                continue;
            };
            let keys = Vec::from_iter(copy.keys.iter().filter(|it| read.holds_key(it)).cloned());
            if !keys.is_empty() {
                let cause = Cause::new(Some(read), Reason::HasOldValue, self.now);
                causes.push(Cause { keys, ..cause });
            }
        }
        causes
    }

    fn cause<'a>(&self, pod: &Pod, read: &'a SourceRead) -> Option<Cause<'a>> {
        let known = self.source(pod.namespace(), &read.source);
        if known.is_some_and(|it| it.is_unrotated) {
            return Some(Cause::new(Some(read), Reason::NotRotated, self.since?));
        }
        read.span?;
        let by_value = match self.since {
            Some(since) => self.cause_by_given_time(pod, read, known, since),
            None => self.cause_by_own_history(pod, read, known),
        };
        if let Some(known) = known
            && known.old_copies.nodes.contains(&pod.node)
        {
            let created = known.metadata().created?;
            return Some(Cause {
                has_old_copy: true,
                ..by_value.unwrap_or_else(|| Cause::new(Some(read), Reason::OldCopy, created))
            });
        }
        let cause = by_value?;
        match self.verdict_after_a_refresh(pod, read) {
            Verdict::Fresh => None,
            verdict => Some(Cause { verdict, ..cause }),
        }
    }

    /// For a container that may have read another value. The kubelet refreshes the files of a whole volume.
    fn verdict_after_a_refresh(&self, pod: &Pod, read: &SourceRead) -> Verdict {
        if read.via != Via::Volume {
            return Verdict::Stale;
        }
        let reloads = self.reloads.get(&pod.id);
        if reloads.is_some_and(|it| it.sources.contains(&read.source)) {
            return Verdict::Fresh;
        }
        if self.is_sweep() && !reloads.is_some_and(|it| it.says_none) {
            return Verdict::MaybeStale;
        }
        Verdict::Stale
    }

    /// The user's time settles what is only suspected. A later write of the data still counts.
    fn cause_by_given_time<'a>(
        &self,
        pod: &Pod,
        read: &'a SourceRead,
        known: Option<&KnownSource>,
        since: Timestamp,
    ) -> Option<Cause<'a>> {
        let just_before = since - SignedDuration::from_nanos(1);
        let history = KeyHistory::since(just_before, TimeBasis::Estimated, KeyValue::Unknown);
        if !other_values(&history, read, self.now, |_| false).is_empty() {
            return Some(Cause::new(Some(read), Reason::Given, since));
        }
        let cause = self.cause_by_own_history(pod, read, known)?;
        let estimated = self.estimated_cause(pod, read, known);
        let is_certain =
            cause.reason.is_certain() || estimated.is_some_and(|it| it.reason.is_certain());
        is_certain.then_some(cause)
    }

    /// By the source's record or, failing that, by its metadata.
    fn cause_by_own_history<'a>(
        &self,
        pod: &Pod,
        read: &'a SourceRead,
        known: Option<&KnownSource>,
    ) -> Option<Cause<'a>> {
        let recorded = self
            .record(pod.namespace(), &read.source)
            .map(|record| RecordedRead {
                record,
                estimate: known.map(|it| &it.estimate),
                pod,
                read,
                is_answered: self.is_answered(pod, read),
                now: self.now,
            });
        let metadata = known.map(KnownSource::metadata);
        if recorded
            .as_ref()
            .is_some_and(|it| it.record.is_current(metadata))
        {
            return recorded?.cause();
        }
        self.estimated_cause(pod, read, known)
            .or_else(|| recorded?.lasting_cause())
            .or_else(|| deleted_key(read, known?))
    }

    fn estimated_cause<'a>(
        &self,
        pod: &Pod,
        read: &'a SourceRead,
        known: Option<&KnownSource>,
    ) -> Option<Cause<'a>> {
        known?
            .estimate
            .cause(read, self.is_answered(pod, read), pod, self.now)
    }

    fn is_answered(&self, pod: &Pod, read: &SourceRead) -> bool {
        let sources = self.answered.get(&pod.id);
        sources.is_some_and(|it| it.contains(&read.source))
    }
}

/// The container could not have started without the key, so it holds a value that is gone.
fn deleted_key<'a>(read: &'a SourceRead, known: &KnownSource) -> Option<Cause<'a>> {
    let (content, started) = (known.content.as_ref()?, read.started()?);
    let mut keys = read.required_keys().to_vec();
    keys.retain(|key| !content.keys.contains(key) && read.holds_key(key));
    if keys.is_empty() {
        return None;
    }
    let cause = Cause::new(Some(read), Reason::KeyDeleted, started);
    Some(Cause { keys, ..cause })
}
