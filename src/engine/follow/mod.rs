//! Follows rollouts until they have really replaced every pod.

mod causes;
mod events;
mod findings;
mod followed;
mod follower;
mod live_snapshot;
mod reader;
mod run;
mod scope;

use std::time::Duration;

use anyhow::Result;

pub use self::followed::Followed;
pub use self::follower::Follower;
use super::deadline::Deadline;
use super::progress::{Progress, Tell};
use crate::cluster::Cluster;
use crate::workload::Target;
use crate::workload::markers::Markers;

#[derive(Clone, Copy)]
pub struct FollowOptions {
    pub deadline: Deadline,
    /// How long new pods have to stay ready.
    pub settle: Duration,
    /// With this set, a violation fails its workload, and unreadable Events fail the whole job.
    pub is_strict: bool,
}

/// Tells each workload's progress and, unless it fails, one result for each.
pub async fn wait_for(
    cluster: &Cluster,
    markers: &Markers,
    targets: &[Target],
    options: FollowOptions,
    tell: &mut Tell<'_>,
) -> Result<()> {
    let FollowOptions {
        deadline,
        settle,
        is_strict,
    } = options;
    let mut follower = Follower::find(cluster, markers, targets, deadline, is_strict).await?;
    if !settle.is_zero() {
        for followed in &mut follower.workloads {
            followed.watch_health(settle, None);
        }
    }
    let between_looks = async |follower: &mut Follower, tell: &mut Tell| {
        tell_results(follower, tell);
        Ok(())
    };
    let outcome = follower.run(between_looks, tell).await;
    follower.accept_passed(tell);
    tell_results(&mut follower, tell);
    outcome
}

fn tell_results(follower: &mut Follower, tell: &mut Tell) {
    for (_place, result) in follower.results.drain(..) {
        tell(Progress::Result(Box::new(result)));
    }
}
