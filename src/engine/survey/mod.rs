//! Which pods are stale here? One survey over a snapshot, whether lists or watches have filled it.

mod checked;
mod copies;
mod from_cluster;
mod from_watches;
mod judged;
mod owners;
mod record_keeper;
mod records;
mod report;
mod revisions;
mod sources;
pub mod versions;

pub use checked::Checked;
pub use from_cluster::{Question, take};
pub use from_watches::{StalePods, Sweeper};
pub use judged::Survey;
pub use record_keeper::{RecordWrite, Records};

#[cfg(test)]
mod tests;
