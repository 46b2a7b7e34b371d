//! What `stale`, `restart` or the restarter has checked, for an auditor.
//!
//! This is a stored format: fields may be added, never changed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::report::Report;
use super::survey::Checked;
use crate::cluster::Cluster;
use crate::workload::{WorkloadRef, whole_second};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    format_version: u32,
    time: Timestamp,
    /// None if the command failed before it had a cluster, or before that cluster named the user.
    cluster: Option<String>,
    user: Option<String>,
    command: String,
    version: &'static str,
    #[serde(flatten)]
    pub checked: Checked,
    pub excluded: BTreeSet<WorkloadRef>,
    gaps: Vec<String>,
    remarks: Vec<String>,
    exit_code: u8,
    #[serde(skip)]
    clock: Option<Cluster>,
}

impl Receipt {
    pub fn new(command: String) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            time: Timestamp::now(),
            cluster: None,
            user: None,
            command,
            version: env!("CARGO_PKG_VERSION"),
            checked: Checked::default(),
            excluded: BTreeSet::new(),
            gaps: Vec::new(),
            remarks: Vec::new(),
            exit_code: 2,
            clock: None,
        }
    }

    pub fn of_the_restarter(cluster: &Cluster, user: Option<String>) -> Self {
        Self {
            cluster: Some(cluster.url().to_owned()),
            clock: Some(cluster.clone()),
            user,
            ..Self::new("rollout-guard restarter".to_owned())
        }
    }

    /// A cluster that does not answer fails the command itself.
    pub async fn note_cluster(&mut self, cluster: &Cluster) {
        self.cluster = Some(cluster.url().to_owned());
        self.clock = Some(cluster.clone());
        self.user = cluster.user_name().await.ok().flatten();
    }

    pub fn conclude<T>(&mut self, report: &Report<T>) {
        self.time = whole_second(self.clock.as_ref().map_or(Timestamp::now(), Cluster::now));
        self.gaps = report.gaps.iter().map(|gap| format!("{gap:#}")).collect();
        self.remarks.clone_from(&report.remarks);
        self.exit_code = report.exit_code();
    }
}
