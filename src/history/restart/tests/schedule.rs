//! Which workloads may begin.

use jiff::SignedDuration;

use super::setting::{Request, db, named, picked, plan, stale};
use crate::history::Ending;
use crate::history::restart::Method::Marker;
use crate::history::restart::StepState::{
    self, Checking, Ended, Evicting, Passed, Queued, Rolling, Settling, Writing,
};
use crate::history::restart::schedule::{failure_in, may_begin};
use crate::history::restart::trial::Key;
use crate::history::restart::{Clock, RunState, Task};
use crate::history::tests::scene::{DEPLOYMENT, now};

/// Four readers of the key `password`. Those that have passed are proven.
fn run_of(request: &Request, parallel: usize, states: [StepState; 4]) -> RunState {
    let mut run = RunState::following(&[], request.options, Clock::starting(now()));
    run.options.parallel = parallel.try_into().unwrap();
    for state in states {
        let mut workload = plan(&stale(DEPLOYMENT, 2), request).state;
        (workload.state, workload.trial.is_proven) = (state, state == Passed);
        run.workloads.push(workload);
    }
    run
}

fn readers(parallel: usize, states: [StepState; 4]) -> RunState {
    run_of(&picked(Marker), parallel, states)
}

const NONE: [usize; 0] = [];

#[test]
fn by_default_the_next_begins_when_the_last_ones_first_pod_has_settled() {
    assert_eq!(may_begin(&readers(1, [Queued; 4])), [0]);
    for state in [Writing, Evicting, Rolling, Settling] {
        let mut run = readers(1, [Passed, state, Queued, Queued]);
        assert_eq!(may_begin(&run), NONE, "{state:?}");
        run.workloads[1].trial.is_proven = true;
        assert_eq!(may_begin(&run), [2], "{state:?}");
        run.workloads[1].new_pods.has_setback = true;
        assert_eq!(may_begin(&run), NONE, "{state:?}");
    }
}

#[test]
fn with_a_higher_number_a_trial_goes_alone_and_the_rest_settle_without_a_slot() {
    for (states, expected) in [
        ([Queued; 4], &[0][..]),
        ([Rolling, Queued, Queued, Queued], &[]),
        ([Settling, Queued, Queued, Queued], &[]),
        ([Passed, Queued, Queued, Queued], &[1, 2]),
        ([Passed, Rolling, Rolling, Queued], &[]),
        ([Passed, Settling, Rolling, Queued], &[3]),
        ([Passed, Checking, Queued, Queued], &[]),
    ] {
        assert_eq!(may_begin(&readers(2, states)), expected, "{states:?}");
    }
    assert_eq!(may_begin(&run_of(&named(Marker), 2, [Queued; 4])), [0, 1]);
}

#[test]
fn a_trial_speaks_only_for_its_own_keys_in_its_own_namespace() {
    for (keys, namespace, expected) in [
        (&["password".to_owned()][..], "shop", &[1, 2, 3][..]),
        (&[], "shop", &[1, 2, 3]),
        (&["user".to_owned()], "shop", &[1]),
        (&[], "bank", &[1]),
    ] {
        let mut run = readers(4, [Passed, Queued, Queued, Queued]);
        run.workloads[0].trial.held = Key::all_of(&db(), keys).into_iter().collect();
        run.workloads[0].workload.namespace = namespace.to_owned();
        assert_eq!(may_begin(&run), expected, "{keys:?} {namespace}");
    }
}

#[test]
fn a_further_write_ends_what_was_proved() {
    for (parallel, first, expected) in [(4, Passed, &[1][..]), (1, Rolling, &[]), (1, Passed, &[1])]
    {
        let mut run = readers(parallel, [first, Queued, Queued, Queued]);
        run.workloads[0].trial.is_proven = true;
        for workload in &mut run.workloads {
            workload
                .trial
                .note_a_write(&db(), now() + SignedDuration::from_secs(5));
        }
        assert_eq!(may_begin(&run), expected, "{parallel} {first:?}");
    }
}

#[test]
fn a_rollout_that_was_under_way_has_to_prove_itself_first() {
    let mut run = readers(4, [Passed, Rolling, Queued, Queued]);
    run.workloads[1].task = Task::Follow;
    assert_eq!(may_begin(&run), NONE);
    run.workloads[1].new_pods.are_stuck = true;
    assert_eq!(may_begin(&run), [2, 3]);
}

#[test]
fn a_failure_stops_the_rest_unless_it_says_nothing_of_the_value() {
    for (ending, value_is_not_to_blame, stops) in [
        (Ending::Unhealthy, false, true),
        (Ending::Aborted, true, true),
        (Ending::Timeout, false, true),
        (Ending::ProgressDeadline, false, true),
        (Ending::Timeout, true, false),
        (Ending::ProgressDeadline, true, false),
        (Ending::Refused, false, false),
        (Ending::Deleted, false, false),
        (Ending::RestartReverted, false, false),
        (Ending::OnDelete, false, false),
    ] {
        let mut run = readers(2, [Ended, Queued, Queued, Queued]);
        run.workloads[0].status.ending = Some(ending);
        run.workloads[0].new_pods.value_is_not_to_blame = value_is_not_to_blame;
        assert_eq!(failure_in(&run).is_some(), stops, "{ending:?}");
        assert_eq!(may_begin(&run).len(), usize::from(!stops), "{ending:?}");
        run.options.keeps_going = true;
        assert_eq!(may_begin(&run), [1, 2]);
    }
}

#[test]
fn a_refused_workload_whose_new_pod_is_not_ready_stops_the_rest() {
    let mut run = readers(1, [Ended, Queued, Queued, Queued]);
    run.workloads[0].status.ending = Some(Ending::Refused);
    run.workloads[0].new_pods.are_unproven = true;
    assert_eq!(may_begin(&run), NONE);
}
