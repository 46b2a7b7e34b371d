//! `scan --report`, against CRDs that check what the published ones check.

use serde_json::{Value, json};

use crate::harness::{Cluster, OPERATOR, assert_contains, until};
use crate::scene::{blank_a_deadline, expire_events, guarded};

struct ReportApi {
    group: &'static str,
    version: &'static str,
    kind: &'static str,
    plural: &'static str,
}

const POLICY_REPORTS: ReportApi = ReportApi {
    group: "wgpolicyk8s.io",
    version: "v1alpha2",
    kind: "PolicyReport",
    plural: "policyreports",
};
const OPEN_REPORTS: ReportApi = ReportApi {
    group: "openreports.io",
    version: "v1alpha1",
    kind: "Report",
    plural: "reports",
};

impl ReportApi {
    fn install(&self, cluster: &Cluster) {
        let definition = include_str!("../schemas/report-crd.yaml")
            .replace("GROUP", self.group)
            .replace("VERSION", self.version)
            .replace("KIND", self.kind)
            .replace("PLURAL", self.plural);
        cluster.file("crd.yaml", definition);
        cluster.sh("kubectl apply -f crd.yaml").ok();
        until("the CRD", || {
            let resources = cluster
                .api
                .fetch(&format!("/apis/{}/{}", self.group, self.version));
            resources.text.contains(self.plural)
        });
    }

    fn path(&self, namespace: &str) -> String {
        let Self {
            group,
            version,
            plural,
            ..
        } = self;
        format!("/apis/{group}/{version}/namespaces/{namespace}/{plural}/rollout-guard")
    }

    fn exists(&self, cluster: &Cluster, namespace: &str) -> bool {
        cluster.api.fetch(&self.path(namespace)).code == 200
    }
}

fn result_of<'a>(report: &'a Value, check: &str) -> &'a Value {
    let mut results = report["results"].as_array().unwrap().iter();
    let result = results.find(|result| result["policy"] == check);
    result.unwrap_or_else(|| panic!("no {check} in {report:#}"))
}

#[test]
#[ignore = "needs a control plane"]
fn reports_follow_the_scans_and_keep_their_offenders() {
    let cluster = Cluster::start();
    let guard = guarded(&cluster);
    let scan = |flags: &str| cluster.sh(&format!("rollout-guard scan --report {flags}"));
    let operator = cluster.controller("operator", OPERATOR);
    let agent = cluster.workload("audit", "DaemonSet", "agent");
    agent.create_by(&operator, "Agent", json!({})).settle();
    agent.restart_and(|| agent.write_template_back(&operator).ok());
    agent.settle();
    agent.event("Recorded");
    let canary = cluster.workload("warn", "ReplicaSet", "canary");
    blank_a_deadline(&canary, &operator).ok();
    canary.event("Warned");

    let without_crd = scan("-A");
    assert_eq!(without_crd.stdout, "");
    without_crd.fails_with(&["policyreports.wgpolicyk8s.io", "reports.openreports.io"]);

    OPEN_REPORTS.install(&cluster);
    scan("-n audit").exits(1);
    assert_eq!(
        cluster.api.get(&OPEN_REPORTS.path("audit"))["summary"]["fail"],
        1
    );
    assert!(!OPEN_REPORTS.exists(&cluster, "warn"));

    POLICY_REPORTS.install(&cluster);
    scan("-A").exits(1);
    assert!(!POLICY_REPORTS.exists(&cluster, "enforce"));
    let report = cluster.api.get(&POLICY_REPORTS.path("audit"));
    let reverted = result_of(&report, "restart-reverted");
    assert_eq!(reverted["result"], "fail");
    assert_eq!(
        reverted["resources"][0]["uid"],
        agent.get()["metadata"]["uid"]
    );
    assert_contains(
        reverted["properties"]["offender"].as_str().unwrap(),
        &["probably", OPERATOR],
    );
    let deadlines = cluster.api.get(&POLICY_REPORTS.path("warn"));
    let user = &result_of(&deadlines, "deadline-broken")["properties"]["user"];
    assert_eq!(user, "system:serviceaccount:default:operator");

    expire_events(&cluster, guard);
    scan("-A").exits(1);
    let later = cluster.api.get(&POLICY_REPORTS.path("audit"));
    assert_eq!(
        result_of(&later, "restart-reverted")["properties"],
        reverted["properties"]
    );
    assert_eq!(
        result_of(&later, "restart-reverted")["timestamp"],
        reverted["timestamp"]
    );

    // A scan that sees only a part of a namespace proves nothing about the rest.
    cluster
        .workload("audit", "Deployment", "other")
        .create()
        .settle();
    scan("-n audit deploy/other").ok();
    assert_eq!(cluster.api.get(&POLICY_REPORTS.path("audit")), later);

    // A later restart is undone too, and no Event says by whom.
    agent.restart_and(|| agent.set_marker("helm", Value::Null).ok());
    agent.settle();
    scan("-n audit").exits(1);
    let report = cluster.api.get(&POLICY_REPORTS.path("audit"));
    assert_eq!(
        result_of(&report, "restart-reverted")["properties"]["offender"],
        Value::Null
    );

    agent.kubectl("delete", "").ok();
    let resources = "deployments,daemonsets,statefulsets,replicasets,controllerrevisions,pods";
    let scan_as = |account: &str, resources: &str| {
        let token = cluster.account_that_may(account, "list,delete", resources);
        let kubeconfig = cluster.kubeconfig_for(json!({"token": token}));
        scan(&format!("-n audit --kubeconfig {}", kubeconfig.display()))
    };
    scan_as("no-reports", resources)
        .exits(2)
        .says(&["cannot list PolicyReports", "forbidden"]);
    scan_as("no-events", &format!("{resources},policyreports")).ok();
    scan_as("no-workloads", "pods,events,policyreports").exits(2);
    assert_eq!(cluster.api.get(&POLICY_REPORTS.path("audit")), report);

    scan("-n audit").ok();
    assert!(!POLICY_REPORTS.exists(&cluster, "audit"));
    assert!(POLICY_REPORTS.exists(&cluster, "warn"));
}
