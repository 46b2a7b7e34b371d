//! A watch that falls silent, and one that cannot begin.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::setting::*;
use crate::harness::{Cluster, eventually};

#[test]
#[ignore = "needs a control plane"]
fn a_watch_that_falls_silent_is_a_gap_until_it_has_caught_up() {
    const LARGE: usize = 500_000;
    let cluster = Cluster::start();
    install(&cluster, RECORDING);
    write_db(&cluster, "default", password("first"));
    deploy_web(&cluster, "default");
    let (monitor, proxy) = monitor_behind_a_proxy(&cluster);
    await_record(&cluster, "default");

    // Only the Secrets' watch carries that much, and so does each one that replaces it.
    proxy.fall_silent_after(Some(LARGE / 2));
    write_db(&cluster, "default", password(&"x".repeat(LARGE)));
    let written = Timestamp::now();
    monitor.port.await_gap("cannot watch Secrets");
    println!("a gap after {:#}", Timestamp::now().duration_since(written));
    let gaps = monitor.port.gaps();
    assert!(
        gaps.contains("fallen silent") && gaps.lines().count() == 1,
        "{gaps}"
    );

    proxy.fall_silent_after(None);
    monitor.port.await_samples(&[WEB_IS_STALE]);
}

#[test]
#[ignore = "needs a control plane"]
fn lists_that_fail_back_off() {
    const TRIES: usize = 6;
    let rule = json!({"level": "Metadata", "verbs": ["list"], "users": ["system:serviceaccount:rollout-guard:rollout-guard-monitor"], "omitStages": ["RequestReceived"]});
    let cluster = Cluster::with_audit_log(rule);
    cluster.namespace("bank", "");
    let install = install(
        &cluster,
        r#"--set monitor.enabled=true --set "monitor.namespaces={bank,default}""#,
    );
    cluster
        .sh("kubectl delete rolebinding rollout-guard-monitor -n bank")
        .ok();
    let _monitor = install.start_monitor();

    // The cluster has no Rollouts, and the monitor may not read `bank`.
    for (path, code) in [("default/rollouts", 404), ("bank/pods", 403)] {
        let tries = eventually("a pause of eight seconds", || {
            let mut times = BTreeMap::new();
            for line in cluster.sh("cat audit.log").stdout.lines() {
                let event: Value = serde_json::from_str(line).ok()?;
                if event["requestURI"].as_str()?.contains(path)
                    && event["responseStatus"]["code"] == code
                {
                    let time: Timestamp =
                        event["requestReceivedTimestamp"].as_str()?.parse().ok()?;
                    times.insert(time.as_second(), time);
                }
            }
            let times = Vec::from_iter(times.into_values());
            let is_long = |pair: &[Timestamp]| {
                pair[1].duration_since(pair[0]) >= SignedDuration::from_secs(8)
            };
            times.windows(2).position(is_long)
        });
        assert!(tries <= TRIES, "{path}: {tries}");
    }
}
