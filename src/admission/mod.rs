//! AdmissionReviews in and out.
//!
//! kube's admission types are not used: they parse whole objects, and write a patch and a denial in forms that the
//! API server misreads.

mod request;
mod response;

pub use request::{NotAReview, Review};
pub use response::Verdict;

#[cfg(test)]
pub mod cases;
#[cfg(test)]
mod tests;
