//! Has the engine judge each namespace in which something has changed, and posts the results.
//!
//! While a watch is down the objects do not fit together, so the last results stand and the watch is a gap.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::board::{Board, Part};
use super::problem::{Problem, ProblemId};
use super::record_writer::RecordWriter;
use super::watches::{WatchHealth, Watches};
use crate::engine::scan::Scanner;
use crate::engine::watched::{Records, Sweeper, WatchedObject};
use crate::history::checks::Severity;
use crate::policy::Policy;
use crate::workload::sources::SourceKind;

/// Some checks depend on the time alone.
const JUDGE_ALL_EVERY: Duration = Duration::from_secs(30);
/// The watches are not in step. A revision that arrives before its workload looks like a lost restart for a moment.
const CONFIRM_AFTER: Duration = Duration::from_secs(2);

/// What all judges share.
pub struct JudgeContext<'a> {
    pub policy: &'a Policy,
    pub board: &'a Board,
    pub record_writer: &'a RecordWriter,
    pub shared_versions: &'a [SourceKind],
    pub now: Timestamp,
}

/// For the namespaces of one set of watches.
pub struct Judge {
    pub watches: Watches,
    namespaces: HashMap<String, NamespaceMemory>,
    judged_all: Option<Instant>,
    /// The last time that the sources' watches were seen to work.
    previous_look: Option<Timestamp>,
    was_able_to_sweep: bool,
}

#[derive(Default)]
struct NamespaceMemory {
    /// When each of `scan`'s problems first showed.
    suspected: HashMap<ProblemId, Instant>,
    has_unconfirmed_problems: bool,
    records: Records,
}

impl Judge {
    pub fn new(watches: Watches) -> Self {
        Self {
            watches,
            namespaces: HashMap::new(),
            judged_all: None,
            previous_look: None,
            was_able_to_sweep: false,
        }
    }

    /// Whether a problem has shown, and is not on the board yet.
    pub fn has_unconfirmed_problems(&self) -> bool {
        self.namespaces
            .values()
            .any(|it| it.has_unconfirmed_problems)
    }

    pub fn judge_what_is_due(&mut self, health: &WatchHealth, context: &JudgeContext) {
        if !health.can_scan {
            self.judged_all = None;
            return;
        }
        let mut due = self.watches.take_due();
        due.all |= self
            .judged_all
            .is_none_or(|it| it.elapsed() > JUDGE_ALL_EVERY);
        due.all |= health.can_sweep && !self.was_able_to_sweep;
        for (namespace, memory) in &self.namespaces {
            if due.all || memory.has_unconfirmed_problems {
                due.namespaces.insert(namespace.clone());
            }
        }
        if due.all {
            self.judged_all = Some(Instant::now());
        }
        if due.all || !due.namespaces.is_empty() {
            let mut objects = self.watches.objects(&due);
            let nodes = objects.remove("").unwrap_or_default();
            let namespaces: BTreeSet<_> = objects.keys().chain(&due.namespaces).collect();
            for namespace in namespaces {
                let own = objects.get(namespace).map_or(&[][..], Vec::as_slice);
                let memory = self.namespaces.entry(namespace.clone()).or_default();
                memory.scan(
                    namespace,
                    own.iter().chain(&nodes).map(|it| &it.value),
                    context,
                );
                if health.can_sweep {
                    let values = own.iter().map(|it| &it.value);
                    memory.sweep(namespace, values, self.previous_look, context);
                }
                if own.is_empty() && (health.can_sweep || memory.records.is_empty()) {
                    self.namespaces.remove(namespace);
                }
            }
        }
        self.was_able_to_sweep = health.can_sweep;
        if health.can_sweep {
            self.previous_look = Some(context.now);
        }
    }
}

impl NamespaceMemory {
    fn scan<'w>(
        &mut self,
        namespace: &str,
        objects: impl Iterator<Item = &'w WatchedObject>,
        context: &JudgeContext,
    ) {
        let scanner = Scanner {
            policy: context.policy,
            targets: &[],
        };
        let report = scanner.scan_watched(objects, context.now);
        let earlier = std::mem::take(&mut self.suspected);
        let mut confirmed = Vec::new();
        for located in report.results {
            if located.result.severity != Severity::Problem {
                continue;
            }
            let problem = Problem::from(located.result);
            let first_shown = earlier
                .get(&problem.id)
                .copied()
                .unwrap_or_else(Instant::now);
            self.suspected.insert(problem.id.clone(), first_shown);
            if first_shown.elapsed() >= CONFIRM_AFTER {
                confirmed.push(problem);
            }
        }
        self.has_unconfirmed_problems = confirmed.len() < self.suspected.len();
        let part = Part::Scan(namespace.to_owned());
        let gaps = report.gaps.iter().map(ToString::to_string);
        context.board.post_gaps(part.clone(), gaps);
        context.board.post_problems(part, confirmed);
    }

    fn sweep<'w>(
        &mut self,
        namespace: &str,
        objects: impl Iterator<Item = &'w WatchedObject>,
        previous_look: Option<Timestamp>,
        context: &JudgeContext,
    ) {
        let sweeper = Sweeper {
            namespace,
            shared_versions: context.shared_versions,
            previous_look,
            now: context.now,
        };
        let sweep = sweeper.sweep(objects, &mut self.records);
        let part = Part::Sweep(namespace.to_owned());
        let problems = sweep.stale.into_iter().map(Problem::from).collect();
        context.board.post_gaps(part.clone(), sweep.gaps);
        context.board.post_problems(part, problems);
        context
            .record_writer
            .replace_writes(namespace, sweep.writes, context.board);
    }
}
