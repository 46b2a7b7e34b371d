//! The restarter's job in one namespace: it keeps the Rotations, and runs `restart`'s step for one of them at a time.
//!
//! A Rotation is stored before anything is done on its word, so the work can end at any `await`.

mod contents;
mod events;
mod look;
mod moves;
mod packed_run;
mod proof;
mod reconcile;
mod run;
mod store;
mod visit;

pub use reconcile::NamespaceMemory;
pub use visit::{Notice, Reconciler};
