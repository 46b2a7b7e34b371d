//! The restarter as a local process with the chart's account, beside the stand-in for kubelets.

mod chart;
mod choices;
mod faults;
mod halts;
pub mod setting;
