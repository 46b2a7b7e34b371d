//! What a wait asks of the API server, by the API server's audit log, and the rights that it needs.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Cluster, KINDS, Ran};

/// The rights that `wait` needs, with none of the optional ones.
const READ: &str = "deployments,daemonsets,statefulsets,replicasets,controllerrevisions,pods";

/// A control plane with no controllers, which logs the requests of the account `reader`.
struct Audited {
    cluster: Cluster,
    kubeconfig: String,
    dir: tempfile::TempDir,
}

impl Audited {
    fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let rule = json!({"level": "Metadata", "users": ["system:serviceaccount:default:reader"]});
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]});
        std::fs::write(dir.path().join("policy"), policy.to_string()).unwrap();
        let cluster = Cluster::without_controllers(&format!(
            "--audit-policy-file {0}/policy --audit-log-path {0}/log",
            dir.path().display()
        ));
        let token = cluster.account_that_may("reader", "get,list,watch", READ);
        let kubeconfig = cluster.kubeconfig_for(json!({ "token": token }));
        Self {
            cluster,
            kubeconfig: kubeconfig.display().to_string(),
            dir,
        }
    }

    /// The URLs that the account has asked for so far.
    fn requests(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.dir.path().join("log")).unwrap_or_default();
        let events = log.lines().flat_map(serde_json::from_str::<Value>);
        let received = events.filter(|event| event["stage"] == "RequestReceived");
        received
            .map(|event| event["requestURI"].as_str().unwrap().to_owned())
            .collect()
    }

    fn wait(&self, arguments: &str) -> (Ran, Vec<String>) {
        let earlier = self.requests().len();
        let ran = self.cluster.sh(&format!(
            "rollout-guard wait --kubeconfig {} {arguments}",
            self.kubeconfig
        ));
        (ran, self.requests().split_off(earlier))
    }

    /// A workload that wants no pods, with the status that its controller would write.
    fn create_finished(&self, kind: &str, name: &str) {
        let workload = self.cluster.workload("default", kind, name);
        let replicas = (kind != "DaemonSet").then_some(0);
        workload.create_with(json!({"spec": {"replicas": replicas}}));
        let status = json!({"status": {"observedGeneration": 1}});
        let path = format!("{}/status", workload.path());
        self.cluster.api.send("PATCH", &path, &status).ok();
    }

    fn create(&self, path: &str, object: Value) {
        self.cluster.api.send("POST", path, &object).ok();
    }
}

#[test]
#[ignore = "needs a control plane"]
fn the_requests_grow_neither_with_the_workloads_nor_with_the_namespace() {
    let audited = Audited::start();
    for number in 0..20 {
        for kind in KINDS {
            audited.create_finished(kind, &format!("web-{number}"));
        }
    }
    audited.create(
        "/apis/apps/v1/namespaces/default/controllerrevisions",
        json!({"metadata": {"name": "foreign"}, "revision": 1, "data": {"spec": {"template": "text"}}}),
    );
    let dump = "kubectl get deploy,ds,sts -o json >release.json";
    audited.cluster.sh(dump).ok();
    for selection in ["-l app", "-f release.json"] {
        let (ran, requests) = audited.wait(&format!("{selection} -o json"));
        assert!(!ran.stderr.contains("Rollout"), "{}", ran.stderr);
        assert_eq!(ran.ok().json_lines().len(), 60);
        assert!((1..=40).contains(&requests.len()), "{requests:#?}");
    }

    for number in 0..501 {
        let spec = json!({"containers": [{"name": "app", "image": "app:1"}]});
        let pod = json!({"metadata": {"name": format!("other-{number}")}, "spec": spec});
        audited.create("/api/v1/namespaces/default/pods", pod);
    }
    let (ran, requests) = audited.wait("deploy/web-1 ds/web-2");
    ran.ok();
    for request in requests.iter().filter(|url| url.contains("/namespaces/")) {
        let is_narrow = request.contains("web-") || request.contains("/events?");
        let seeks_orphans = ["pod-template-hash", "controller-revision-hash"]
            .iter()
            .any(|it| request.contains(it));
        assert!(
            is_narrow || seeks_orphans || request.ends_with("limit=1"),
            "{request}"
        );
    }
    let metadata = json!({"name": "web-2-x8qnb", "labels": {"controller-revision-hash": "1"}});
    let spec = json!({"containers": [{"name": "app", "image": "app:1"}]});
    audited.create(
        "/api/v1/namespaces/default/pods",
        json!({"metadata": metadata, "spec": spec}),
    );
    audited
        .wait("ds/web-2")
        .0
        .exits(1)
        .says(&["orphaned: ", "web-2-x8qnb"]);

    // A call gives up by itself only after half a minute, and says something else.
    audited.cluster.api_server.signal(Signal::STOP);
    let (ran, _) = audited.wait("-l app --timeout 1s");
    audited.cluster.api_server.signal(Signal::CONT);
    ran.fails_with(&["the time was up"]);
}
