//! The monitor, as a local process with the chart's arguments and account. `tests/pods` has it on real pods.

mod chart;
mod faults;
mod records;
mod setting;
mod signals;
mod watches;
