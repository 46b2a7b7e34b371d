//! The last lines of `restart`: a count for each result, what needs attention, and the next command.

use std::collections::BTreeMap;

use crate::engine::WorkloadResult;
use crate::engine::restart::{RestartOutcome, StillStale};
use crate::history::Ending;
use crate::workload::text::{count, some_names};

type ByEnding<'a> = BTreeMap<Ending, Vec<&'a WorkloadResult>>;

pub struct RestartSummary<'a> {
    pub outcome: &'a RestartOutcome,
    /// The workloads of the selection whose kind cannot be restarted.
    pub unchecked: &'a [String],
    pub still_stale: Option<&'a StillStale>,
    pub is_dry_run: bool,
    /// The sentence that says how to continue this run.
    pub how_to_go_on: &'a str,
}

impl RestartSummary<'_> {
    pub fn lines(&self) -> Vec<String> {
        let mut by_ending = ByEnding::new();
        for result in &self.outcome.results {
            by_ending.entry(result.result).or_default().push(result);
        }
        let mut lines = vec![self.counts(&by_ending)];
        by_ending.retain(|ending, _| ending.is_a_problem());
        lines.extend(self.needing_attention(&by_ending));
        if !self.outcome.excluded.is_empty() {
            let names = Vec::from_iter(self.outcome.excluded.iter().map(ToString::to_string));
            lines.push(format!("Excluded: {}.", names.join(", ")));
        }
        if let Some(still_stale) = self.still_stale {
            lines.extend(still_stale.summary.iter().cloned());
            if !still_stale.left_out.is_empty() {
                lines.push(format!(
                    "These pods were left out, and still have the old value: {}.",
                    some_names(&still_stale.left_out)
                ));
            }
        }
        if self.is_dry_run {
            lines.push("This was a dry run: nothing was written.".to_owned());
        }
        lines.extend(self.next_steps(&by_ending));
        lines
    }

    /// `Summary: 2 done, 1 refused.`
    fn counts(&self, by_ending: &ByEnding) -> String {
        let mut counts = Vec::new();
        for (ending, results) in by_ending {
            counts.push(format!("{} {}", results.len(), <&str>::from(ending)));
        }
        let up_to_date = self.outcome.up_to_date.len();
        if up_to_date > 0 {
            let checked = if self.is_dry_run {
                ", to be checked first"
            } else {
                ""
            };
            counts.push(format!("{up_to_date} with no stale pod{checked}"));
        }
        if counts.is_empty() {
            return "Summary: no workload to restart.".to_owned();
        }
        format!("Summary: {}.", counts.join(", "))
    }

    fn needing_attention(&self, problems: &ByEnding) -> Vec<String> {
        let mut lines = Vec::new();
        for (ending, results) in problems {
            let word = <&str>::from(ending);
            if *ending == Ending::Skipped {
                let workloads = results.iter().map(|result| &result.workload);
                lines.push(format!("  {} ({word})", some_names(workloads)));
                continue;
            }
            for result in results {
                lines.push(format!(
                    "  {} ({word}): {}",
                    result.workload, result.message
                ));
            }
        }
        lines.extend(self.unchecked.iter().map(|it| format!("  {it}")));
        if let Some(pods) = self.unexplained_stale_pods(problems) {
            lines.push(format!(
                "  {} stale even so, as when a source is written during the restart: {}",
                count(pods.len(), "pod"),
                some_names(pods)
            ));
        }
        if !lines.is_empty() {
            lines.insert(0, "Needs attention:".to_owned());
        }
        lines
    }

    /// The pods that are stale though every workload is done.
    fn unexplained_stale_pods(&self, problems: &ByEnding) -> Option<&[String]> {
        let pods = &self.still_stale?.covered;
        (problems.is_empty() && !pods.is_empty()).then_some(pods)
    }

    /// The problems are sorted with the most urgent first.
    fn next_steps(&self, problems: &ByEnding) -> Vec<String> {
        let mut results = problems.values().flatten();
        let first_fix = results.find_map(|result| result.hint.as_deref());
        let is_unfinished = problems
            .keys()
            .any(|it| it.stops_the_rest() || *it == Ending::Skipped)
            || self.unexplained_stale_pods(problems).is_some();
        match first_fix {
            Some(fix) if is_unfinished && fix != self.how_to_go_on => {
                vec![format!("Next: {fix}"), self.how_to_go_on.to_owned()]
            }
            Some(fix) => vec![format!("Next: {fix}")],
            None if is_unfinished => vec![format!("Next: {}", self.how_to_go_on)],
            None if self.is_dry_run => {
                vec!["Next: Run the same command without --dry-run".to_owned()]
            }
            None => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::WorkloadRef;

    fn result(name: &str, ending: Ending, hint: Option<&str>) -> WorkloadResult {
        let workload = WorkloadRef {
            kind: "Deployment".to_owned(),
            name: name.to_owned(),
            ..WorkloadRef::default()
        };
        WorkloadResult {
            hint: hint.map(str::to_owned),
            ..WorkloadResult::new(&workload, ending, "Why.".to_owned())
        }
    }

    fn summary_of(results: Vec<WorkloadResult>, stale: &[&str]) -> Vec<String> {
        let summary = RestartSummary {
            outcome: &RestartOutcome {
                results,
                up_to_date: Vec::new(),
                excluded: [].into(),
            },
            unchecked: &[],
            still_stale: Some(&StillStale {
                summary: vec![format!("{} stale.", stale.len())],
                covered: stale.iter().map(ToString::to_string).collect(),
                ..StillStale::default()
            }),
            is_dry_run: false,
            how_to_go_on: "Go on",
        };
        summary.lines()
    }

    #[test]
    fn the_most_urgent_problem_gives_the_next_command() {
        let refused = || result("a", Ending::Refused, Some("Allow it"));
        let failed = vec![
            refused(),
            result("b", Ending::Unhealthy, Some("kubectl logs")),
            result("c", Ending::Skipped, None),
            result("d", Ending::Skipped, None),
        ];
        assert_eq!(
            summary_of(failed, &["a-1"]),
            [
                "Summary: 1 unhealthy, 1 refused, 2 skipped.",
                "Needs attention:",
                "  Deployment b (unhealthy): Why.",
                "  Deployment a (refused): Why.",
                "  Deployment c, Deployment d (skipped)",
                "1 stale.",
                "Next: kubectl logs",
                "Go on",
            ]
        );
        // The same command would only be refused again.
        assert_eq!(
            summary_of(vec![refused()], &["a-1"]).last().unwrap(),
            "Next: Allow it"
        );
    }

    #[test]
    fn a_stale_pod_needs_attention_even_when_every_workload_is_done() {
        let done = || vec![result("a", Ending::Done, None)];
        assert_eq!(summary_of(done(), &[]), ["Summary: 1 done.", "0 stale."]);
        let lines = summary_of(done(), &["a-1"]);
        assert!(lines[2].starts_with("  1 pod stale even so") && lines[2].ends_with("a-1"));
        assert_eq!(lines[4], "Next: Go on");
    }
}
