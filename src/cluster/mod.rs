//! The commands' one way to the API server: paged, bounded in time, and with errors that name their cause in one line.

pub mod access;
mod client;
mod clock;
pub mod discovery;
mod error;
pub mod eviction;
pub mod lease;
mod lists;
mod metadata;
mod query;
mod session;
mod transport;
mod watch;
pub mod writes;

pub use client::Cluster;
pub use error::Error;
pub use query::{Query, checked};
pub use session::Session;
pub use watch::Update;
