//! A model of the Secret `db` and of kubelets that read it, with random writes, reads and lags. Times are milliseconds.

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

const KEYS: [&str; 2] = ["a", "b"];
pub const LAST_WRITE: i64 = 400_000;

pub type Data = BTreeMap<&'static str, u8>;

pub fn time(millisecond: i64) -> Timestamp {
    Timestamp::from_millisecond(1_800_000_000_000 + millisecond).unwrap()
}

fn stamp(millisecond: i64) -> String {
    time(millisecond - millisecond.rem_euclid(1000)).to_string()
}

/// One write to the API server.
pub struct Write {
    pub at: i64,
    pub version: usize,
    pub subject: Subject,
    /// None for a deletion.
    pub object: Option<Value>,
}

pub enum Subject {
    Secret,
    /// With the run of its container that the status shows as running.
    Pod(Option<Run>),
}

#[derive(Clone, Copy)]
pub struct Reader {
    /// With none, the whole Secret.
    pub key: Option<&'static str>,
    pub is_optional: bool,
    pub is_a_file: bool,
}

#[derive(Clone)]
pub struct Run {
    pub reader: Reader,
    /// The truth.
    pub holds: Data,
    pub pod_created: i64,
    /// The earliest that Kubernetes' own times allow for the read.
    pub span_begins: i64,
    pub started: i64,
    pub is_the_first: bool,
}

pub struct ModelCluster {
    /// From each time on. None while the Secret does not exist.
    pub values: Vec<(i64, Option<Data>)>,
    pub writes: Vec<Write>,
}

impl Reader {
    /// What a container would get. None if it could not start.
    pub fn view_of(&self, data: Option<&Data>) -> Option<Data> {
        let mut view = data.cloned().unwrap_or_default();
        view.retain(|key, _| self.key.is_none_or(|own| own == *key));
        let can_start =
            self.is_optional || (data.is_some() && (self.key.is_none() || !view.is_empty()));
        can_start.then_some(view)
    }

    fn pod_spec(&self) -> Value {
        let reference = json!({"name": "db", "key": self.key, "optional": self.is_optional});
        let items = Vec::from_iter(self.key.map(|key| json!({"key": key, "path": key})));
        let volume = json!({"name": "db", "secret": {"secretName": "db", "items": items, "optional": self.is_optional}});
        let mut container = match (self.is_a_file, self.key) {
            (true, key) => json!({"volumeMounts": [{"name": "db", "subPath": key.unwrap_or(".")}]}),
            (false, Some(_)) => json!({"env": [{"valueFrom": {"secretKeyRef": reference}}]}),
            (false, None) => json!({"envFrom": [{"secretRef": reference}]}),
        };
        container["name"] = json!("app");
        json!({"containers": [container], "volumes": [volume]})
    }
}

/// Often within the same second, sometimes minutes.
fn delay(random: &mut Rng, longest: i64) -> i64 {
    let scale = [400, 3000, 30_000, longest][random.usize(..4)];
    random.i64(1..=scale.min(longest))
}

impl ModelCluster {
    pub fn random(random: &mut Rng, has_deletions: bool) -> Self {
        let mut cluster = Self {
            values: Vec::new(),
            writes: Vec::new(),
        };
        cluster.add_secret(random, has_deletions);
        // With a reader from the start, the monitor has a record from the start.
        let first = Reader {
            key: None,
            is_optional: false,
            is_a_file: false,
        };
        cluster.add_pod(random, "first", first, -200_000);
        for number in 0..random.usize(3..10) {
            let reader = Reader {
                key: [None, Some("a"), Some("b")][random.usize(..3)],
                is_optional: random.u8(..3) == 0,
                is_a_file: random.bool(),
            };
            let near = cluster.values[random.usize(..cluster.values.len())]
                .0
                .max(0);
            let created = near + delay(random, 100_000) * [-1, 1][random.usize(..2)];
            cluster.add_pod(random, &format!("pod-{number}"), reader, created);
        }
        cluster.writes.sort_by_key(|write| write.at);
        for (position, write) in cluster.writes.iter_mut().enumerate() {
            write.version = position + 1;
            if let Some(object) = &mut write.object {
                object["metadata"]["resourceVersion"] = json!(write.version.to_string());
            }
        }
        cluster
    }

    pub fn value_at(&self, at: i64) -> Option<&Data> {
        self.values
            .iter()
            .rfind(|(from, _)| *from <= at)?
            .1
            .as_ref()
    }

    /// One manager owns the data and a label, as Helm does. Another only labels. Removing a key leaves no time.
    fn add_secret(&mut self, random: &mut Rng, has_deletions: bool) {
        let mut data = Some(Data::from(KEYS.map(|key| (key, 0))));
        let (mut at, mut created, mut written, mut labelled) = (-300_000, -300_000, -300_000, None);
        for _ in 0..random.usize(2..8) {
            let object = data.as_ref().map(|data| {
                let owned = Value::from_iter(data.keys().map(|key| (format!("f:{key}"), json!({}))));
                let label = json!({"f:labels": {"f:label": {}}});
                let mut entries = vec![json!({"manager": "helm", "time": stamp(written), "fieldsV1": {"f:data": owned, "f:metadata": label}})];
                entries.extend(labelled.map(|at| json!({"manager": "kubectl", "time": stamp(at), "fieldsV1": {"f:metadata": label}})));
                let metadata = json!({"name": "db", "namespace": "shop", "uid": format!("db{created}"), "creationTimestamp": stamp(created), "managedFields": entries});
                json!({"metadata": metadata, "data": Value::from_iter(data.iter().map(|(key, value)| (*key, value.to_string())))})
            });
            self.values.push((at, data.clone()));
            let subject = Subject::Secret;
            self.writes.push(Write {
                at,
                version: 0,
                subject,
                object,
            });

            at = at.max(0) + delay(random, LAST_WRITE / 8);
            let key = KEYS[random.usize(..2)];
            match (&mut data, random.u8(..10)) {
                (None, _) => {
                    data = Some(Data::from(KEYS.map(|key| (key, random.u8(..2)))));
                    (created, written, labelled) = (at, at, None);
                }
                (Some(_), 0) if has_deletions => data = None,
                (Some(data), 1) if has_deletions => _ = data.remove(key),
                (Some(_), 2) => labelled = Some(at),
                (Some(data), _) => {
                    data.insert(key, random.u8(..2));
                    written = at;
                }
            }
        }
    }

    /// The first moment from then on at which the reader can read, and what it gets.
    fn next_read(&self, reader: Reader, from: i64) -> Option<(i64, Data)> {
        let later = self
            .values
            .iter()
            .map(|(at, _)| *at)
            .filter(|at| *at > from);
        let mut moments = [from].into_iter().chain(later);
        moments.find_map(|at| Some((at, reader.view_of(self.value_at(at))?)))
    }

    /// What a mounted volume has, if the kubelet last tried to refresh it at this time.
    fn files_at(&self, reader: Reader, at: i64) -> Option<Data> {
        let earlier = self.values.iter().rev().filter(|(from, _)| *from <= at);
        earlier
            .map(|(_, data)| reader.view_of(data.as_ref()))
            .find_map(|view| view)
    }

    fn add_pod(&mut self, random: &mut Rng, name: &str, reader: Reader, created: i64) {
        let pod_start = created + delay(random, 2000);
        let mut reported = created;
        let mut report = |cluster: &mut Self,
                          at: i64,
                          container: Option<Value>,
                          run: Option<Run>| {
            reported = at.max(reported);
            let metadata = json!({"name": name, "namespace": "shop", "uid": name, "creationTimestamp": stamp(created), "managedFields": [{"time": stamp(reported)}]});
            let mut pod = json!({"metadata": metadata, "spec": reader.pod_spec()});
            if let Some(container) = container {
                pod["spec"]["nodeName"] = json!("node");
                pod["status"] = json!({"phase": "Running", "startTime": stamp(pod_start), "containerStatuses": [container]});
            }
            cluster.writes.push(Write {
                at: reported,
                version: 0,
                subject: Subject::Pod(run),
                object: Some(pod),
            });
        };
        report(self, created, None, None);
        report(
            self,
            pod_start,
            Some(json!({"name": "app", "state": {"waiting": {}}})),
            None,
        );

        let Some((mounted, mut holds)) = self.next_read(reader, pod_start + delay(random, 3000))
        else {
            return;
        };
        // Only a file's first read can be further from the start than a call to the runtime may take.
        let mut started = mounted + delay(random, if reader.is_a_file { 200_000 } else { 100_000 });
        let (mut not_before, mut last_run) = (pod_start, Value::Null);
        for restarts in 0.. {
            let is_capped = restarts > 0 || !reader.is_a_file;
            let run = Run {
                reader,
                holds,
                pod_created: created,
                span_begins: if is_capped {
                    not_before.max(started - 121_000)
                } else {
                    not_before
                },
                started,
                is_the_first: restarts == 0,
            };
            let status = json!({"name": "app", "restartCount": restarts, "state": {"running": {"startedAt": stamp(started)}}, "lastState": {"terminated": last_run}});
            report(
                self,
                started + delay(random, 1500),
                Some(status.clone()),
                Some(run.clone()),
            );
            let ended = started + 2000 + delay(random, 100_000);
            if random.bool() {
                // Its readiness changes.
                report(self, ended, Some(status), Some(run));
            }
            if restarts == 2 || random.bool() {
                return;
            }
            last_run =
                json!({"startedAt": stamp(started), "finishedAt": stamp(ended), "exitCode": 1});
            let down =
                json!({"name": "app", "restartCount": restarts, "state": {"terminated": last_run}});
            report(self, ended, Some(down), None);
            if reader.is_a_file {
                started = ended + delay(random, 20_000);
                holds = self
                    .files_at(reader, mounted.max(started - delay(random, 90_000)))
                    .unwrap();
                continue;
            }
            let Some((read, value)) = self.next_read(reader, ended + delay(random, 20_000)) else {
                return;
            };
            (not_before, started, holds) = (ended, read + delay(random, 100_000), value);
        }
    }
}
