//! Reads findings out of the guard's saved output and the API server's audit log.

mod file;
mod line;
mod wrapper;

pub use file::for_each_finding;
