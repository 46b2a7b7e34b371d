//! Restarts workloads, and proves that their pods were replaced. `restart` and `wait --restart` both write through this.

mod candidates;
mod exclusion;
mod proof;
mod refusals;
mod rights;
mod run;
mod scope;
mod summary;

pub use self::exclusion::Exclusion;
pub use self::run::Restart;
pub use self::scope::RestartScope;
