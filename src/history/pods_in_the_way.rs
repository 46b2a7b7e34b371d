//! The pods that keep a rollout from being done, and why.

use jiff::Timestamp;

use super::extra_pods::ExtraPods;
use super::goal::Goal;
use super::pod_names::{in_words, names_of, with_trouble};
use super::workload_history::WorkloadHistory;
use crate::workload::Pod;

#[derive(Default)]
pub struct PodsInTheWay<'a> {
    /// Old pods that have been deleted. A status does not count them, and they may serve for a long time yet.
    terminating: Vec<&'a Pod>,
    /// Pods of an earlier template.
    pub outdated: Vec<&'a Pod>,
    /// Pods of the current template that have to go: they predate a restart, or the workload wants no pods.
    surplus: Vec<&'a Pod>,
    /// New pods that are not ready.
    unready: Vec<&'a Pod>,
}

impl<'a> PodsInTheWay<'a> {
    pub fn of(history: &WorkloadHistory<'a>, goal: &Goal, now: Timestamp) -> Self {
        let wants_pods = history.workload.plan.desired > 0;
        let goes_by_template = !goal.goes_by_age(history);
        let mut pods = Self::default();
        for pod in history.pods.iter().copied() {
            let is_outdated = goes_by_template && wants_pods && !history.is_current(pod);
            let predates_restart_at = if goes_by_template {
                history.awaits_eviction(pod)
            } else {
                history.is_being_evicted(pod, now)
            };
            let has_to_go = is_outdated
                || !wants_pods
                || predates_restart_at
                || goal.old_pods.contains(&pod.id);
            let group = match (has_to_go, pod.is_terminating) {
                (true, true) => &mut pods.terminating,
                (true, false) if is_outdated => &mut pods.outdated,
                (true, false) => &mut pods.surplus,
                (false, false) if pod.trouble.is_some() => &mut pods.unready,
                (false, _) => continue,
            };
            group.push(pod);
        }
        pods
    }

    pub fn old_count(&self) -> usize {
        self.terminating.len() + self.outdated.len() + self.surplus.len()
    }

    pub fn names(&self) -> Vec<String> {
        let mut names = [
            &self.unready,
            &self.outdated,
            &self.surplus,
            &self.terminating,
        ]
        .map(|pods| names_of(pods))
        .concat();
        names.sort();
        names
    }

    /// A sentence for each reason why the rollout is still going on.
    pub fn explain(&self, history: &WorkloadHistory, now: Timestamp) -> String {
        let mut sentences = vec![self.explain_unready(history), self.explain_old()];
        let is_in_the_way = |revision_id: &String| {
            self.outdated
                .iter()
                .any(|pod| pod.owner.as_ref() == Some(revision_id))
        };
        for revision in history
            .revisions
            .iter()
            .filter(|revision| is_in_the_way(&revision.id))
        {
            if let Some(deadline) = revision.scale_down_time() {
                sentences.push(format!(
                    "{} keeps its pods until {deadline}.",
                    revision.reference.name
                ));
            }
        }
        if let Some(extra) = ExtraPods::waiting_in(history, now).filter(ExtraPods::is_certain) {
            sentences.extend(extra.diagnose(history).map(|(sentence, _)| sentence));
        }
        if let Some(time) = history.restart_at().filter(|time| *time > now) {
            sentences.push(format!("A restart is scheduled for {time}."));
        }
        if let Some(time) = history.workload.resumes_by_itself_at(now) {
            sentences.push(format!("Reloader has paused it until {time}."));
        }
        joined(sentences)
    }

    pub fn explain_unready(&self, history: &WorkloadHistory) -> String {
        let refusal = history
            .workload
            .cannot_create_pods
            .as_ref()
            .map(|why| format!("It cannot create pods: {why}."));
        joined([
            sentence("Not ready", &self.unready, with_trouble),
            refusal.unwrap_or_default(),
        ])
    }

    pub fn explain_old(&self) -> String {
        let running = [self.outdated.as_slice(), &self.surplus].concat();
        joined([
            sentence("Old and still running", &running, in_words),
            sentence("Still terminating", &self.terminating, in_words),
        ])
    }
}

fn sentence(title: &str, pods: &[&Pod], list: fn(&[&Pod]) -> String) -> String {
    if pods.is_empty() {
        return String::new();
    }
    format!("{title}: {}.", list(pods))
}

fn joined(sentences: impl IntoIterator<Item = String>) -> String {
    let sentences: Vec<_> = sentences
        .into_iter()
        .filter(|sentence| !sentence.is_empty())
        .collect();
    sentences.join(" ")
}
