//! How long a liveness probe needs to end a container that has never worked.

use jiff::SignedDuration;

use crate::workload::json::Json;

/// A program that ignores SIGTERM uses its whole grace period. One that asks for more than this has a handler.
const LONGEST_GRACE_SECONDS: i64 = 60;
const SECONDS_TO_REPORT: i64 = 2;

/// From the container's start until the pod's status shows its end. The defaults are those of Kubernetes.
pub fn time_to_end(probe: Json, grace_of_pod: Option<Json>) -> SignedDuration {
    let number = |json: Option<Json>| Some(i64::from(json?.text().parse::<i32>().ok()?));
    let setting = |name: &str| number(probe.at(&[name]).ok()?);

    let delay = setting("initialDelaySeconds").unwrap_or(0);
    let timeout = setting("timeoutSeconds").unwrap_or(1);
    let period = setting("periodSeconds").unwrap_or(10).max(timeout);
    let failures = setting("failureThreshold").unwrap_or(3);
    let grace = setting("terminationGracePeriodSeconds").or(number(grace_of_pod));
    let grace = grace.unwrap_or(30).min(LONGEST_GRACE_SECONDS);
    SignedDuration::from_secs(delay + period * failures + timeout + grace + SECONDS_TO_REPORT)
}
