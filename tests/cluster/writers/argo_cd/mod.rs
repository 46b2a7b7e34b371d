//! Argo CD's real application controller and repo server.

mod application;
mod fixes;
mod install_example;
mod restarter;
mod servers;
