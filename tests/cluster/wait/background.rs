//! A wait that runs while a test goes on.

use crate::harness::{Process, Workload, until};

/// Starts a wait, and returns when it has said this.
pub fn waiting(workload: &Workload, flags: &str, says: &str) -> Process {
    let mut wait = workload.cluster.spawn(&format!(
        "rollout-guard wait {} --settle 0 {flags}",
        workload.target()
    ));
    until(says, || {
        assert!(wait.is_running(), "{}{}", wait.stdout(), wait.stderr());
        wait.stderr().contains(says)
    });
    wait
}
