//! Was it rotated at all? Namesakes, copies of the old value, and the receipt.

use serde_json::{Value, json};

use super::setting::{as_account, reading_db, run_pod, stale_deployments, with_pods, write_secret};
use crate::harness::{Cluster, ROOT, assert_no_trace_of, by_workload, next_second};

const OLD: &str = "first-value-7f3a";
const NEW: &str = "second-value-91c4";

fn receipt_in(cluster: &Cluster) -> Value {
    serde_json::from_str(&cluster.sh("cat receipt.json").ok().stdout).unwrap()
}

/// Each pod's workload with its verdict.
fn verdicts(receipt: &Value) -> Value {
    by_workload(receipt["pods"].as_array().unwrap(), "verdict")
}

#[test]
#[ignore = "needs a control plane"]
fn a_namesake_that_was_not_rotated_is_a_problem_and_its_readers_are_refused() {
    let cluster = Cluster::start();
    cluster.namespace("bank", "");
    let [web, forgotten] = ["default", "bank"].map(|namespace| {
        write_secret(&cluster, namespace, OLD);
        let workload = cluster.workload(namespace, "Deployment", namespace);
        workload.create_with(with_pods(reading_db())).settle();
        workload
    });
    let (pods, leaked) = (web.pods(), next_second());
    write_secret(&cluster, "default", NEW);

    let stale = format!("rollout-guard stale secret/db -A --since {leaked}");
    cluster.sh(&stale).exits(1).says(&[
        &format!("problem: Secret bank/db: It has not changed since {leaked}"),
        "Secret bank/db last changed at",
        "Secret default/db last changed at",
    ]);
    let restart = cluster.sh(&format!(
        "rollout-guard restart secret/db -A --since {leaked} --settle 0 -o json"
    ));
    assert_eq!(
        by_workload(&restart.json_lines(), "result"),
        json!({"Secret/db": "refused", "Deployment/bank": "refused", "Deployment/default": "done"})
    );
    let restart = restart
        .exits(1)
        .says(&["6 pods reading Secret db, 3 stale."]);
    let fix = restart.json_lines()[0]["hint"].as_str().unwrap().to_owned();
    assert!(web.pods().is_disjoint(&pods) && forgotten.marker().is_null());

    let pods_only = as_account(&cluster, "viewer", "list", "pods");
    cluster
        .sh(&format!("{stale} {pods_only}"))
        .exits(1)
        .says(&["not checked: whether Secret db was rotated in every namespace"]);

    write_secret(&cluster, "bank", NEW);
    let (_, command) = fix.split_once("run: ").unwrap();
    cluster.sh(&format!("{command} --settle 0")).ok();
    cluster.sh(&stale).ok();
}

#[test]
#[ignore = "needs a control plane"]
fn the_old_value_finds_the_copies_that_pods_really_read() {
    let cluster = Cluster::start();
    write_secret(&cluster, "default", OLD);
    let create = |rest: &str| cluster.sh(&format!("kubectl create {rest}")).ok();
    create(&format!(
        "secret generic copy --from-literal=url=postgres://app:{OLD}@db --from-literal=user=app"
    ));
    create(&format!("configmap notes --from-literal=todo={OLD}"));
    let variable = |key| json!({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "copy", "key": key}}}]});
    let workloads = [
        ("web", variable("url")),
        ("innocent", variable("user")),
        ("literal", json!({"env": [{"name": "A", "value": OLD}]})),
        ("argument", json!({"args": [format!("--password={OLD}")]})),
    ]
    .map(|(name, mut container)| {
        json_patch::merge(&mut container, &json!({"name": "app", "image": "app:1"}));
        let workload = cluster.workload("default", "Deployment", name);
        workload
            .create_with(with_pods(json!({"containers": [container]})))
            .settle();
        workload
    });
    write_secret(&cluster, "default", NEW);
    cluster.file("old", format!("\u{feff}{OLD}\r\n"));
    let mut printed = String::new();
    let mut run = |arguments: &str| {
        let ran = cluster.sh(&format!("rollout-guard {arguments} --receipt receipt.json"));
        printed += &(ran.text() + &receipt_in(&cluster).to_string());
        ran
    };

    for command in ["stale", "restart", "restart --dry-run"] {
        run(&format!("{command} secret/db"))
            .exits(2)
            .says(&["no pod reads Secret db", "--old-value"]);
    }
    let found = run("stale secret/db --old-value - -o json <old").exits(1);
    assert_eq!(
        by_workload(&found.json_lines(), "keys"),
        json!({"Secret/copy": ["url"], "ConfigMap/notes": ["todo"], "Deployment/web": ["url"], "Deployment/literal": null, "Deployment/argument": null})
    );
    for format in ["text", "junit"] {
        run(&format!("stale -A --old-value old -o {format}"))
            .exits(1)
            .says(&[
                "contains the old value",
                "Take the old value out of ConfigMap notes.",
            ]);
    }
    for selection in ["secret/copy", "deploy/web deploy/literal deploy/argument"] {
        let refused = run(&format!("restart {selection} --old-value old -o json"))
            .exits(1)
            .json_lines();
        assert_eq!(refused.len(), 5);
        assert!(refused.iter().all(|line| line["result"] == "refused"));
    }
    assert!(workloads.iter().all(|it| it.marker().is_null()));

    let no_config_maps = as_account(&cluster, "auditor", "get,list", "pods,secrets");
    cluster.file("unused", "a value that is nowhere");
    run(&format!(
        "stale secret/copy --old-value unused {no_config_maps}"
    ))
    .exits(2)
    .says(&["the ConfigMaps in the namespace default were not searched"]);
    run(&format!("stale --old-value {OLD}")).fails_with(&["cannot read the file of --old-value"]);
    run(&format!("stale --old-value={OLD}")).exits(2);

    next_second();
    cluster
        .sh(&format!(
            r#"kubectl patch secret copy -p '{{"stringData": {{"url": "{NEW}"}}}}' && kubectl delete configmap/notes deploy/literal deploy/argument --cascade=foreground"#
        ))
        .ok();
    run("stale --old-value old")
        .exits(1)
        .says(&["Deployment default/web"]);
    run("restart secret/copy --old-value old --settle 0").ok();
    run("stale --old-value old").ok();
    assert_no_trace_of(&[OLD, NEW], &printed);
}

#[test]
#[ignore = "needs a control plane"]
fn a_receipt_has_what_was_checked_however_the_command_ends() {
    let cluster = Cluster::start();
    stale_deployments(&cluster, ["a", "b"]);
    let run = |arguments: &str, code: i32| {
        cluster
            .sh(&format!("rollout-guard {arguments} --receipt receipt.json"))
            .exits(code);
        let receipt = receipt_in(&cluster);
        assert_eq!(receipt["exitCode"], code, "{receipt}");
        receipt
    };

    let receipt = run("stale secret/db", 1);
    let secret = cluster.api.get("/api/v1/namespaces/default/secrets/db")["metadata"].take();
    let source = json!({
        "namespace": "default", "kind": "Secret", "name": "db", "uid": secret["uid"],
        "resourceVersion": secret["resourceVersion"], "changed": secret["managedFields"][0]["time"], "evidence": "estimated",
    });
    assert_eq!(
        json!(
            [
                "formatVersion",
                "cluster",
                "user",
                "command",
                "version",
                "sources"
            ]
            .map(|it| &receipt[it])
        ),
        json!([
            1,
            format!("{}/", cluster.api.base),
            "admin",
            "rollout-guard stale secret/db --receipt receipt.json",
            env!("CARGO_PKG_VERSION"),
            [source]
        ])
    );
    assert_eq!(
        verdicts(&receipt),
        json!({"Deployment/a": "stale", "Deployment/b": "stale"})
    );
    let page = std::fs::read_to_string(format!("{ROOT}/docs/stale.md")).unwrap();
    for field in receipt.as_object().unwrap().keys() {
        assert!(page.contains(&format!("`{field}`")), "{field}");
    }

    let receipt = run("restart secret/db --exclude deploy/b --settle 0", 0);
    assert_eq!(
        verdicts(&receipt),
        json!({"Deployment/a": "fresh", "Deployment/b": "stale"})
    );
    assert_eq!(receipt["excluded"][0]["name"], "b");
    assert_eq!(
        verdicts(&run("restart deploy/b --settle 0", 0)),
        json!({"Deployment/b": "fresh"})
    );
    let remarks = run("stale secret/db", 0)["remarks"].to_string();
    assert!(remarks.contains("rests on an estimate"));

    for (arguments, gap) in [
        ("stale secret/typo", "Secret typo is not found"),
        ("restart deploy/typo", "not found"),
        ("stale --kubeconfig nowhere", "cannot use the kubeconfig"),
    ] {
        assert!(run(arguments, 2)["gaps"][0].as_str().unwrap().contains(gap));
    }
    run_pod(&cluster, json!({"name": "bare"}));
    cluster.sh("kubectl delete secret db").ok();
    assert_eq!(verdicts(&run("stale", 2))["Pod/bare"], "maybe-stale");
    cluster
        .sh("rollout-guard restart deploy/a --receipt no/such/folder")
        .fails_with(&["cannot write the receipt"]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_pod_with_a_secrets_store_is_named_and_an_unread_owner_is_never_passed_over() {
    let cluster = Cluster::start();
    let [web] = stale_deployments(&cluster, ["web"]);
    let no_replica_sets = as_account(
        &cluster,
        "releaser",
        "get,list,watch,patch",
        "pods,secrets,deployments",
    );
    cluster
        .sh(&format!(
            "rollout-guard restart secret/db deploy/web {no_replica_sets}"
        ))
        .exits(2)
        .says(&["its owners cannot be read"]);

    let store =
        json!({"volumes": [{"name": "store", "csi": {"driver": "secrets-store.csi.k8s.io"}}]});
    web.patch(with_pods(store)).ok();
    web.settle();
    cluster.sh("rollout-guard stale").says(&[
        "not checked: what these pods get through a Secrets Store CSI volume: Pod default/web-",
    ]);
}
