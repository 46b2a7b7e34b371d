//! A workload in `shop` whose program reads a password once, when it starts.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{during, next_second, until};
use crate::real_cluster::RealCluster;

/// The password `wrong` ends it at once, `soon` after 4 s and `late` after 8 s. It stays for `LINGER` seconds when told to stop.
/// It has no readiness probe, so it counts as ready as soon as it runs.
const PROGRAM: &str = r#"
trap 'sleep ${LINGER:-0}; exit 0' TERM
value=${password:-$(cat /db/password)}
echo "$value" >/tmp/held
case $value in
  wrong) echo 'the database refuses me'; exit 3 ;;
  soon) sleep 4 & wait; exit 4 ;;
  late) sleep 8 & wait; exit 4 ;;
esac
sleep 86400 & wait
"#;

pub const RESTART: &str = "rollout-guard restart secret/db -n shop";

pub struct App<'a> {
    cluster: &'a RealCluster,
    kind: &'static str,
    pub name: String,
    pods: usize,
}

/// The container `app`, with this merge patch.
pub fn container(patch: Value) -> Value {
    let mut container = json!({"name": "app", "image": "lab/busybox:1", "args": ["-c", PROGRAM]});
    json_patch::merge(&mut container, &patch);
    container
}

pub fn password_from(secret: &str) -> Value {
    json!({"name": "password", "valueFrom": {"secretKeyRef": {"name": secret, "key": "password"}}})
}

/// The patch that gives a workload's pods this spec.
pub fn with_pods(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

impl RealCluster {
    /// Creates the Secret `db`, or gives it a new value.
    pub fn set_password(&self, password: &str) {
        self.write_secret("db", json!({"stringData": {"password": password}}));
    }

    pub fn write_secret(&self, name: &str, mut secret: Value) {
        next_second();
        let identity = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": "shop"}});
        json_patch::merge(&mut secret, &identity);
        self.apply(&secret);
    }

    /// Two pods that read the password into a variable, unless the merge patch says otherwise.
    pub fn deploy(&self, kind: &'static str, name: &str, patch: Value) -> App<'_> {
        let pods = patch["spec"]["replicas"].as_u64().unwrap_or(2) as usize;
        let app = self.app(kind, name, pods);
        self.apply(&app.manifest(patch));
        app
    }

    /// What releases a chart of the Secret `db` and this workload, with a password.
    pub fn chart_with_a_checksum(&self, mut workload: Value) -> impl Fn(&str) {
        let checksum = json!({"checksum/db": "{{ sha256sum .Values.password }}"});
        workload["spec"]["template"]["metadata"]["annotations"] = checksum;
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "data": {"password": "{{ b64enc .Values.password }}"}});
        let chart = tempfile::tempdir().unwrap();
        std::fs::create_dir(chart.path().join("templates")).unwrap();
        for (name, content) in [
            (
                "Chart.yaml",
                json!({"apiVersion": "v2", "name": "app", "version": "1.0.0"}),
            ),
            ("templates/secret.yaml", secret),
            ("templates/workload.yaml", workload),
        ] {
            std::fs::write(chart.path().join(name), content.to_string()).unwrap();
        }
        move |password| {
            let chart = chart.path().display();
            self.sh(&format!(
                "helm upgrade --install app {chart} -n shop --set password={password}"
            ))
            .ok();
        }
    }

    /// One that something else deploys.
    pub fn app(&self, kind: &'static str, name: &str, pods: usize) -> App<'_> {
        App {
            cluster: self,
            kind,
            name: name.to_owned(),
            pods,
        }
    }
}

impl App<'_> {
    pub fn manifest(&self, patch: Value) -> Value {
        let labels = json!({"app": self.name});
        let pod = json!({"containers": [container(json!({"env": [password_from("db")]}))]});
        let mut manifest = json!({
            "apiVersion": "apps/v1", "kind": self.kind, "metadata": {"name": self.name, "namespace": "shop", "labels": labels},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        });
        if self.kind != "DaemonSet" {
            manifest["spec"]["replicas"] = json!(self.pods);
        }
        json_patch::merge(&mut manifest, &patch);
        manifest
    }

    fn path(&self) -> String {
        let (resource, name) = (self.kind.to_lowercase(), &self.name);
        format!("/apis/apps/v1/namespaces/shop/{resource}s/{name}")
    }

    pub fn scale(&mut self, pods: usize) {
        self.pods = pods;
        let patch = json!({"spec": {"replicas": pods}});
        self.cluster.api.send("PATCH", &self.path(), &patch).ok();
    }

    /// As kubectl takes it.
    pub fn target(&self) -> String {
        format!("{}/{} -n shop", self.kind.to_lowercase(), self.name)
    }

    pub fn generation(&self) -> Value {
        self.cluster.api.get(&self.path())["metadata"]["generation"].take()
    }

    /// Those that have not ended. A terminating pod may still run.
    pub fn pods(&self) -> Vec<Value> {
        let path = format!(
            "/api/v1/namespaces/shop/pods?labelSelector=app%3D{}",
            self.name
        );
        let mut pods = self.cluster.api.list(&path);
        pods.retain(|pod| {
            !matches!(
                pod["status"]["phase"].as_str(),
                Some("Succeeded" | "Failed")
            )
        });
        pods
    }

    pub fn uids(&self) -> BTreeSet<String> {
        let pods = self.pods();
        pods.iter()
            .map(|pod| pod["metadata"]["uid"].to_string())
            .collect()
    }

    pub fn ready_pods(&self) -> usize {
        let is_ready = |pod: &&Value| {
            let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
            conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        self.pods().iter().filter(is_ready).count()
    }

    /// Whether a container of one of its pods has ended.
    pub fn has_crashed(&self) -> bool {
        self.pods().iter().any(|pod| {
            let container = &pod["status"]["containerStatuses"][0];
            let has_ended = container["state"]["terminated"].is_object()
                && pod["metadata"]["deletionTimestamp"].is_null();
            has_ended || container["restartCount"].as_u64() > Some(0)
        })
    }

    /// Waits until it has all its pods, ready and no others, and gives their uids.
    pub fn await_ready(&self) -> BTreeSet<String> {
        until(&format!("the pods of {}", self.name), || {
            self.ready_pods() == self.pods && self.pods().len() == self.pods
        });
        self.uids()
    }

    fn held_by(&self, pod: &Value) -> String {
        let name = pod["metadata"]["name"].as_str().unwrap();
        let command = format!("kubectl exec -n shop {name} -c app -- cat /tmp/held");
        self.cluster.sh(&command).ok().stdout.trim().to_owned()
    }

    /// What the process in each pod has read.
    pub fn held(&self) -> Vec<String> {
        self.pods().iter().map(|pod| self.held_by(pod)).collect()
    }

    /// Their names.
    pub fn pods_that_hold_another_value_than(&self, value: &str) -> BTreeSet<String> {
        let mut pods = self.pods();
        pods.retain(|pod| self.held_by(pod) != value);
        let name = |pod: &Value| pod["metadata"]["name"].as_str().unwrap().to_owned();
        pods.iter().map(name).collect()
    }

    /// It has all its pods, they are ready, and each process holds this value.
    #[track_caller]
    pub fn assert_holds(&self, value: &str) {
        assert_eq!(self.ready_pods(), self.pods, "ready pods of {}", self.name);
        assert_eq!(self.held(), vec![value; self.pods], "{}", self.name);
    }

    /// The fewest pods that were ready at any time during the work.
    pub fn fewest_ready_during(&self, work: impl FnOnce()) -> usize {
        let counts = during(work, || {
            std::thread::sleep(Duration::from_millis(50));
            self.ready_pods()
        });
        counts.into_iter().min().unwrap()
    }
}
