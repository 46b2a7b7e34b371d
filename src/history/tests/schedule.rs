//! Which workloads may begin.

use super::rotation::{AFTER, BEFORE, named, picked, readers, stale, step};
use super::scene::DEPLOYMENT;
use crate::history::Ending;
use crate::history::TrackerStage::{
    self, Checking, Ended, Evicting, Passed, Queued, Rolling, Settling,
};
use crate::history::restart::Method::Marker;
use crate::history::restart::{Schedule, Standing, Step, Turn};

const TWO_AT_ONCE: Schedule = Schedule {
    parallel: std::num::NonZeroUsize::new(2).unwrap(),
    keeps_going: false,
};

fn stale_readers() -> [Step; 4] {
    [(); 4].map(|()| step(&stale(DEPLOYMENT, 2), &picked(Marker)))
}

fn standings(steps: &[Step; 4], stages: [TrackerStage; 4]) -> Vec<Standing<'_>> {
    let standing = |(step, stage)| Standing {
        step,
        stage,
        has_setback: false,
    };
    steps.iter().zip(stages).map(standing).collect()
}

/// None when no workload may ever begin.
fn begun(schedule: Schedule, standings: &[Standing]) -> Option<Vec<usize>> {
    match schedule.turn(standings) {
        Turn::Begin(indexes) => Some(indexes),
        Turn::Stop(..) => None,
    }
}

#[track_caller]
fn assert_begins(steps: &[Step; 4], stages: [TrackerStage; 4], expected: &[usize]) {
    let begun = begun(TWO_AT_ONCE, &standings(steps, stages));
    assert_eq!(begun.as_deref(), Some(expected), "{stages:?}");
}

#[test]
fn the_trial_goes_alone_and_the_rest_settle_without_holding_a_place() {
    let steps = stale_readers();
    assert_eq!(Vec::from_iter(TWO_AT_ONCE.trials(&steps)).len(), 1);
    assert_begins(&steps, [Queued; 4], &[0]);
    for trial in [Evicting, Rolling, Settling] {
        assert_begins(&steps, [trial, Queued, Queued, Queued], &[]);
    }
    assert_begins(&steps, [Passed, Queued, Queued, Queued], &[1, 2]);
    assert_begins(&steps, [Passed, Rolling, Rolling, Queued], &[]);
    assert_begins(&steps, [Passed, Settling, Rolling, Queued], &[3]);
}

#[test]
fn named_workloads_have_no_trial() {
    let steps = [(); 4].map(|()| step(&stale(DEPLOYMENT, 2), &named(Marker)));
    assert_begins(&steps, [Queued; 4], &[0, 1]);
}

#[test]
fn each_namespace_has_a_trial_of_its_own_and_one_runs_at_a_time() {
    let mut steps = stale_readers();
    steps[1].workload.namespace = "bank".to_owned();
    steps[2].workload.namespace = "post".to_owned();
    assert_begins(&steps, [Queued; 4], &[0]);
    assert_begins(&steps, [Passed, Queued, Queued, Queued], &[1, 3]);
    assert_begins(&steps, [Passed, Settling, Queued, Passed], &[]);
}

#[test]
fn a_failure_stops_the_rest_and_what_says_nothing_of_the_value_passes_the_trial_on() {
    let steps = stale_readers();
    let keep_going = Schedule {
        keeps_going: true,
        ..TWO_AT_ONCE
    };
    for ending in [
        Ending::Unhealthy,
        Ending::ProgressDeadline,
        Ending::Timeout,
        Ending::Aborted,
    ] {
        let standings = standings(&steps, [Passed, Ended(ending), Queued, Queued]);
        assert_eq!(begun(TWO_AT_ONCE, &standings), None);
        assert_eq!(begun(keep_going, &standings), Some(vec![2, 3]));
    }
    for ending in [Ending::Refused, Ending::RestartReverted, Ending::OnDelete] {
        assert_begins(&steps, [Ended(ending), Queued, Queued, Queued], &[1]);
    }
}

#[test]
fn readers_that_have_the_new_value_are_the_trial() {
    let mut steps = stale_readers();
    steps[0] = step(&readers(DEPLOYMENT, 2, AFTER), &picked(Marker));
    steps[1] = step(
        &readers(DEPLOYMENT, 2, AFTER).ready_pod(1, BEFORE),
        &picked(Marker),
    );
    assert!(steps[0].has_new_value && steps[1].has_new_value && !steps[2].has_new_value);
    assert_begins(&steps, [Rolling, Queued, Queued, Queued], &[]);
    assert_begins(&steps, [Passed, Checking, Queued, Queued], &[]);
    assert_begins(&steps, [Passed, Queued, Queued, Queued], &[1, 2]);
}

#[test]
fn nothing_begins_while_a_new_pod_is_failing() {
    let steps = stale_readers();
    let mut standings = standings(&steps, [Passed, Settling, Queued, Queued]);
    standings[1].has_setback = true;
    assert_eq!(begun(TWO_AT_ONCE, &standings), Some(Vec::new()));
}
