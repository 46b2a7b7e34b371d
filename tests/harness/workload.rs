//! Workloads, and the writers of the incidents.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Client, Cluster, Ran, Reply, eventually, next_second, until};

pub const KINDS: [&str; 3] = ["Deployment", "DaemonSet", "StatefulSet"];
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// The operator's field manager. Its service account is `operator`.
pub const OPERATOR: &str = "agent-operator";

pub struct Workload<'a> {
    pub cluster: &'a Cluster,
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

impl Cluster {
    pub fn workload(&self, namespace: &str, kind: &str, name: &str) -> Workload<'_> {
        Workload {
            cluster: self,
            namespace: namespace.to_owned(),
            kind: kind.to_owned(),
            name: name.to_owned(),
        }
    }

    /// A controller with its own service account, which declares no field manager.
    pub fn controller(&self, account: &str, user_agent: &str) -> Client {
        let token = self.account_that_may(
            account,
            "update,get,create,patch",
            "deployments,daemonsets,statefulsets,replicasets",
        );
        self.api.acting_as(&token, user_agent)
    }

    /// Waits until a probe in a namespace of this mode gets these answers: the API server loads webhooks late.
    pub fn await_probe(&self, mode: &str, answers: &[&str]) {
        let namespace = format!("probe-{mode}");
        let probe = self.workload(namespace.trim_end_matches('-'), "Deployment", "probe");
        if self.api.fetch(&probe.path()).code == 404 {
            self.namespace(&probe.namespace, mode);
            probe.create_with(json!({"spec": {"replicas": 0}}));
        }
        let patch = json!({"metadata": {"annotations": {"rollout-guard.dev/probe": "harness"}}});
        until("the webhooks to be called", || {
            let reply = self
                .api
                .send("PATCH", &format!("{}?dryRun=All", probe.path()), &patch);
            let warnings = reply.warnings.join("\n");
            reply.code == 200
                && reply.warnings.len() == answers.len()
                && answers.iter().all(|it| warnings.contains(it))
        });
    }
}

impl Workload<'_> {
    pub fn collection(&self) -> String {
        let api = match self.kind.as_str() {
            "Rollout" => "argoproj.io/v1alpha1",
            "Agent" | "Widget" => "lab.example/v1",
            _ => "apps/v1",
        };
        format!(
            "/apis/{api}/namespaces/{}/{}s",
            self.namespace,
            self.kind.to_lowercase()
        )
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection(), self.name)
    }

    /// As kubectl takes it.
    pub fn target(&self) -> String {
        format!(
            "{}/{} -n {}",
            self.kind.to_lowercase(),
            self.name,
            self.namespace
        )
    }

    /// Three pods, unless the merge patch says otherwise.
    pub fn manifest(&self, patch: Value) -> Value {
        let labels = json!({"app": self.name});
        let collection = self.collection();
        let mut manifest = json!({
            "apiVersion": collection["/apis/".len()..].split("/namespaces").next(), "kind": self.kind,
            "metadata": {"name": self.name, "namespace": self.namespace, "labels": labels},
            "spec": {
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}},
            },
        });
        if self.kind != "DaemonSet" {
            manifest["spec"]["replicas"] = json!(3);
        }
        json_patch::merge(&mut manifest, &patch);
        manifest
    }

    pub fn create_with(&self, patch: Value) -> &Self {
        self.cluster
            .api
            .send("POST", &self.collection(), &self.manifest(patch))
            .ok();
        self
    }

    pub fn create(&self) -> &Self {
        self.create_with(json!({}))
    }

    /// Has a controller create it, for a custom resource of this kind and the same name.
    pub fn create_by(&self, controller: &Client, owner_kind: &str, patch: Value) -> &Self {
        let owner = self
            .cluster
            .workload(&self.namespace, owner_kind, &self.name);
        let api_version = owner.manifest(json!({}))["apiVersion"].take();
        let (group, version) = api_version.as_str().unwrap().split_once('/').unwrap();
        self.cluster.define(group, version, owner_kind);
        let uid = owner.create().get()["metadata"]["uid"].take();
        let mut manifest = self.manifest(patch);
        manifest["metadata"]["ownerReferences"] = json!([{"apiVersion": api_version, "kind": owner_kind, "name": self.name, "uid": uid, "controller": true}]);
        controller.send("POST", &self.collection(), &manifest).ok();
        self
    }

    pub fn get(&self) -> Value {
        self.cluster.api.get(&self.path())
    }

    pub fn marker(&self) -> Value {
        self.get()["spec"]["template"]["metadata"]["annotations"][RESTARTED_AT].take()
    }

    pub fn patch(&self, patch: Value) -> Reply {
        self.cluster.api.send("PATCH", &self.path(), &patch)
    }

    /// Sets or, with `null`, removes the marker under this field manager.
    pub fn set_marker(&self, manager: &str, value: Value) -> Reply {
        let patch =
            json!({"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: value}}}}});
        self.cluster.api.send(
            "PATCH",
            &format!("{}?fieldManager={manager}", self.path()),
            &patch,
        )
    }

    pub fn kubectl(&self, verb: &str, rest: &str) -> Ran {
        self.cluster
            .sh(&format!("kubectl {verb} {} {rest}", self.target()))
    }

    pub fn restart(&self) -> Ran {
        // Kubernetes and kubectl keep time in whole seconds, and a restart must not share one with what came before.
        next_second();
        self.kubectl("rollout restart", "").ok()
    }

    /// Restarts, and lets `interfere` write while the first new pod is starting.
    pub fn restart_and<T>(&self, interfere: impl FnOnce() -> T) -> T {
        let before = self.pods();
        self.cluster.nodes().hold_starts(true);
        self.restart();
        until("the first new pod", || !self.pods().is_subset(&before));
        let outcome = interfere();
        self.cluster.nodes().hold_starts(false);
        outcome
    }

    /// What an operator does: a PUT of the template as it knows it, which names no field manager.
    pub fn write_template_back(&self, operator: &Client) -> Reply {
        eventually("a write with no conflict", || {
            let mut object = self.get();
            object["spec"]["template"]["metadata"]
                .as_object_mut()
                .unwrap()
                .remove("annotations");
            Some(operator.send("PUT", &self.path(), &object)).filter(|reply| reply.code != 409)
        })
    }

    /// The uids of its pods.
    pub fn pods(&self) -> BTreeSet<String> {
        let pods = self.cluster.api.list(&format!(
            "/api/v1/namespaces/{}/pods?labelSelector=app%3D{}",
            self.namespace, self.name
        ));
        pods.iter()
            .map(|pod| pod["metadata"]["uid"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Waits until the controller has nothing left to do, and gives the pods.
    pub fn settle(&self) -> BTreeSet<String> {
        eventually("a rollout to end", || {
            let (object, pods) = (self.get(), self.pods());
            let count = |field: &str| object["status"][field].as_u64().unwrap_or(0);
            let (wanted, counts) = match self.kind.as_str() {
                "DaemonSet" => (
                    3,
                    [
                        "currentNumberScheduled",
                        "updatedNumberScheduled",
                        "numberAvailable",
                    ],
                ),
                _ => (
                    object["spec"]["replicas"].as_u64().unwrap(),
                    ["replicas", "updatedReplicas", "availableReplicas"],
                ),
            };
            let is_seen =
                object["status"]["observedGeneration"] == object["metadata"]["generation"];
            (is_seen && counts.map(count) == [wanted; 3] && pods.len() as u64 == wanted)
                .then_some(pods)
        })
    }

    /// The guard's Events about it.
    pub fn events(&self) -> Vec<Value> {
        let selector = format!(
            "regarding.name%3D{},reportingController%3Drollout-guard.dev/webhook",
            self.name
        );
        self.cluster.api.list(&format!(
            "/apis/events.k8s.io/v1/namespaces/{}/events?fieldSelector={selector}",
            self.namespace
        ))
    }

    /// Waits for an Event with this action.
    pub fn event(&self, action: &str) -> Value {
        eventually(&format!("an Event that says {action}"), || {
            self.events().into_iter().find(|it| it["action"] == action)
        })
    }
}
