//! What both ways to restart work with.

use std::num::NonZeroUsize;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::live_workload::LiveWorkload;
use crate::cli::wait::{Deadline, Waiter};
use crate::cluster::Cluster;
use crate::workload::Target;
use crate::workload::markers::Markers;

const READS_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub cluster: &'a Cluster,
    pub markers: &'a Markers,
    pub deadline: Deadline,
    pub parallel: NonZeroUsize,
    pub is_dry: bool,
}

impl<'a> Run<'a> {
    /// It fails if a target is not there.
    pub async fn waiter(self, targets: &[Target]) -> Result<Waiter<'a>> {
        Waiter::find(self.cluster, self.markers, targets, self.deadline).await
    }

    /// The waiter's workloads with their pods, in the same order.
    pub async fn read_pods(self, waiter: &Waiter<'_>) -> Result<Vec<LiveWorkload>> {
        let reads = stream::iter(waiter.workloads())
            .map(|workload| LiveWorkload::read(self.cluster, self.markers, workload))
            .buffered(READS_AT_ONCE);
        let all = async { Ok(reads.try_collect().await?) };
        self.deadline.bound(self.cluster, all).await
    }

    /// Waits for the next whole second of the API server's clock, and returns it.
    ///
    /// Kubernetes keeps whole seconds. After this, no new pod shares its time with an old pod or with a source's write.
    pub async fn next_second(self) -> Timestamp {
        let now = self.cluster.now();
        let rest = SignedDuration::from_secs(1) - SignedDuration::new(0, now.subsec_nanosecond());
        tokio::time::sleep(rest.unsigned_abs()).await;
        now + rest
    }
}
