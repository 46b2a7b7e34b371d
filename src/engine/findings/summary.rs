//! Sums findings by offender, namespace or workload.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::recorded_finding::RecordedFinding;
use crate::policy::Finding;
use crate::workload::WorkloadRef;

#[derive(Debug, Clone, Copy)]
pub enum GroupBy {
    /// The offender: its field manager and its user
    Manager,
    Namespace,
    Workload,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SummedOffender {
    pub manager: Option<String>,
    pub user: String,
    /// Whether the manager was only ever inferred.
    pub inferred: bool,
}

/// What one summary is about.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Group {
    Manager(SummedOffender),
    Namespace {
        namespace: String,
        offenders: Vec<SummedOffender>,
    },
    Workload {
        workload: WorkloadRef,
        offenders: Vec<SummedOffender>,
    },
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FindingSummary {
    #[serde(flatten)]
    pub group: Group,
    /// The findings that `enforce` denies.
    pub violations: u64,
    pub findings: u64,
    pub workloads: BTreeSet<WorkloadRef>,
    pub last_seen: Timestamp,
    /// The fix for the latest violation or, with none, for the latest finding.
    pub hint: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Manager(Option<&'a str>, &'a str),
    Namespace(&'a str),
    /// With no uid, so that a workload that was created again keeps its row.
    Workload(&'a str, String),
}

fn key(finding: &Finding, by: GroupBy) -> Key<'_> {
    let Finding {
        offender, workload, ..
    } = finding;
    match by {
        GroupBy::Manager => Key::Manager(offender.manager.as_deref(), &offender.user),
        GroupBy::Namespace => Key::Namespace(&workload.namespace),
        GroupBy::Workload => Key::Workload(&workload.namespace, workload.kubectl_name()),
    }
}

/// One summary for each group, with the most violations first.
pub fn summarise(records: &[RecordedFinding], by: GroupBy) -> Vec<FindingSummary> {
    let groups = groups(records, by);
    groups.iter().map(|group| summary(group, by)).collect()
}

/// No group is empty, and the worst comes first.
fn groups<'a>(
    records: impl IntoIterator<Item = &'a RecordedFinding>,
    by: GroupBy,
) -> Vec<Vec<&'a RecordedFinding>> {
    let mut groups: BTreeMap<Key, Vec<_>> = BTreeMap::new();
    for record in records {
        let key = key(&record.finding, by);
        groups.entry(key).or_default().push(record);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_cached_key(|group| Reverse((violations(group), findings(group))));
    groups
}

fn findings(records: &[&RecordedFinding]) -> u64 {
    records.iter().map(|record| u64::from(record.count)).sum()
}

fn violations(records: &[&RecordedFinding]) -> u64 {
    let violations = records.iter().filter(|record| record.finding.violation);
    violations.map(|record| u64::from(record.count)).sum()
}

fn summary(records: &[&RecordedFinding], by: GroupBy) -> FindingSummary {
    let last_seen = records.iter().map(|record| record.last_seen).max();
    let to_fix = records
        .iter()
        .max_by_key(|record| (record.finding.violation, record.last_seen))
        .expect("no group is empty");
    let workload = &to_fix.finding.workload;
    let workloads = records.iter().map(|record| record.finding.workload.clone());
    FindingSummary {
        group: match by {
            GroupBy::Manager => Group::Manager(writer(records)),
            GroupBy::Namespace => Group::Namespace {
                namespace: workload.namespace.clone(),
                offenders: offenders(records),
            },
            GroupBy::Workload => Group::Workload {
                workload: workload.clone(),
                offenders: offenders(records),
            },
        },
        violations: violations(records),
        findings: findings(records),
        workloads: workloads.collect(),
        last_seen: last_seen.expect("no group is empty"),
        hint: to_fix.finding.hint.to_string(),
    }
}

/// The worst first.
fn offenders(records: &[&RecordedFinding]) -> Vec<SummedOffender> {
    let by_writer = groups(records.iter().copied(), GroupBy::Manager);
    by_writer.iter().map(|group| writer(group)).collect()
}

/// The writer that these records share.
fn writer(records: &[&RecordedFinding]) -> SummedOffender {
    let offender = &records[0].finding.offender;
    SummedOffender {
        manager: offender.manager.clone(),
        user: offender.user.clone(),
        inferred: records
            .iter()
            .all(|record| record.finding.offender.is_inferred()),
    }
}
