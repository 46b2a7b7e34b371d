//! `rollout-guard stale` and `rollout-guard restart`, after a Secret has changed.

mod advice;
mod errors;
mod evict;
mod proof;
mod restart;
mod rollouts;
mod scope;
pub mod setting;
mod stale;
mod trial;
