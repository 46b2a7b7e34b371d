//! The monitor's metrics. Each scrape makes them afresh, so a series goes when its problem does.

use std::sync::Arc;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::problem::{Problem, Topic};
use crate::workload::text::excerpt;

/// An owner reference can hold any text. A real name is shorter than this.
const MAX_LABEL_BYTES: usize = 300;

type Gauges = Family<[(&'static str, String); 4], Gauge>;

pub fn render(all: &[Arc<Problem>], number_of_gaps: usize) -> String {
    let [problems, stale_pods, maybe_stale_pods] = [(); 3].map(|()| Gauges::default());
    for problem in all {
        let workload = &problem.id.workload;
        let labels = |name, value: &str| {
            [
                (name, value),
                ("workload_namespace", &workload.namespace),
                ("workload_kind", &workload.kind),
                ("workload", &workload.name),
            ]
            .map(|(name, value)| (name, excerpt(value, MAX_LABEL_BYTES).into_owned()))
        };
        match &problem.id.topic {
            Topic::Check(check) => problems.get_or_create(&labels("check", check)).set(1),
            // A workload that was deleted and created again has two uids, and one series.
            Topic::StalePods(source) => stale_pods
                .get_or_create(&labels("source", &source.kubectl_name()))
                .inc_by(problem.value as i64),
            Topic::MaybeStalePods(source) => maybe_stale_pods
                .get_or_create(&labels("source", &source.kubectl_name()))
                .inc_by(problem.value as i64),
        };
    }
    let gaps: Gauge = Gauge::default();
    gaps.set(number_of_gaps as i64);

    let mut registry = Registry::with_prefix("rollout_guard");
    registry.register("problems", "1 while scan would call it a problem", problems);
    registry.register(
        "stale_pods",
        "Pods that hold an old value of the source",
        stale_pods,
    );
    registry.register(
        "maybe_stale_pods",
        "Pods whose program may not have read the source's refreshed files",
        maybe_stale_pods,
    );
    registry.register(
        "monitor_gaps",
        "Things that the monitor cannot check now",
        gaps,
    );
    let mut page = String::new();
    encode(&mut page, &registry).expect("a String takes any text");
    page
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitor::board::{Board, MAX_PROBLEMS, Part};
    use crate::monitor::problem::ProblemId;
    use crate::report::ProcessStatus;
    use crate::workload::WorkloadRef;

    fn stale(name: String) -> Problem {
        let workload = WorkloadRef {
            kind: "Deployment".to_owned(),
            namespace: "shop".to_owned(),
            name,
            ..WorkloadRef::default()
        };
        let topic = Topic::StalePods("secret/db".parse().unwrap());
        Problem {
            id: ProblemId { workload, topic },
            value: 3,
            since: None,
            event_due: None,
            message: String::new(),
        }
    }

    fn samples(names: impl IntoIterator<Item = String>) -> Vec<String> {
        let board = Board::default();
        board.note_started();
        let problems = names.into_iter().map(stale).collect();
        board.post_problems(Part::Sweep("shop".to_owned()), problems);
        let page = board.metrics();
        page.lines()
            .filter(|it| !it.starts_with('#'))
            .map(str::to_owned)
            .collect()
    }

    #[test]
    fn a_monitor_that_has_not_looked_yet_has_a_gap() {
        assert!(
            Board::default()
                .metrics()
                .contains("rollout_guard_monitor_gaps 1\n")
        );
    }

    #[test]
    fn an_owners_name_stays_inside_its_label() {
        assert_eq!(
            samples(["a\"} 1\nb".to_owned()]),
            [
                r#"rollout_guard_stale_pods{source="secret/db",workload_namespace="shop",workload_kind="Deployment",workload="a\"} 1\\nb"} 3"#,
                "rollout_guard_monitor_gaps 0"
            ]
        );
    }

    #[test]
    fn problems_past_the_limit_are_a_gap() {
        let samples = samples((0..MAX_PROBLEMS + 5).map(|number| number.to_string()));
        assert_eq!(samples.len(), MAX_PROBLEMS + 1);
        assert_eq!(samples[MAX_PROBLEMS], "rollout_guard_monitor_gaps 1");
    }
}
