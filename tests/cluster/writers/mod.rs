//! The real programs that undo restarts, and the fixes that the guard prints for them.
//! `scripts/with-writers` installs the programs.

mod argo_cd;
mod chart;
mod drill;
mod flux;
mod helm;
mod hint;
mod kubectl;
mod network_namespace;
mod opentofu;
mod restart;
mod rollouts;
