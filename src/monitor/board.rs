//! What the monitor knows now. Its parts post their problems and gaps here, and the metrics and Events show them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::problem::{Problem, Topic};
use crate::workload::text::printable;

/// Past this many, a problem has no series and no Event, and counts as a gap.
pub const MAX_PROBLEMS: usize = 10_000;
/// Of the gaps that appear together.
const MAX_GAPS_LOGGED: usize = 20;

/// The part that has posted something. Its next post replaces that.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    ApiServer,
    Watches,
    KeySecret,
    Events,
    /// Each with its namespace.
    Scan(String),
    Sweep(String),
    Records(String),
}

#[derive(Default)]
pub struct Board(Mutex<Posts>);

#[derive(Default)]
struct Posts {
    problems: BTreeMap<Part, Vec<Arc<Problem>>>,
    gaps: BTreeMap<Part, BTreeSet<String>>,
    has_started: bool,
}

impl Board {
    pub fn post_problems(&self, part: Part, problems: Vec<Problem>) {
        let mut posts = self.0.lock();
        if problems.is_empty() {
            posts.problems.remove(&part);
        } else {
            let problems = problems.into_iter().map(Arc::new).collect();
            posts.problems.insert(part, problems);
        }
    }

    /// Logs those that are new.
    pub fn post_gaps(&self, part: Part, gaps: impl IntoIterator<Item = String>) {
        let gaps = BTreeSet::from_iter(gaps);
        let mut posts = self.0.lock();
        let known = posts.gaps.remove(&part).unwrap_or_default();
        for gap in gaps.difference(&known).take(MAX_GAPS_LOGGED) {
            tracing::warn!("gap: {}", printable(gap));
        }
        if !gaps.is_empty() {
            posts.gaps.insert(part, gaps);
        }
    }

    /// Every watch has listed its objects or failed, and what could be judged has been.
    pub fn note_started(&self) {
        let mut posts = self.0.lock();
        if !posts.has_started {
            tracing::info!("started");
        }
        posts.has_started = true;
    }

    pub fn has_started(&self) -> bool {
        self.0.lock().has_started
    }

    pub fn problems(&self) -> Vec<Arc<Problem>> {
        let posts = self.0.lock();
        let mut all = Vec::from_iter(posts.problems.values().flatten().cloned());
        // A new root certificate is in a volume of every pod, and must not crowd out what is certain.
        all.sort_by_key(|problem| matches!(problem.id.topic, Topic::MaybeStalePods(_)));
        all.truncate(MAX_PROBLEMS);
        all
    }

    pub fn gaps(&self) -> Vec<String> {
        let posts = self.0.lock();
        let mut gaps = Vec::from_iter(posts.gaps.values().flatten().cloned());
        if !posts.has_started {
            gaps.push("the monitor is still starting".to_owned());
        }
        let problems: usize = posts.problems.values().map(Vec::len).sum();
        if problems > MAX_PROBLEMS {
            gaps.push(format!(
                "only {MAX_PROBLEMS} of {problems} problems have a series"
            ));
        }
        gaps
    }
}
