//! One result of a report.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use serde::{Deserialize, Serialize};

use crate::engine::findings::RecordedFinding;
use crate::history::checks::{CheckResult, Severity};
use crate::policy::Effect;
use crate::workload::text::printable;

pub const FAIL: &str = "fail";
pub const WARN: &str = "warn";

/// Policy Reporter announces a result once for each value of this property. Without it, each new message is news.
const RESULT_ID: &str = "resultID";
const SINCE: &str = "since";
const OFFENCE_TIME: &str = "offenceTime";
/// The properties that come from an Event, and outlive it.
const OFFENDER_PROPERTIES: [&str; 5] = ["offender", "manager", "user", "hint", OFFENCE_TIME];
/// The checks that see the damage of a write, each with the rule of that write's finding.
const RULE_OF_CHECK: [(&str, &str); 2] = [
    ("restart-reverted", "restart-marker"),
    ("deadline-broken", "scale-down-deadline"),
];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReportResult {
    source: String,
    category: String,
    policy: String,
    rule: String,
    pub result: String,
    severity: String,
    message: String,
    pub resources: Vec<ObjectReference>,
    properties: BTreeMap<String, String>,
    /// When a scan first had this result.
    timestamp: ProtobufTime,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct ProtobufTime {
    seconds: i64,
    nanos: i32,
}

impl ReportResult {
    /// `findings` has the oldest first.
    pub fn new(checked: &CheckResult, findings: &[RecordedFinding], now: Timestamp) -> Self {
        // Early copies of the CRD have no severity `info`.
        let (result, severity) = match checked.severity {
            Severity::Problem => (FAIL, "high"),
            Severity::Info => (WARN, "low"),
        };
        let workload = &checked.workload;
        let id = format!("{}/{result}/{}", checked.check, workload.uid);
        let mut properties = BTreeMap::from([(RESULT_ID.to_owned(), id)]);
        if let Some(since) = checked.since {
            properties.insert(SINCE.to_owned(), since.to_string());
        }
        if let Some(cause) = findings.iter().rfind(|record| explains(record, checked)) {
            properties.extend(offender_properties(cause));
        }
        Self {
            source: "rollout-guard".to_owned(),
            category: "Rollouts".to_owned(),
            policy: checked.check.to_owned(),
            rule: checked.check.to_owned(),
            result: result.to_owned(),
            severity: severity.to_owned(),
            message: printable(&checked.message).into_owned(),
            resources: vec![ObjectReference {
                api_version: Some(workload.api_version.clone()),
                kind: Some(workload.kind.clone()),
                namespace: Some(workload.namespace.clone()),
                name: Some(workload.name.clone()),
                uid: Some(workload.uid.clone()),
                ..ObjectReference::default()
            }],
            properties,
            timestamp: ProtobufTime {
                seconds: now.as_second(),
                nanos: 0,
            },
        }
    }

    /// What this result shares with its earlier versions: the check and the workload.
    pub fn id(&self) -> (String, Option<String>) {
        let uid = self.resources.first().and_then(|it| it.uid.clone());
        (self.policy.clone(), uid)
    }

    /// Keeps what only the stored result knows: when it was first seen, and an offender whose Event has expired.
    pub fn continue_from(&mut self, stored: &Self) {
        self.timestamp = stored.timestamp;
        // A write from before the trouble began, such as one that undid an earlier restart, is not to blame for it.
        let stored_offence = stored.time(OFFENCE_TIME);
        if stored_offence <= self.time(OFFENCE_TIME) || stored_offence < self.time(SINCE) {
            return;
        }
        self.properties
            .retain(|name, _| !OFFENDER_PROPERTIES.contains(&name.as_str()));
        for name in OFFENDER_PROPERTIES {
            if let Some(value) = stored.properties.get(name) {
                self.properties.insert(name.to_owned(), value.clone());
            }
        }
    }

    fn time(&self, property: &str) -> Option<Timestamp> {
        self.properties.get(property)?.parse().ok()
    }
}

/// Whether this finding's write did the damage that the check saw.
fn explains(record: &RecordedFinding, checked: &CheckResult) -> bool {
    let finding = &record.finding;
    finding.workload.uid == checked.workload.uid
        && RULE_OF_CHECK.contains(&(checked.check, finding.rule.name))
        && checked.since.is_none_or(|since| record.last_seen >= since)
        && finding.effect != Effect::Superseded
        && !finding.action.saved_the_value()
}

fn offender_properties(record: &RecordedFinding) -> BTreeMap<String, String> {
    let offender = &record.finding.offender;
    let mut properties = vec![
        ("offender", offender.describe().to_string()),
        ("user", offender.user.clone()),
        ("hint", record.finding.hint.to_string()),
        (OFFENCE_TIME, record.last_seen.to_string()),
    ];
    // A guess shows only in `offender`, where it says "probably".
    if let Some(manager) = offender.proven_manager() {
        properties.push(("manager", manager.to_owned()));
    }
    properties
        .into_iter()
        .map(|(name, value)| (name.to_owned(), printable(&value).into_owned()))
        .collect()
}
