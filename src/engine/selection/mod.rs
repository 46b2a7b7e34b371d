//! Turns names, a selector or files into the workloads to follow, and keeps what had to be left out.

mod left_out;
mod manifests;
mod selected;

pub use manifests::Manifests;
pub use selected::Selected;
