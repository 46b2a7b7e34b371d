//! Reads workloads and their history, from a cluster or a dump: the work behind `scan`, `wait`, `events` and `doctor`.

mod cluster;
pub mod doctor;
pub mod events;
mod family;
mod kind;
mod record;
pub mod scan;
mod stored;
pub mod wait;

pub use cluster::{Cluster, Error, Query};
pub use kind::{Kind, Target};
pub use record::Record;
