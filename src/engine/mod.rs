//! The commands' jobs. Each takes plain options, sends its progress as values and returns what it has found.
//!
//! Flags, printing and signals belong to `cli`.

pub mod findings;
mod since;

pub use since::Since;
