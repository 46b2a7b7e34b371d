//! The loop around a run's step: it reads and writes what the step asks for, and tells the progress and the results.

mod causes;
mod events;
mod eviction_lease;
mod findings;
mod follower;
mod live_snapshot;
mod narrator;
mod options;
pub mod prerequisites;
mod reader;
mod reporter;
mod scope;
mod writer;

use anyhow::{Result, bail};
use jiff::SignedDuration;

pub use self::follower::{Decided, Follower};
pub use self::options::FollowOptions;
pub use self::reader::{Reader, Reading};
use super::progress::OnProgress;
use crate::cluster::Cluster;
use crate::history::Ending;
use crate::history::restart::{RunOptions, RunState};
use crate::workload::Target;
use crate::workload::markers::Markers;

/// Tells each workload's progress and, unless it fails, one result for each.
pub async fn wait_for(
    cluster: &Cluster,
    markers: &Markers,
    targets: &[Target],
    settle: Option<SignedDuration>,
    options: &FollowOptions,
    on_progress: &mut OnProgress<'_>,
) -> Result<()> {
    let finding = Reader::find(cluster, markers, targets);
    let (reader, first) = options.deadline.bound(cluster, finding).await?;
    let clock = options.start_the_clock(options.began(cluster), cluster.now());
    let histories = first.histories(targets);
    let run = RunState::following(&histories, RunOptions::all_at_once(settle), clock);
    let mut follower = Follower::new(reader, run, options);
    follower.follow(first, on_progress).await?;
    let mut results = follower.results().iter();
    if let Some(gone) = results.find(|it| it.result == Ending::Deleted) {
        bail!("{} is not found any more", gone.workload);
    }
    Ok(())
}
