//! What a survey comes to, for a command: its lines, its gaps and its summary.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Error, anyhow};

use super::judged::Survey;
use crate::engine::report::Report;
use crate::history::checks::Severity;
use crate::history::stale::{SourceChange, StaleWorkload};
use crate::workload::sources::{RELOADS, Source, SourceKind};
use crate::workload::text::{count, some_names};

impl Survey {
    pub fn report(&self) -> Report<StaleWorkload<'_>> {
        let (lines, read) = (self.lines(), self.named_sources_that_are_read());
        let mut report = Report {
            has_a_problem: lines.iter().any(|it| it.severity == Severity::Problem),
            gaps: Vec::from_iter(self.ensure_all_pods_are_judged().err()),
            summary: self.last_changes(&read),
            ..Report::default()
        };
        report.gaps.extend(self.ensure_all_was_read().err());
        report.gaps.extend(self.unread_sources(&read));
        // The count names the pods that may be stale, so it cannot pass for good news beside their gap.
        report.sum_up(self.counts(&lines));
        report.gaps.extend(mounted_secrets_in(&lines));
        report.remarks = self.all_remarks(report.exit_code() == 0);
        report.results = lines;
        report
    }

    /// Of each named source, in each namespace.
    fn last_changes(&self, read: &HashSet<(&Source, &str)>) -> Vec<String> {
        let mut lines = Vec::new();
        for source in &self.evidence.sources {
            for namespace in self.evidence.namespaces_of(source) {
                let SourceChange {
                    changed,
                    evidence,
                    uid,
                    ..
                } = self.evidence.last_change(namespace, source);
                let name = source.in_namespace(namespace);
                let mut line = match changed {
                    _ if uid.is_none() => format!("{name} has been deleted."),
                    Some(time) => format!("{name} last changed at {time} ({evidence})."),
                    None => format!("{name} does not show when it last changed."),
                };
                if !read.contains(&(source, namespace)) {
                    line += " No pod reads it.";
                }
                lines.push(line);
            }
        }
        lines
    }

    /// `6 pods reading Secret db, 3 stale.`
    fn counts(&self, lines: &[StaleWorkload]) -> String {
        let pods_with = |severity| {
            let lines = lines.iter().filter(|line| line.severity == severity);
            let pods = lines.flat_map(|line| {
                line.pods
                    .iter()
                    .map(|name| (&line.workload.namespace, *name))
            });
            HashSet::<_>::from_iter(pods)
        };
        let stale = pods_with(Severity::Problem);
        let verdicts = match pods_with(Severity::Info).difference(&stale).count() {
            0 => format!("{} stale", stale.len()),
            maybe => format!("{} stale, {maybe} may be stale", stale.len()),
        };
        if self.evidence.sources.is_empty() {
            return format!("{} checked, {verdicts}.", count(self.pods().count(), "pod"));
        }
        let mut sources = Vec::from_iter(self.evidence.sources.iter().map(Source::to_string));
        if self.evidence.copies.is_some() {
            sources.push("the old value".to_owned());
        }
        let readers = count(self.readers().count(), "pod");
        format!("{readers} reading {}, {verdicts}.", sources.join(" or "))
    }

    /// Each with its namespace. A pod that has ended counts too.
    fn named_sources_that_are_read(&self) -> HashSet<(&Source, &str)> {
        let mut read = HashSet::new();
        for pod in self.snapshot.pods() {
            let named = pod
                .reads
                .iter()
                .filter(|it| self.evidence.sources.contains(&it.source));
            read.extend(named.map(|it| (&it.source, pod.namespace())));
        }
        read
    }

    /// The named sources that no pod in any namespace reads.
    fn unread_sources(&self, read: &HashSet<(&Source, &str)>) -> Vec<Error> {
        let advice = match self.evidence.copies {
            None => ". To find its copies, give its old value with --old-value",
            Some(_) => "",
        };
        let is_read = |source: &Source| read.iter().any(|(other, _)| *other == source);
        let unread = self.evidence.sources.iter().filter(|it| !is_read(it));
        let gap = |source| {
            anyhow!(
                "no pod reads {source}, so its value may reach pods in a way that cannot be seen{advice}"
            )
        };
        unread.map(gap).collect()
    }

    fn all_remarks(&self, is_all_clear: bool) -> Vec<String> {
        let (pods, index) = (Vec::from_iter(self.pods()), self.snapshot.index_of_owners());
        let mut mistakes = BTreeSet::new();
        for (workload, reloads) in pods.iter().flat_map(|pod| index.reloads_of(pod)) {
            for mistake in &reloads.mistakes {
                mistakes.insert(format!("{workload}: in {RELOADS}, {mistake}"));
            }
        }
        let mut remarks = self.remarks.clone();
        remarks.extend(mistakes);
        remarks.extend(self.evidence.blind_spots(&pods, is_all_clear));
        remarks
    }
}

/// Someone may revoke a Secret's old value on an exit code of 0.
fn mounted_secrets_in(lines: &[StaleWorkload]) -> Option<Error> {
    let mut workloads = BTreeSet::new();
    for line in lines.iter().filter(|it| it.severity == Severity::Info) {
        if line
            .source
            .as_ref()
            .is_some_and(|it| it.kind == SourceKind::Secret)
        {
            workloads.insert(&line.workload);
        }
    }
    (!workloads.is_empty()).then(|| {
        anyhow!(
            "cannot tell whether these have read a Secret's files again: {}. Restart them, or say what their programs \
             do with the annotation {RELOADS}",
            some_names(workloads)
        )
    })
}
