//! The last lines of `restart`. Each result has given its own cause and fix, so these only count and name.

use std::collections::BTreeMap;

use super::run::Outcome;
use crate::engine::workload_result::WorkloadResult;
use crate::history::Ending;
use crate::workload::text::{count, some_names};

/// What the survey after the restart has found.
pub(super) struct StillStale {
    /// Each source's last change, and then `6 pods reading Secret db, 0 stale.`
    pub summary: Vec<String>,
    /// The names of the stale pods that the restart was about, and of those that it was told to leave.
    pub covered: Vec<String>,
    pub left_out: Vec<String>,
}

pub(super) struct Summary<'a> {
    pub outcome: &'a Outcome,
    /// The workloads of the selection whose kind cannot be restarted.
    pub unchecked: &'a [String],
    pub still_stale: Option<&'a StillStale>,
    pub is_dry_run: bool,
    /// The sentence that says how to continue this run.
    pub how_to_go_on: &'a str,
}

type ByEnding<'a> = BTreeMap<Ending, Vec<&'a WorkloadResult>>;

impl Summary<'_> {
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
        lines.extend(self.next_step(&by_ending).map(|it| format!("Next: {it}")));
        lines
    }

    /// `Summary: 2 done, 1 refused.`
    fn counts(&self, by_ending: &ByEnding) -> String {
        let mut counts = Vec::new();
        for (ending, results) in by_ending {
            counts.push(format!("{} {}", results.len(), <&str>::from(ending)));
        }
        let up_to_date = self.outcome.up_to_date;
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

    /// The most urgent first.
    fn needing_attention(&self, problems: &ByEnding) -> Vec<String> {
        let mut lines = Vec::new();
        for (ending, results) in problems {
            let workloads = some_names(results.iter().map(|result| &result.workload));
            lines.push(format!("  {workloads} ({})", <&str>::from(ending)));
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

    /// The same command is advised only where it has something left to do.
    fn next_step(&self, problems: &ByEnding) -> Option<String> {
        let results = || problems.values().flatten();
        let is_unfinished = |it: &&WorkloadResult| {
            it.result == Ending::Skipped || (it.result == Ending::Timeout && it.hint.is_none())
        };
        if !results().any(is_unfinished) && self.unexplained_stale_pods(problems).is_none() {
            let may_run = self.is_dry_run && results().all(|it| it.hint.is_none());
            return may_run.then(|| "Run the same command without --dry-run".to_owned());
        }
        Some(
            match results().find(|it| it.result.is_a_failure() && it.hint.is_some()) {
                Some(failed) => format!(
                    "See the fix for {} above. {}",
                    failed.workload, self.how_to_go_on
                ),
                None => self.how_to_go_on.to_owned(),
            },
        )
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
        let summary = Summary {
            outcome: &Outcome {
                results,
                ..Outcome::default()
            },
            unchecked: &[],
            still_stale: Some(&StillStale {
                summary: vec![format!("{} stale.", stale.len())],
                covered: stale.iter().map(ToString::to_string).collect(),
                left_out: Vec::new(),
            }),
            is_dry_run: false,
            how_to_go_on: "Go on",
        };
        summary.lines()
    }

    #[test]
    fn the_summary_names_the_most_urgent_problem_first_and_repeats_no_cause_or_fix() {
        let failed = vec![
            result("a", Ending::Refused, Some("Allow it")),
            result("b", Ending::Unhealthy, Some("kubectl logs")),
            result("c", Ending::Skipped, None),
            result("d", Ending::Skipped, None),
        ];
        assert_eq!(
            summary_of(failed, &["a-1"]),
            [
                "Summary: 1 unhealthy, 1 refused, 2 skipped.",
                "Needs attention:",
                "  Deployment b (unhealthy)",
                "  Deployment a (refused)",
                "  Deployment c, Deployment d (skipped)",
                "1 stale.",
                "Next: See the fix for Deployment b above. Go on",
            ]
        );
    }

    #[test]
    fn the_same_command_is_not_advised_where_it_would_end_the_same_way() {
        for (ending, hint, last_line) in [
            (Ending::Refused, Some("Allow it"), "1 stale."),
            (Ending::Timeout, Some("Let an old pod go"), "1 stale."),
            (Ending::Timeout, None, "Next: Go on"),
        ] {
            let lines = summary_of(vec![result("a", ending, hint)], &["a-1"]);
            assert_eq!(lines.last().unwrap(), last_line);
        }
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
