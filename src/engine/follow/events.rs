//! Reads the guard's Events for a wait, and brings them into its results.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::findings::{Findings, blame};
use crate::cluster::Cluster;
use crate::engine::deadline::Deadline;
use crate::engine::findings::{self, RecordedFinding};
use crate::engine::progress::{OnProgress, Progress};
use crate::engine::workload_result::WorkloadResult;
use crate::history::{Ending, RolloutStatus};
use crate::workload::WorkloadRef;

/// The guard writes an Event a moment after the write that it is about.
const EVENT_DELAY: Duration = Duration::from_secs(1);
/// The guard counts a repeat into its Event up to five seconds late.
const REPEAT_DELAY: Duration = Duration::from_secs(5);

const STRICT_NEEDS_EVENTS: &str = "--strict has to read the guard's Events";

pub(super) struct GuardEvents<'a> {
    cluster: &'a Cluster,
    /// When the wait began, by the API server's clock.
    began: Timestamp,
    /// A violation fails the wait, and so do Events that cannot be read.
    is_strict: bool,
    /// By the workload's uid.
    findings: HashMap<String, Findings>,
    has_remarked_on_failure: bool,
    is_forbidden: bool,
}

impl<'a> GuardEvents<'a> {
    pub fn new(cluster: &'a Cluster, began: Timestamp, is_strict: bool) -> Self {
        Self {
            cluster,
            began,
            is_strict,
            findings: HashMap::new(),
            has_remarked_on_failure: false,
            is_forbidden: false,
        }
    }

    pub fn about(&self, workload: &WorkloadRef) -> &Findings {
        static NONE: Findings = Findings(Vec::new());
        self.findings.get(&workload.uid).unwrap_or(&NONE)
    }

    /// Reads the Events about these workloads again, with one request for each namespace.
    pub async fn refresh(
        &mut self,
        workloads: &[&WorkloadRef],
        deadline: Deadline,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<()> {
        let mut by_namespace: BTreeMap<&str, Vec<&WorkloadRef>> = BTreeMap::new();
        for workload in workloads {
            let namespace = by_namespace.entry(&workload.namespace).or_default();
            namespace.push(*workload);
        }
        for (namespace, workloads) in by_namespace {
            if self.is_forbidden {
                break;
            }
            let cluster = self.cluster;
            let read = async || match workloads[..] {
                [only] => findings::about(cluster, only).await,
                _ => findings::list(cluster, Some(namespace)).await,
            };
            if self.is_strict {
                let list = deadline.persist(&read).await;
                let list = list.context(STRICT_NEEDS_EVENTS)?;
                if let Some(unreadable) = list.unreadable.into_iter().next() {
                    return Err(unreadable).context(STRICT_NEEDS_EVENTS);
                }
                self.keep(list.records);
                continue;
            }
            match read().await {
                Ok(list) => {
                    if let Some(unreadable) = list.unreadable.first() {
                        self.remark_once(unreadable, on_progress);
                    }
                    self.keep(list.records);
                }
                Err(error) => {
                    self.is_forbidden = error.is_forbidden();
                    self.remark_once(&error, on_progress);
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, records: Vec<RecordedFinding>) {
        let mut fresh: HashMap<String, Findings> = HashMap::new();
        for record in records {
            let uid = record.finding.workload.uid.clone();
            fresh.entry(uid).or_default().0.push(record);
        }
        self.findings.extend(fresh);
    }

    fn remark_once(&mut self, error: &dyn std::error::Error, on_progress: &mut OnProgress<'_>) {
        if !self.has_remarked_on_failure {
            self.has_remarked_on_failure = true;
            on_progress(Progress::Remark(format!(
                "not checked: the guard's Events, which name an offender and show an undone restart whose revision is gone: {error}"
            )));
        }
    }

    /// How long an Event that bears on this ending may still take to come.
    pub fn delay_for(&self, workload: &WorkloadRef, status: &RolloutStatus) -> Duration {
        let findings = self.about(workload);
        if let Some(reverted) = &status.reverted {
            let may_come = !self.is_forbidden && findings.about(reverted).is_none();
            return if may_come {
                EVENT_DELAY
            } else {
                Duration::ZERO
            };
        }
        let is_settled = status.ending != Some(Ending::Done)
            || findings.latest_violation_since(self.began).is_some();
        if !self.is_strict || is_settled {
            return Duration::ZERO;
        }
        // Only an Event that was written a short time ago holds a repeat back.
        match findings.latest_violation_since(self.began - 2 * REPEAT_DELAY) {
            Some(_) => REPEAT_DELAY + EVENT_DELAY,
            None => EVENT_DELAY,
        }
    }

    /// Under --strict, a workload is done only once its last Events have been read.
    pub fn leave_in_doubt(&self, status: &RolloutStatus) -> bool {
        self.is_strict && status.ending == Some(Ending::Done)
    }

    /// Names who undid the restart, or else reports a violation that happened during the wait.
    pub fn complete(
        &self,
        result: &mut WorkloadResult,
        status: &RolloutStatus,
        on_progress: &mut OnProgress<'_>,
    ) {
        let findings = self.about(&result.workload);
        if let Some(reverted) = &status.reverted {
            if let Some(finding) = findings.about(reverted) {
                let (change, offender) = (finding.change, finding.offender.describe());
                blame(result, finding, &format!("It was {change} by {offender}."));
                if let (Some(hint), Some(command)) = (&mut result.hint, &status.hint) {
                    *hint += &format!(" To replace the old pods now, run: {command}");
                }
            }
            return;
        }
        let Some(finding) = findings.latest_violation_since(self.began) else {
            return;
        };
        let (action, story) = (finding.action, finding.story());
        let sentence = format!("During the wait the guard {action} a violation: {story}");
        if self.is_strict {
            result.result = Ending::Violation;
            blame(result, finding, &sentence);
        } else {
            let workload = &result.workload;
            on_progress(Progress::Remark(format!(
                "{workload}: {sentence} --strict fails on this."
            )));
        }
    }
}
