//! No container that holds another value is ever fresh, and none is stale whose whole span the monitor saw at the
//! present value.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use super::model_cluster::{Data, LAST_WRITE, ModelCluster, Run, Subject, Write, time};
use super::model_monitor::ModelMonitor;
use crate::engine::snapshot::{Snapshot, summarize};
use crate::engine::survey::Survey;
use crate::history::stale::Evidence;
use crate::workload::Object;
use crate::workload::api_kind::POD;
use crate::workload::markers::Markers;
use crate::workload::sources::{SourceKind, SourceMetadata};

const SEEDS: Range<u64> = 0..200;
/// From a write to its arrival, while the watch works.
const WATCH_DELAY: i64 = 20;
/// The monitor needs this long after a container's start to note that the source has not moved.
const TIME_FOR_A_LOOK: i64 = 8000;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    /// The watch of Secrets brings nothing, and then all that it has missed.
    Lag,
    /// It brings nothing, and then a list.
    Expiry,
    Down,
}

/// The cluster as it is after some writes.
#[derive(Default)]
struct State<'c> {
    secret: Option<&'c Value>,
    pods: BTreeMap<&'c str, (&'c Value, Option<&'c Run>)>,
}

impl<'c> State<'c> {
    fn apply(&mut self, write: &'c Write) {
        match (&write.subject, &write.object) {
            (Subject::Secret, secret) => self.secret = secret.as_ref(),
            (Subject::Pod(run), pod) => {
                let pod = pod.as_ref().unwrap();
                let name = pod["metadata"]["name"].as_str().unwrap();
                self.pods.insert(name, (pod, run.as_ref()));
            }
        }
    }

    fn running(&self) -> impl Iterator<Item = (&'c str, &'c Run)> {
        self.pods
            .iter()
            .filter_map(|(name, (_, run))| Some((*name, (*run)?)))
    }
}

/// None while a required source is gone, which is a gap.
fn holds_the_present_value(cluster: &ModelCluster, run: &Run, now: i64) -> Option<bool> {
    let present = cluster.value_at(now);
    if present.is_none() && !run.reader.is_optional {
        return None;
    }
    Some(run.reader.view_of(present).as_ref() == Some(&run.holds))
}

struct Trial {
    cluster: ModelCluster,
    faults: Vec<(Range<i64>, Fault)>,
    shares_versions: bool,
}

#[derive(Default)]
struct Tally {
    had_to_be_stale: usize,
    had_to_be_fresh: usize,
}

impl Trial {
    fn random(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let (mut faults, mut from) = (Vec::new(), 0);
        for _ in 0..random.usize(..3) {
            from += random.i64(1..LAST_WRITE / 8);
            let fault = [Fault::Lag, Fault::Expiry, Fault::Down][random.usize(..3)];
            // A watch that lags for longer counts as silent, and nothing is swept.
            let until = from
                + random.i64(
                    1..if fault == Fault::Down {
                        150_000
                    } else {
                        50_000
                    },
                );
            faults.push((from..until, fault));
            from = until + 1000;
        }
        Self {
            cluster: ModelCluster::random(random, true),
            faults,
            shares_versions: random.u8(..4) > 0,
        }
    }

    fn fault_at(&self, at: i64) -> Option<Fault> {
        let fault = self.faults.iter().find(|(span, _)| span.contains(&at));
        fault.map(|(_, fault)| *fault)
    }

    fn start_monitor(&self, state: &State, at: i64) -> ModelMonitor {
        let mut monitor = ModelMonitor::new(7);
        monitor.shares_versions = self.shares_versions;
        monitor.see_secret(state.secret, at, true);
        for (pod, _) in state.pods.values() {
            monitor.see_pod(pod, at, true);
        }
        monitor
    }

    fn run(&self, seed: u64, tally: &mut Tally) {
        let writes = &self.cluster.writes;
        let mut moments = BTreeSet::from_iter(writes.iter().map(|it| it.at + WATCH_DELAY));
        moments.extend(self.faults.iter().map(|(span, _)| span.end));
        // By then the record has forgotten what it can.
        moments.insert(moments.last().unwrap() + 600_000);

        let (mut state, mut stored) = (State::default(), None);
        let mut monitor = self.start_monitor(&state, writes[0].at - 1);
        let (mut upcoming, mut missed) = (writes.iter().peekable(), Vec::new());
        while let Some(now) = moments.pop_first() {
            let fault = self.fault_at(now);
            let ended = self
                .faults
                .iter()
                .find(|(span, _)| span.end == now)
                .map(|(_, fault)| *fault);
            while let Some(write) = upcoming.next_if(|it| it.at + WATCH_DELAY <= now) {
                state.apply(write);
                match (&write.subject, &write.object) {
                    (Subject::Secret, _) => missed.push(write),
                    (Subject::Pod(_), pod) => monitor.see_pod(pod.as_ref().unwrap(), now, false),
                }
            }
            let listed_at = now - WATCH_DELAY;
            match (fault, ended) {
                (Some(Fault::Down), _) => continue,
                (Some(_), _) => {}
                (None, Some(Fault::Down)) => monitor = self.start_monitor(&state, listed_at),
                (None, Some(Fault::Expiry)) => monitor.see_secret(state.secret, listed_at, true),
                (None, _) => {
                    for write in &missed {
                        match &write.object {
                            Some(secret) => monitor.see_secret(Some(secret), now, false),
                            None => monitor.see_deletion(write.version, now),
                        }
                    }
                }
            }
            if fault.is_none() {
                missed.clear();
            }
            let is_settled = upcoming.peek().is_none_or(|it| it.at > now);
            let found_by_a_look = if is_settled { state.secret } else { None };
            let sweep = monitor.sweep(now, &mut stored, found_by_a_look);
            // A write to the record comes back through its watch.
            moments.extend(
                (!sweep.writes.is_empty() && fault.is_none() && found_by_a_look.is_some())
                    .then_some(now + 500),
            );
            moments.extend(
                sweep
                    .next_look
                    .map(|it| it.duration_since(time(0)).as_millis() as i64),
            );
            assert!(
                now < 10_000_000,
                "seed {seed}: the record never comes to rest"
            );
            if missed.is_empty() && is_settled {
                let stale =
                    BTreeSet::from_iter(sweep.stale.iter().map(|it| it.workload.name.as_str()));
                for (name, run) in state.running() {
                    let context =
                        || format!("seed {seed}, {name} at {}: {}", time(now), json!(stored));
                    if holds_the_present_value(&self.cluster, run, now) == Some(false)
                        && !self.holds_an_unseen_key(run)
                    {
                        assert!(
                            stale.contains(name),
                            "fresh with another value: {}",
                            context()
                        );
                        tally.had_to_be_stale += 1;
                    } else if self.was_seen_at_the_present_value(run, now) {
                        assert!(!stale.contains(name), "a false alarm: {}", context());
                        tally.had_to_be_fresh += 1;
                    }
                }
            }
        }
    }

    /// A key that came and went while the monitor could not see leaves no trace at all.
    fn holds_an_unseen_key(&self, run: &Run) -> bool {
        let has = |at: i64, key| {
            self.cluster
                .value_at(at)
                .is_some_and(|it| it.contains_key(key))
        };
        self.faults.iter().any(|(span, fault)| {
            let came_and_went =
                |key| !has(span.start - WATCH_DELAY, key) && !has(span.end - WATCH_DELAY, key);
            *fault != Fault::Lag
                && run.span_begins < span.end
                && run.holds.keys().any(came_and_went)
        })
    }

    fn was_seen_at_the_present_value(&self, run: &Run, now: i64) -> bool {
        let present = run.reader.view_of(self.cluster.value_at(now));
        let watched = run.span_begins - 2000..run.started + TIME_FOR_A_LOOK;
        let is_blind =
            |(span, _): &(Range<i64>, Fault)| span.start < watched.end && watched.start < span.end;
        if present.is_none() || self.faults.iter().any(is_blind) {
            return false;
        }
        // Whole seconds widen the span, unless the monitor has seen the pod's creation follow the write.
        let widened = run.span_begins - 1000 - WATCH_DELAY;
        let from = if run.is_the_first {
            widened.max(run.pod_created)
        } else {
            widened
        };
        let keeps_old_files = run.reader.is_a_file && !run.is_the_first;
        let is_another = |data: Option<&Data>| match run.reader.view_of(data) {
            None => keeps_old_files,
            view => view != present,
        };
        // Only a look shows that a write which leaves no time came after the start.
        let until = run.started + TIME_FOR_A_LOOK;
        let mut later = self
            .cluster
            .values
            .iter()
            .filter(|(at, _)| (from..=until).contains(at));
        !is_another(self.cluster.value_at(from))
            && !later.any(|(at, data)| *at <= now && is_another(data.as_ref()))
    }
}

#[test]
fn the_monitor_clears_no_other_value_and_suspects_none_that_it_saw() {
    let mut tally = Tally::default();
    for seed in SEEDS {
        Trial::random(seed).run(seed, &mut tally);
    }
    assert!(tally.had_to_be_stale > 2000 && tally.had_to_be_fresh > 2000);
}

fn estimate_of(state: &State, now: i64) -> Survey {
    let mut snapshot = Snapshot::default();
    for (pod, _) in state.pods.values() {
        snapshot.add(summarize(
            POD,
            &Object::parse(&pod.to_string()).unwrap(),
            &Markers::default(),
        ));
    }
    let mut evidence = Evidence::new(Vec::new(), None, time(now));
    evidence.shared_versions = SourceKind::ALL.to_vec();
    let metadata = SourceMetadata::of(&Object::parse(&state.secret.unwrap().to_string()).unwrap());
    evidence.add_source("shop", "secret/db".parse().unwrap(), metadata.unwrap());
    Survey::of(snapshot, evidence)
}

#[test]
fn with_no_deletion_the_estimate_clears_no_other_value() {
    let mut other_values = 0;
    for seed in SEEDS {
        let cluster = ModelCluster::random(&mut Rng::with_seed(seed), false);
        let mut state = State::default();
        for write in &cluster.writes {
            state.apply(write);
            if write.at < 0 || matches!(write.subject, Subject::Pod(None)) {
                continue;
            }
            let survey = estimate_of(&state, write.at);
            let stale = BTreeSet::from_iter(
                survey
                    .pods()
                    .filter(|it| survey.is_stale(it))
                    .map(|it| it.name()),
            );
            for (name, run) in state.running() {
                if holds_the_present_value(&cluster, run, write.at) == Some(false) {
                    assert!(
                        stale.contains(name),
                        "seed {seed}, {name} at {}",
                        time(write.at)
                    );
                    other_values += 1;
                }
            }
        }
    }
    assert!(other_values > 1000);
}
