//! `scan` and `stale` for a process that watches: what to watch, what to keep of it, and a sweep that makes no request.

mod object;
mod sweep;

pub use object::{ObjectReader, WatchedObject};
pub use sweep::{RecordWrite, Records, StalePods, Sweeper};
