//! The standing process that finishes rotations. While it holds the Lease, it has the engine reconcile each namespace in
//! which something has changed.
//!
//! It writes Rotations, Events, markers and evictions, and never reads a source.

mod board;
mod controller;
mod run;
mod turns;

pub use run::Restarter;
