//! Fills a cluster with workloads that read Secrets, of which some have been rotated.
//!
//! It writes straight to etcd, since 85,000 calls to the API server would take minutes. What it writes are copies of
//! objects as the API server has stored them: in protobuf, with their defaults and managedFields.

use std::ops::Range;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::{Client, Cluster, until};

pub const WORKLOADS_PER_SECRET: usize = 2;
/// One Secret in this many was written after its readers had started.
pub const ROTATED_EVERY: usize = 10;
/// etcd takes 128 writes in one transaction, and a workload is five.
const WORKLOADS_AT_ONCE: usize = 20;
/// Kubernetes keeps its times in whole seconds.
const LATER: Duration = Duration::from_secs(2);

/// A copy has a number in place of these zeros. Protobuf needs each text to keep its length.
const WORKLOAD: &str = "web-000000";
const SECRET: &str = "secret-000000";
const UID_DIGITS: usize = 8;

/// One key of etcd.
struct Stored {
    key: Vec<u8>,
    value: Vec<u8>,
    uid: String,
}

/// A cluster with this many workloads, and no controllers.
pub fn start(workloads: usize, secret_bytes: usize) -> Cluster {
    let cluster = Cluster::without_controllers("");
    let old_secret = [make_secret(&cluster, secret_bytes)];
    std::thread::sleep(LATER);
    let workload = make_workload(&cluster);
    std::thread::sleep(LATER);
    let rotated_secret = [make_secret(&cluster, secret_bytes)];

    let first_readers = (0..workloads).step_by(WORKLOADS_PER_SECRET);
    let (of_rotated, of_old): (Vec<_>, Vec<_>) = first_readers
        .partition(|number| (number / WORKLOADS_PER_SECRET).is_multiple_of(ROTATED_EVERY));
    // In the order of their times, since `stale` also compares resource versions.
    copy(&cluster, &old_secret, &of_old);
    copy(&cluster, &workload, &Vec::from_iter(0..workloads));
    copy(&cluster, &rotated_secret, &of_rotated);

    // With this resource version, the answer comes from the API server's cache.
    let last = workloads - 1;
    let last_pod = format!("/api/v1/namespaces/default/pods/web-{last:06}-2?resourceVersion=0");
    until("the API server to catch up", || {
        cluster.api.fetch(&last_pod).code == 200
    });
    cluster
}

/// Secrets with these numbers, which must be past those of the workloads' own.
pub fn add_unread_secrets(cluster: &Cluster, numbers: Range<usize>, bytes: usize) {
    // The sample takes the name of the first Secret for a moment.
    let first = format!("/api/v1/namespaces/default/secrets/{SECRET}");
    cluster.api.send("DELETE", &first, &json!({})).ok();
    let sample = [make_secret(cluster, bytes)];
    let readers = [0]
        .into_iter()
        .chain(numbers)
        .map(|it| it * WORKLOADS_PER_SECRET);
    copy(cluster, &sample, &Vec::from_iter(readers));
}

/// Writes the samples once for each of these workloads.
fn copy(cluster: &Cluster, samples: &[Stored], numbers: &[usize]) {
    let etcd = Client::new(&cluster.etcd_url, b"");
    for batch in numbers.chunks(WORKLOADS_AT_ONCE) {
        let writes: Vec<_> = batch
            .iter()
            .flat_map(|number| writes_for(samples, *number))
            .collect();
        etcd.send("POST", "/v3/kv/txn", &json!({ "success": writes }))
            .ok();
    }
}

fn writes_for(samples: &[Stored], number: usize) -> Vec<Value> {
    let secret = number / WORKLOADS_PER_SECRET;
    let mut renames = vec![
        (WORKLOAD, format!("web-{number:06}")),
        (SECRET, format!("secret-{secret:06}")),
    ];
    for Stored { uid, .. } in samples {
        renames.push((uid, format!("{number:0UID_DIGITS$}{}", &uid[UID_DIGITS..])));
    }
    let put = |sample: &Stored| {
        let [key, value] = [&sample.key, &sample.value]
            .map(|bytes| BASE64_STANDARD.encode(renamed(bytes, &renames)));
        json!({"requestPut": {"key": key, "value": value}})
    };
    samples.iter().map(put).collect()
}

fn renamed(bytes: &[u8], renames: &[(&str, String)]) -> Vec<u8> {
    let mut copy = bytes.to_vec();
    for (old, new) in renames {
        for start in memchr::memmem::find_iter(bytes, old) {
            copy[start..start + old.len()].copy_from_slice(new.as_bytes());
        }
    }
    copy
}

fn make_secret(cluster: &Cluster, bytes: usize) -> Stored {
    let secret =
        json!({"metadata": {"name": SECRET}, "stringData": {"password": "x".repeat(bytes)}});
    let created = cluster
        .api
        .send("POST", "/api/v1/namespaces/default/secrets", &secret);
    take_out_of_etcd(cluster, &created.ok())
}

/// A Deployment, its ReplicaSet and three running pods.
fn make_workload(cluster: &Cluster) -> Vec<Stored> {
    let env: Vec<_> = (0..10)
        .map(|number| json!({"name": format!("SETTING_{number}"), "value": "some value"}))
        .collect();
    let container = json!({"name": "app", "image": "app:1", "env": env, "envFrom": [{"secretRef": {"name": SECRET}}]});
    let spec = json!({"containers": [container]});
    let mut objects: Vec<Value> = Vec::new();
    for kind in ["Deployment", "ReplicaSet"] {
        let sample = cluster.workload("default", kind, WORKLOAD);
        let patch = json!({"metadata": {"ownerReferences": objects.last().map(owned_by)}, "spec": {"template": {"spec": spec}}});
        objects.push(
            cluster
                .api
                .send("POST", &sample.collection(), &sample.manifest(patch))
                .ok(),
        );
    }
    let started = format!("{:.0}", Timestamp::now());
    let running =
        json!({"name": "app", "ready": true, "state": {"running": {"startedAt": started}}});
    let conditions = json!([{"type": "Ready", "status": "True"}]);
    let status = json!({"status": {"phase": "Running", "conditions": conditions, "containerStatuses": [running]}});
    for number in 0..3 {
        let (pods, name) = (
            "/api/v1/namespaces/default/pods",
            format!("{WORKLOAD}-{number}"),
        );
        let metadata = json!({"name": name, "labels": {"app": WORKLOAD}, "ownerReferences": owned_by(&objects[1])});
        cluster
            .api
            .send("POST", pods, &json!({"metadata": metadata, "spec": spec}))
            .ok();
        objects.push(
            cluster
                .api
                .send("PATCH", &format!("{pods}/{name}/status"), &status)
                .ok(),
        );
    }
    objects
        .iter()
        .map(|object| take_out_of_etcd(cluster, object))
        .collect()
}

fn owned_by(owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    json!([{"apiVersion": "apps/v1", "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"], "controller": true}])
}

fn take_out_of_etcd(cluster: &Cluster, object: &Value) -> Stored {
    let [kind, name, uid] = [
        &object["kind"],
        &object["metadata"]["name"],
        &object["metadata"]["uid"],
    ]
    .map(|it| it.as_str().unwrap());
    let key = format!("/registry/{}s/default/{name}", kind.to_lowercase());
    let request = json!({"key": BASE64_STANDARD.encode(&key), "prev_kv": true});
    let etcd = Client::new(&cluster.etcd_url, b"");
    let deleted = etcd.send("POST", "/v3/kv/deleterange", &request).ok();
    let value = deleted["prev_kvs"][0]["value"].as_str().unwrap();
    Stored {
        key: key.into_bytes(),
        value: BASE64_STANDARD.decode(value).unwrap(),
        uid: uid.to_owned(),
    }
}
