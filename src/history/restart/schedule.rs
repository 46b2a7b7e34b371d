//! Which workloads may begin now. A bad value must harm one workload at most.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use super::plan::{RestartAction, Step};
use crate::history::rollout_status::Ending;
use crate::history::tracker::TrackerStage;
use crate::workload::sources::Source;

#[derive(Clone, Copy)]
pub struct Schedule {
    /// How many workloads roll out at once.
    pub parallel: NonZeroUsize,
    /// No workload waits for another's result. A trial would have nothing to decide, and could use up all the time.
    pub keeps_going: bool,
}

/// How far a step has come.
#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub step: &'a Step,
    pub stage: TrackerStage,
    pub has_setback: bool,
}

pub enum Turn<'a> {
    /// With the steps' indexes.
    Begin(Vec<usize>),
    /// No further workload may begin, because of how this one has ended.
    Stop(&'a Step, Ending),
}

/// A source with its namespace. Namesakes in two namespaces may hold different values.
type Value<'a> = (&'a str, &'a Source);

impl Schedule {
    /// `all` are in the plan's order.
    pub fn turn<'a>(self, all: &[Standing<'a>]) -> Turn<'a> {
        let places_taken = all.iter().filter(|it| it.holds_a_place()).count();
        let room = self.parallel.get().saturating_sub(places_taken);
        let queued = (0..all.len()).filter(|index| all[*index].stage == TrackerStage::Queued);
        if self.keeps_going {
            return Turn::Begin(queued.take(room).collect());
        }
        for standing in all {
            if let TrackerStage::Ended(ending) = standing.stage
                && ending.stops_the_rest()
            {
                return Turn::Stop(standing.step, ending);
            }
        }
        if all.iter().any(Standing::casts_doubt) {
            return Turn::Begin(Vec::new());
        }

        let tried = all.iter().filter(|it| it.has_tried_its_values());
        let tried: BTreeSet<_> = tried.flat_map(|it| values_of(it.step)).collect();
        let is_a_trial = |it: &Standing| values_of(it.step).any(|value| !tried.contains(&value));
        let mut has_a_trial_begun = all.iter().any(|it| it.is_under_way() && is_a_trial(it));
        let mut next = Vec::new();
        for index in queued {
            if !is_a_trial(&all[index]) {
                next.push(index);
            } else if !has_a_trial_begun {
                has_a_trial_begun = true;
                next.push(index);
            }
        }
        next.truncate(room);
        Turn::Begin(next)
    }

    /// The places of the steps that will be the first to try a value out, if all goes well.
    pub fn trials(self, steps: &[Step]) -> BTreeSet<usize> {
        let (mut trials, mut tried) = (BTreeSet::new(), BTreeSet::new());
        for step in steps {
            let tried_before = tried.len();
            tried.extend(values_of(step));
            if tried.len() > tried_before && !self.keeps_going {
                trials.insert(step.place);
            }
        }
        trials
    }
}

fn values_of(step: &Step) -> impl Iterator<Item = Value<'_>> {
    let sources = step.sources.iter();
    sources.map(|source| (step.workload.namespace.as_str(), source))
}

impl Standing<'_> {
    fn is_under_way(&self) -> bool {
        matches!(
            self.stage,
            TrackerStage::Evicting | TrackerStage::Rolling | TrackerStage::Settling
        )
    }

    fn holds_a_place(&self) -> bool {
        let is_only_checked = matches!(
            self.step.action,
            RestartAction::Check | RestartAction::Refuse { .. }
        );
        matches!(self.stage, TrackerStage::Evicting | TrackerStage::Rolling) && !is_only_checked
    }

    /// Whether it has pods with the new value whose fate is open: they had it before this run, or they are failing.
    fn casts_doubt(&self) -> bool {
        let had_a_head_start = !self.step.action.writes() && !self.step.sources.is_empty();
        self.stage == TrackerStage::Checking
            || (self.is_under_way() && (had_a_head_start || self.has_setback))
    }

    fn has_tried_its_values(&self) -> bool {
        let has_passed_its_check = self.step.has_new_value && self.step.action.writes();
        self.stage == TrackerStage::Passed || has_passed_its_check
    }
}
