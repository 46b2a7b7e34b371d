//! What the restarter shows of itself: its gaps and its metrics.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::engine::watches::Watches;
use crate::history::Ending;
use crate::report::{Gaps, ProcessStatus};

/// The part that has posted a gap.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Watches,
    Lease,
    Namespace(String),
}

#[derive(Default)]
pub struct Board {
    pub gaps: Gaps<Part>,
    /// The gauge of Rotations comes from these at each scrape, so a replica that stands by has it too.
    pub watches: OnceLock<Arc<[Watches]>>,
    restarts: Family<[(&'static str, &'static str); 1], Counter>,
    has_started: AtomicBool,
}

impl Board {
    pub fn note_started(&self) {
        if !self.has_started.swap(true, Relaxed) {
            tracing::info!("started");
        }
    }

    pub fn count_a_restart(&self, result: Ending) {
        self.restarts
            .get_or_create(&[("result", result.into())])
            .inc();
    }
}

impl ProcessStatus for Board {
    fn has_started(&self) -> bool {
        self.has_started.load(Relaxed)
    }

    fn gaps(&self) -> Vec<String> {
        let mut gaps = self.gaps.all();
        if !self.has_started() {
            gaps.push("the restarter is still starting".to_owned());
        }
        gaps
    }

    fn metrics(&self) -> String {
        let rotations = Family::<[(&str, String); 2], Gauge>::default();
        let watches = self.watches.get().into_iter().flat_map(|it| it.iter());
        for rotation in watches.flat_map(Watches::rotations) {
            let labels = [
                ("phase", rotation.status.phase.to_string()),
                ("workload_namespace", rotation.metadata.namespace.clone()),
            ];
            rotations.get_or_create(&labels).inc();
        }
        let gaps: Gauge = Gauge::default();
        gaps.set(self.gaps().len() as i64);

        let mut registry = Registry::with_prefix("rollout_guard");
        registry.register("rotations", "Rotations in this phase", rotations);
        registry.register(
            "restarts",
            "Workloads whose restart by the restarter has ended with this result",
            self.restarts.clone(),
        );
        registry.register(
            "restarter_gaps",
            "Things that keep the restarter from its work now",
            gaps,
        );
        let mut page = String::new();
        encode(&mut page, &registry).expect("a String takes any text");
        page
    }
}
