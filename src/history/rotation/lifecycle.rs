//! Which Rotations a namespace should have: one for each source's latest change, if that calls for it, and a few from
//! before.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::change::Change;
use super::namespace_view::NamespaceView;
use super::readers::Readers;
use super::resource::{Phase, Rotation};
use crate::workload::opt_in::RestarterMode;
use crate::workload::sources::{Source, SourceRecord};

const KEPT_FOR_A_SOURCE: usize = 5;
/// For a source that has no record any more.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
/// For this long a watch may still show the pods that a finished Rotation has replaced.
const LONGEST_LAG: SignedDuration = SignedDuration::from_mins(1);

/// To be done in this order, so that a successor exists before a halt is lifted.
#[derive(Default)]
pub struct Upkeep<'r> {
    pub create: Vec<Value>,
    /// Closed ones, whose change has made a workload stale once more.
    pub reopen: Vec<&'r Rotation>,
    /// Each with the reason.
    pub supersede: Vec<(&'r Rotation, String)>,
    pub delete: Vec<&'r Rotation>,
    /// Open ones that stay so.
    pub keep: Vec<&'r Rotation>,
    /// When more is due, even if nothing changes.
    pub next: Option<Timestamp>,
}

impl<'r> Upkeep<'r> {
    pub fn of(rotations: &[&'r Rotation], view: &NamespaceView) -> Self {
        let mut by_source: BTreeMap<&Source, Vec<&Rotation>> = BTreeMap::new();
        by_source.extend(view.records.keys().map(|source| (source, Vec::new())));
        for rotation in rotations {
            let of_its_source = by_source.entry(&rotation.spec.source).or_default();
            of_its_source.push(rotation);
        }
        let mut upkeep = Self::default();
        for (source, mut rotations) in by_source {
            rotations.sort_by_key(|it| Reverse((it.spec.changed, &it.metadata.name)));
            match view.record(source) {
                Some(record) => upkeep.add_recorded(record, rotations, view),
                // The monitor has yet to write its record.
                None if view.pods.names(source) => {
                    let open = rotations.iter().filter(|it| !it.status.phase.is_closed());
                    upkeep.keep.extend(open);
                }
                None => upkeep.add_abandoned(source, rotations, view.now),
            }
        }
        upkeep
    }

    /// `earlier` are the source's Rotations, the newest first.
    fn add_recorded(
        &mut self,
        record: &SourceRecord,
        mut earlier: Vec<&'r Rotation>,
        view: &NamespaceView,
    ) {
        if earlier.is_empty() && !may_have_stale_pods(record, view) {
            return;
        }
        let change = Change::latest_in(record);
        let is_current = |it: &mut &Rotation| it.metadata.name == change.name;
        let current = earlier.extract_if(.., is_current).next();

        // A value that is taken back leaves no pod stale, but the workload that it has harmed is still to be mended.
        let is_unfinished =
            |it: &&Rotation| matches!(it.status.phase, Phase::Running | Phase::Halted);
        let is_called_for = || {
            view.mode() != RestarterMode::Disabled
                && (earlier.iter().any(is_unfinished)
                    || (may_have_stale_pods(record, view)
                        && Readers::of(record, view).call_for_a_rotation()))
        };
        let mut has_a_current_one = true;
        match current {
            Some(open) if !open.status.phase.is_closed() => self.keep.push(open),
            _ if !is_called_for() => has_a_current_one = current.is_some(),
            None => self
                .create
                .push(Rotation::object_for(&record.source, &change)),
            Some(closed) => match closed.status.done_since().map(|it| it + LONGEST_LAG) {
                Some(time) if time > view.now => self.come_back_at(time),
                _ => self.reopen.push(closed),
            },
        }

        let why = match record.deleted {
            Some(_) => format!("{} has been deleted.", record.source),
            None => format!(
                "{} has changed again, at {:.0}.",
                record.source, change.time
            ),
        };
        let kept = KEPT_FOR_A_SOURCE - usize::from(has_a_current_one);
        for (position, rotation) in earlier.into_iter().enumerate() {
            if !rotation.status.phase.is_closed() {
                self.supersede.push((rotation, why.clone()));
            } else if position >= kept {
                self.delete.push(rotation);
            }
        }
    }

    fn add_abandoned(&mut self, source: &Source, rotations: Vec<&'r Rotation>, now: Timestamp) {
        for rotation in rotations {
            let end = rotation.quiet_from(KEPT_FOR);
            if !rotation.status.phase.is_closed() {
                let why = format!("{source} is gone, and no pod reads it.");
                self.supersede.push((rotation, why));
            } else if end <= now {
                self.delete.push(rotation);
            } else {
                self.come_back_at(end);
            }
        }
    }

    fn come_back_at(&mut self, time: Timestamp) {
        self.next = self.next.into_iter().chain([time]).min();
    }
}

/// Most sources have not changed since their readers began to start, which is far quicker to tell than a verdict.
fn may_have_stale_pods(record: &SourceRecord, view: &NamespaceView) -> bool {
    let last_write = record.deleted.unwrap_or_default().max(record.last_seen);
    let readers = view.pods.readers_of(&record.source);
    let mut spans = readers.iter().filter_map(|it| it.read.span);
    record.has_seen_a_write() && spans.any(|span| span.begins(view.now) <= last_write)
}
