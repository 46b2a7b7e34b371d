//! The restarter's memory, its cost at rest, how soon it acts, and its cap.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::{Cluster, Install, Process, Rotations, annotated, next_second, until};
use crate::monitor::{REST, SECRET_BYTES, WORKLOADS, await_last_write, writes_to};
use crate::rotated_cluster::{self, ROTATED_EVERY, WORKLOADS_PER_SECRET};
use crate::{against, cpu_time, median};

pub const PARTS: &[crate::Part] = &[("restarter", restarter), ("namespaces", namespaces)];

const VALUES: &str = "--set monitor.enabled=true,monitor.recordSources=true,restarter.enabled=true";
const QUIET_SECONDS: i64 = 10;
const ROTATIONS: usize = 5;
const NAMESPACES: usize = 200;
const PARALLEL: usize = 5;
/// All that the restarter may write, but Leases.
const WRITTEN: &[&str] = &["rotations", "events", "deployments", "pods"];

fn restarter() {
    let mut peaks = Vec::new();
    for workloads in [WORKLOADS / 10, WORKLOADS] {
        let cluster = rotated_cluster::start(workloads, SECRET_BYTES);
        let opt_in = annotated(&[("restart-on", "*")]);
        cluster
            .api
            .send("PATCH", "/api/v1/namespaces/default", &opt_in)
            .ok();
        let values = format!("{VALUES},restarter.quietPeriod={QUIET_SECONDS}s");
        let install = Install::without_replicas(&cluster, "deploy/chart", &values);
        let monitor = install.start_monitor();
        await_last_write(&cluster);
        let began = Instant::now();
        let restarter = install.start_restarter(None);
        println!(
            "{workloads} workloads: ready after {:.1} s",
            began.elapsed().as_secs_f64()
        );

        let unrotated = (0_usize..).filter(|it| !it.is_multiple_of(ROTATED_EVERY));
        let seconds = Vec::from_iter(unrotated.take(ROTATIONS).map(|it| rotate(&cluster, it)));
        let slowest = seconds.iter().copied().fold(0.0, f64::max);
        println!(
            "  seconds from the end of the quiet period to the first marker: median {:.2}, slowest {}",
            median(&seconds),
            against(5.0, slowest)
        );

        await_last_write(&cluster);
        let (cpu, writes) = (cpu_time(&restarter.process), writes_to(&cluster, WRITTEN));
        std::thread::sleep(REST);
        let percent = (cpu_time(&restarter.process) - cpu) / REST.as_micros() as f64 * 100.0;
        println!("  percent of a core at rest: {}", against(2.0, percent));
        let writes = writes_to(&cluster, WRITTEN) - writes;
        println!(
            "  writes at rest, but to the Lease: {}",
            against(0.0, writes as f64)
        );
        assert_eq!(restarter.port.gaps(), "");
        let peak = restarter.process.peak_mib().unwrap();
        println!("  peak MiB: {}", against(150.0, peak));
        println!(
            "  the monitor's peak MiB: {}",
            against(200.0, monitor.process.peak_mib().unwrap())
        );
        peaks.push(peak);
    }
    println!(
        "memory, ten times the workloads: {}",
        against(10.0, peaks[1] / peaks[0])
    );
}

/// The seconds to the first marker. No controller runs, so the readers are then deleted, and the Rotation ends.
fn rotate(cluster: &Cluster, secret: usize) -> f64 {
    let name = format!("secret-{secret:06}");
    let rotations = Rotations::of(&cluster.api, "default", &name, next_second());
    let patch = json!({"stringData": {"password": "y".repeat(SECRET_BYTES)}});
    let quiet = Timestamp::now() + SignedDuration::from_secs(QUIET_SECONDS);
    let path = format!("/api/v1/namespaces/default/secrets/{name}");
    cluster.api.send("PATCH", &path, &patch).ok();

    let numbers = (0..WORKLOADS_PER_SECRET).map(|it| secret * WORKLOADS_PER_SECRET + it);
    let readers = Vec::from_iter(
        numbers.map(|it| cluster.workload("default", "Deployment", &format!("web-{it:06}"))),
    );
    until("a marker", || {
        readers.iter().any(|it| it.marker().is_string())
    });
    let seconds = Timestamp::now().duration_since(quiet).as_secs_f64();

    for reader in readers.iter().rev() {
        cluster.api.send("DELETE", &reader.path(), &json!({})).ok();
        for pod in 0..3 {
            let path = format!("/api/v1/namespaces/default/pods/{}-{pod}", reader.name);
            cluster.api.send("DELETE", &path, &json!({})).ok();
        }
    }
    rotations.await_phase("Done");
    seconds
}

fn namespaces() {
    let cluster = Cluster::start();
    let values =
        format!("{VALUES},restarter.quietPeriod={QUIET_SECONDS}s,restarter.parallel={PARALLEL}");
    let install = Install::without_replicas(&cluster, "deploy/chart", &values);
    let (_monitor, restarter) = (install.start_monitor(), install.start_restarter(None));
    let names = Vec::from_iter((0..NAMESPACES).map(|number| format!("team-{number}")));
    let secret =
        |password| json!({"metadata": {"name": "db"}, "stringData": {"password": password}});
    let secrets = |namespace| format!("/api/v1/namespaces/{namespace}/secrets");
    let container =
        json!({"name": "app", "image": "app:1", "envFrom": [{"secretRef": {"name": "db"}}]});
    let mut reader = annotated(&[("restart-on", "*")]);
    reader["spec"] = json!({"replicas": 1, "template": {"spec": {"containers": [container]}}});
    for namespace in &names {
        cluster.namespace(namespace, "");
        cluster
            .api
            .send("POST", &secrets(namespace), &secret("old"))
            .ok();
        cluster
            .workload(namespace, "Deployment", "web")
            .create_with(reader.clone());
    }
    for namespace in &names {
        cluster.workload(namespace, "Deployment", "web").settle();
    }
    await_last_write(&cluster);

    // A watch shows every version of every Rotation, in order.
    let watch = cluster.spawn("kubectl get --raw '/apis/rollout-guard.dev/v1alpha1/rotations?watch=true&timeoutSeconds=3600'");
    let began = Instant::now();
    for namespace in &names {
        cluster
            .api
            .send(
                "PATCH",
                &format!("{}/db", secrets(namespace)),
                &secret("new"),
            )
            .ok();
    }
    let done = || restarter.port.metrics().matches(r#"phase="Done""#).count();
    for number in 1..=NAMESPACES {
        until("another Rotation to be done", || {
            std::thread::sleep(Duration::from_millis(200));
            done() >= number
        });
    }
    println!(
        "{NAMESPACES} namespaces: all are Done after {:.0} s",
        began.elapsed().as_secs_f64()
    );
    println!(
        "  most Rotations Running at once: {}",
        against(PARALLEL as f64, most_running(&watch) as f64)
    );
    let deployments = cluster
        .api
        .list("/apis/apps/v1/deployments?labelSelector=app%3Dweb");
    assert!(
        deployments
            .iter()
            .all(|it| it["metadata"]["generation"] == 2)
    );
    println!("  peak MiB: {:.0}", restarter.process.peak_mib().unwrap());
}

fn most_running(watch: &Process) -> usize {
    let (mut running, mut most) = (std::collections::HashSet::new(), 0);
    for line in watch.stdout().lines() {
        let rotation = serde_json::from_str::<Value>(line).unwrap()["object"].take();
        let namespace = rotation["metadata"]["namespace"].to_string();
        if rotation["status"]["phase"] == "Running" {
            running.insert(namespace);
        } else {
            running.remove(&namespace);
        }
        most = most.max(running.len());
    }
    most
}
