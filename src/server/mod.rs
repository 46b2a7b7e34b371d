//! The webhook process: its two ports, its background tasks and its graceful stop.

mod admin;
mod body;
mod connections;
mod lifecycle;
mod listener;
mod shutdown;
mod supervisor;
mod webhook;

#[cfg(feature = "workbench")]
pub use body::BodyBudget;
pub use lifecycle::{Server, runtime};
pub use listener::Listener;
pub use shutdown::{Shutdown, stop_signals};

#[cfg(test)]
mod tests;
