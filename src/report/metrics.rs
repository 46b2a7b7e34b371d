//! The Prometheus metrics. Every label has a bounded set of values.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr, VariantNames};

use super::bounded_label::BoundedLabel;
use crate::policy::{Action, Effect, Finding};

/// The content type of `/metrics`.
pub const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The `manager` label of a finding that has no evidence of who wrote.
const UNKNOWN_MANAGER: &str = "unknown";
/// The other actions excuse a write, so no violation has them.
const VIOLATION_ACTIONS: [Action; 4] = [
    Action::Recorded,
    Action::Warned,
    Action::Denied,
    Action::Repaired,
];
/// The buckets of a review's duration run from 25 µs to 0.4 s.
const FIRST_BUCKET_SECONDS: f64 = 0.000_025;
const BUCKET_FACTOR: f64 = 4.0;
const BUCKET_COUNT: u16 = 8;

/// How a review was answered.
#[derive(Debug, Clone, Copy, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ReviewOutcome {
    Allowed,
    Denied,
    Repaired,
    Unreadable,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct FindingLabels {
    rule: &'static str,
    action: &'static str,
    manager: Arc<str>,
    dry_run: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ViolationLabels {
    effect: &'static str,
    action: &'static str,
    dry_run: bool,
}

/// The label is not called `namespace`, because the Prometheus Operator overwrites that with the pod's own.
#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct NamespaceViolationLabels {
    workload_namespace: Arc<str>,
    effect: &'static str,
    action: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RepairFightLabels {
    workload_namespace: Arc<str>,
}

type CounterWithOneLabel = Family<[(&'static str, &'static str); 1], Counter>;

pub struct Metrics {
    registry: Registry,
    manager_label: BoundedLabel,
    /// Shared by the metrics that name a namespace, so that they agree on which namespaces are `other`.
    namespace_label: BoundedLabel,
    findings: Family<FindingLabels, Counter>,
    violations: Family<ViolationLabels, Counter>,
    namespace_violations: Family<NamespaceViolationLabels, Counter>,
    repair_fights: Family<RepairFightLabels, Counter>,
    /// In the order of [`ReviewOutcome`], so that counting a review needs no look-up.
    reviews: Vec<Counter>,
    refused: CounterWithOneLabel,
    duration: Histogram,
    pub events_written: Counter,
    pub events_dropped: Counter,
    pub lines_dropped: Counter,
    pub certificate_expiry: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("rollout_guard");
        Self {
            manager_label: BoundedLabel::default(),
            namespace_label: BoundedLabel::default(),
            reviews: register_reviews(&mut registry),
            violations: register_violations(&mut registry),
            namespace_violations: register(
                &mut registry,
                "namespace_violations",
                "Violations by the workload's namespace, without dry runs",
            ),
            repair_fights: register(
                &mut registry,
                "repair_fights",
                "Times that a writer was seen to fight the guard's repairs",
            ),
            findings: register(&mut registry, "findings", "Guarded keys that a write lost"),
            refused: register(
                &mut registry,
                "requests_refused",
                "Requests answered with an HTTP error",
            ),
            duration: register_duration(&mut registry),
            events_written: register(&mut registry, "events_written", "Events created or updated"),
            events_dropped: register(
                &mut registry,
                "events_dropped",
                "Findings that reached no Event",
            ),
            lines_dropped: register(
                &mut registry,
                "lines_dropped",
                "Findings that did not reach standard output",
            ),
            certificate_expiry: register(
                &mut registry,
                "certificate_expiry_timestamp_seconds",
                "When the serving certificate expires",
            ),
            registry,
        }
    }
}

fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn register_reviews(registry: &mut Registry) -> Vec<Counter> {
    let family: CounterWithOneLabel = register(registry, "reviews", "Reviews answered");
    let mut counters = Vec::new();
    for outcome in ReviewOutcome::iter() {
        counters.push(family.get_or_create_owned(&[("outcome", outcome.into())]));
    }
    counters
}

/// Every series starts at 0. A series that first appears at 1 shows no increase, and so raises no alert.
fn register_violations(registry: &mut Registry) -> Family<ViolationLabels, Counter> {
    let family: Family<_, _> = register(registry, "violations", "Findings that are violations");
    for effect in Effect::VARIANTS {
        for action in VIOLATION_ACTIONS {
            for dry_run in [false, true] {
                family.get_or_create_owned(&ViolationLabels {
                    effect,
                    action: action.into(),
                    dry_run,
                });
            }
        }
    }
    family
}

fn register_duration(registry: &mut Registry) -> Histogram {
    let buckets = exponential_buckets(FIRST_BUCKET_SECONDS, BUCKET_FACTOR, BUCKET_COUNT);
    let histogram = Histogram::new(buckets);
    registry.register(
        "review_duration_seconds",
        "Time from a review's last byte to its answer",
        histogram.clone(),
    );
    histogram
}

impl Metrics {
    pub fn count_review(&self, outcome: ReviewOutcome, took: Duration) {
        self.reviews[outcome as usize].inc();
        self.duration.observe(took.as_secs_f64());
    }

    pub fn count_refusal(&self, reason: &'static str) {
        self.refused.get_or_create(&[("reason", reason)]).inc();
    }

    pub(super) fn count_finding(&self, finding: &Finding) {
        let manager = match &finding.offender.manager {
            Some(name) => self.manager_label.value_for(name),
            None => UNKNOWN_MANAGER.into(),
        };
        let labels = FindingLabels {
            rule: finding.rule.name,
            action: finding.action.into(),
            manager,
            dry_run: finding.dry_run,
        };
        self.findings.get_or_create(&labels).inc();
        if finding.violation {
            self.count_violation(finding);
        }
    }

    fn count_violation(&self, finding: &Finding) {
        let labels = ViolationLabels {
            effect: finding.effect.into(),
            action: finding.action.into(),
            dry_run: finding.dry_run,
        };
        self.violations.get_or_create(&labels).inc();
        // A dry run changes nothing in the namespace.
        if finding.dry_run {
            return;
        }
        let labels = NamespaceViolationLabels {
            workload_namespace: self.namespace_label.value_for(&finding.workload.namespace),
            effect: finding.effect.into(),
            action: finding.action.into(),
        };
        self.namespace_violations.get_or_create(&labels).inc();
    }

    pub(super) fn count_repair_fight(&self, namespace: &str) {
        let labels = RepairFightLabels {
            workload_namespace: self.namespace_label.value_for(namespace),
        };
        self.repair_fights.get_or_create(&labels).inc();
    }

    /// All metrics in the OpenMetrics text format.
    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a String takes any write");
        text
    }
}
