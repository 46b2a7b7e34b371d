//! `scan`'s `rollout-stalled`, and the commands that it prints. A stand-in plays the Argo Rollouts controller.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::{ArgoRollouts, Cluster, Workload, eventually, until};

fn result_of(lines: Vec<Value>, name: &str, check: &str) -> Option<Value> {
    lines.into_iter().find(|line| {
        line["check"] == check && line["workload"]["name"].as_str().unwrap().starts_with(name)
    })
}

/// Waits until a scan says this of the workload or one of its ReplicaSets.
fn stalled(workload: &Workload, severity: &str, words: &str) -> Value {
    eventually(words, || {
        let lines = workload
            .cluster
            .sh("rollout-guard scan -o json")
            .json_lines();
        let result = result_of(lines, &workload.name, "rollout-stalled")?;
        (result["severity"] == severity && result["message"].to_string().contains(words))
            .then_some(result)
    })
}

/// The same from a dump in which an hour has passed, for the causes that a scan is patient about.
fn stalled_an_hour_later(workload: &Workload, words: &str) -> Value {
    fn turn_back(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(turn_back),
            Value::Object(fields) => fields.values_mut().for_each(turn_back),
            Value::String(text) => {
                if let Ok(time) = text.parse::<Timestamp>() {
                    *text = (time - SignedDuration::from_hours(1)).to_string();
                }
            }
            _ => {}
        }
    }
    let cluster = workload.cluster;
    eventually(words, || {
        let dump = cluster
            .sh("kubectl get rs,controllerrevisions,deploy,ds,sts,pods,events,nodes -o json")
            .ok()
            .stdout;
        let mut dump: Value = serde_json::from_str(&dump).unwrap();
        turn_back(&mut dump);
        cluster.file("dump.json", dump.to_string());
        let result = result_of(
            cluster
                .sh("rollout-guard scan -f dump.json -o json")
                .json_lines(),
            &workload.name,
            "rollout-stalled",
        )?;
        result["message"]
            .to_string()
            .contains(words)
            .then_some(result)
    })
}

/// Runs the command that the message ends with.
fn follow(cluster: &Cluster, result: &Value) -> String {
    let message = result["message"].as_str().unwrap();
    let start = [": kubectl ", ": rollout-guard "]
        .iter()
        .filter_map(|it| message.rfind(it))
        .max()
        .unwrap();
    cluster.sh(&message[start + ": ".len()..]).ok().stdout
}

fn assert_all_is_well(workload: &Workload) {
    workload
        .cluster
        .sh(&format!("rollout-guard wait {}", workload.target()))
        .ok();
    until("a clean scan", || {
        !workload
            .cluster
            .sh(&format!("rollout-guard scan {}", workload.target()))
            .stdout
            .contains("stalled")
    });
}

#[test]
#[ignore = "needs a control plane"]
fn a_held_restart_goes_on_with_the_printed_command() {
    let cluster = Cluster::start();
    for (kind, name, spec, cause) in [
        (
            "StatefulSet",
            "by-hand",
            json!({"updateStrategy": {"type": "OnDelete"}}),
            "OnDelete",
        ),
        (
            "StatefulSet",
            "partition",
            json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}}),
            "partition is 2",
        ),
        ("Deployment", "paused", json!({}), "It is paused"),
    ] {
        let workload = cluster.workload("default", kind, name);
        let before = workload.create_with(json!({ "spec": spec })).settle();
        if name == "paused" {
            workload.kubectl("rollout pause", "").ok();
        }
        let second = Timestamp::now().as_second();
        until("the next second", || Timestamp::now().as_second() > second);

        workload.kubectl("set image", "app=app:2").ok();
        stalled(&workload, "info", cause);
        workload
            .set_marker("restarter", json!(Timestamp::now()))
            .ok();
        let result = stalled(&workload, "problem", "A restart is waiting");

        assert!(result["pods"].as_array().unwrap().len() >= 2, "{result}");
        follow(&cluster, &result);
        assert_all_is_well(&workload);
        assert!(workload.pods().is_disjoint(&before));
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_stranded_pod_goes_with_the_printed_command() {
    let cluster = Cluster::start();
    let late = cluster.workload("default", "Deployment", "late");
    late.create_with(json!({"spec": {"progressDeadlineSeconds": 1}}))
        .settle();
    late.kubectl("set image", "app=broken").ok();
    follow(
        &cluster,
        &stalled(&late, "problem", "progress deadline. Not ready: late-"),
    );
    late.settle();
    assert_all_is_well(&late);

    let db = cluster.workload("default", "StatefulSet", "db");
    db.create().settle();
    db.kubectl("set image", "app=broken").ok();
    assert!(
        follow(
            &cluster,
            &stalled_an_hour_later(&db, "kubectl describe pod db-2")
        )
        .contains("broken")
    );
    db.kubectl("set image", "app=app:1").ok();
    follow(
        &cluster,
        &stalled_an_hour_later(&db, "kubectl delete pod db-2"),
    );
    assert_all_is_well(&db);

    let agent = cluster.workload("default", "DaemonSet", "agent");
    let surge = json!({"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}});
    agent.create_with(json!({ "spec": surge })).settle();
    cluster
        .sh("kubectl taint node node-2 dedicated=batch:NoSchedule")
        .ok();
    agent.restart();
    assert_all_is_well(&agent);
    assert_eq!(agent.pods().len(), 2, "a new taint strands no pod");

    late.kubectl("delete", "--cascade=orphan").ok();
    follow(&cluster, &stalled(&late, "problem", "is gone"));
    until("the orphans to go", || late.pods().is_empty());

    cluster.nodes().hold_stops(true);
    cluster.sh("kubectl delete pod db-0 --wait=false").ok();
    assert!(
        follow(
            &cluster,
            &stalled_an_hour_later(&db, "past their grace period")
        )
        .contains("deletionTimestamp")
    );
}

#[test]
#[ignore = "needs a control plane"]
fn a_rollout_is_scanned_in_each_of_its_states() {
    let cluster = Cluster::start();
    assert_eq!(
        cluster.sh("rollout-guard scan").ok().stderr,
        "",
        "a cluster without the kind gets no remark"
    );
    let _argo = ArgoRollouts::play(&cluster);
    let web = cluster.workload("default", "Rollout", "web");
    let strategy =
        json!({"blueGreen": {"autoPromotionEnabled": false, "scaleDownDelaySeconds": 3600}});
    web.create_with(json!({"spec": {"strategy": strategy}}))
        .await_phase("Healthy");
    let release = |image: &str| {
        web.patch(json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}})).ok()
    };

    release("app:2");
    stalled(&web, "info", "kubectl argo rollouts promote web -n default");
    web.patch_status(json!({"abort": true}));
    stalled(&web, "problem", "It was aborted");

    release("app:3");
    web.await_phase("Paused");
    web.patch_status(json!({"pauseConditions": null}));
    web.await_phase("Healthy");
    assert!(
        !cluster
            .sh("rollout-guard scan")
            .ok()
            .stdout
            .contains("stalled"),
        "old pods may wait for their deadline"
    );

    let token = cluster.account_that_may(
        "viewer",
        "list",
        "deployments,daemonsets,statefulsets,replicasets,controllerrevisions,pods",
    );
    let kubeconfig = cluster.kubeconfig_for(json!({ "token": token }));
    let as_first_documented = cluster.sh(&format!(
        "rollout-guard scan --kubeconfig {}",
        kubeconfig.display()
    ));
    as_first_documented
        .ok()
        .says(&["Rollouts were not scanned", "may not list Events"]);
}

#[test]
#[ignore = "needs a control plane"]
fn a_rollout_loses_the_marker_of_the_deployment_that_holds_its_template() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    let holder = cluster.workload("default", "Deployment", "web");
    holder.create_with(json!({"spec": {"replicas": 0}}));
    let web = cluster.workload("default", "Rollout", "web");
    let spec = json!({"template": null, "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    web.create_with(json!({ "spec": spec }))
        .await_phase("Healthy");

    holder.restart_and(|| holder.set_marker("deployer", Value::Null).ok());

    let result = eventually("the reverted restart", || {
        let lines = cluster
            .sh("rollout-guard scan rollout/web -o json")
            .json_lines();
        result_of(lines, "web", "restart-reverted").filter(|result| result["severity"] == "problem")
    });
    assert_eq!(result["pods"].as_array().unwrap().len(), 3);
    let without_deployments = "kubectl get rs,rollouts,pods -o yaml | rollout-guard scan -f -";
    cluster
        .sh(without_deployments)
        .fails_with(&["lacks the Deployments of Rollout default/web"]);

    let message = result["message"].as_str().unwrap();
    let restart_again = message
        .split_once("restart again (")
        .unwrap()
        .1
        .split_once(')')
        .unwrap()
        .0;
    cluster.sh(restart_again).ok();
    cluster.sh("rollout-guard scan").ok();
}

#[test]
#[ignore = "needs a control plane"]
fn the_clusters_own_cause_is_given() {
    let cluster = Cluster::start();
    let wait = |workload: &Workload| {
        cluster
            .sh(&format!(
                "rollout-guard wait {} --timeout 1s",
                workload.target()
            ))
            .exits(1)
    };

    let refused = [("DaemonSet", "agent"), ("StatefulSet", "db")]
        .map(|(kind, name)| cluster.workload("default", kind, name));
    for workload in &refused {
        workload.create().settle();
    }
    let level = "kubectl label --overwrite namespace default pod-security.kubernetes.io/enforce";
    cluster.sh(&format!("{level}=restricted")).ok();
    until("the refusal", || {
        cluster
            .sh("kubectl run trial --image=app --dry-run=server")
            .text()
            .contains("PodSecurity")
    });
    for workload in &refused {
        workload.restart();
        stalled(workload, "problem", "violates PodSecurity");
        wait(workload).says(&["FailedCreate", "violates PodSecurity"]);
    }
    cluster.sh(&format!("{level}=privileged")).ok();

    // The stand-in for the kubelets plays one that has gone silent.
    let logs = cluster.workload("default", "DaemonSet", "logs");
    logs.create().settle();
    cluster.nodes().hold_stops(true);
    let silent = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}});
    for number in 0..3 {
        cluster
            .api
            .send(
                "PATCH",
                &format!("/api/v1/nodes/node-{number}/status"),
                &silent,
            )
            .ok();
    }
    logs.restart();
    let result = stalled_an_hour_later(&logs, "nodes that are not ready: node-");
    assert!(follow(&cluster, &result).contains("Unknown"));
    wait(&logs).says(&[
        "nodes that are not ready: node-",
        "Fix: bring the node back",
    ]);
}

/// No attach controller runs, so the test writes its Event.
#[test]
#[ignore = "needs a control plane"]
fn a_wait_for_the_old_pods_volume_ends_with_the_printed_command() {
    let cluster = Cluster::start();
    let web = cluster.workload("default", "Deployment", "web");
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let spec = json!({"replicas": 1, "progressDeadlineSeconds": 2, "template": {"spec": {"volumes": volumes}}});
    let old = web.create_with(json!({ "spec": spec })).settle();
    cluster.nodes().hold_starts(true);
    web.kubectl("set image", "app=app:2").ok();
    let new = eventually("the new pod", || {
        let pods = cluster
            .api
            .list("/api/v1/pods?fieldSelector=status.phase%3DPending");
        pods.into_iter().next()
    });
    let pod = json!({"kind": "Pod", "namespace": "default", "name": new["metadata"]["name"], "uid": new["metadata"]["uid"]});
    let event = json!({
        "metadata": {"name": "attach"}, "involvedObject": pod, "type": "Warning", "reason": "FailedAttachVolume",
        "message": "Multi-Attach error for volume data", "lastTimestamp": format!("{:.0}", Timestamp::now()),
    });
    cluster
        .api
        .send("POST", "/api/v1/namespaces/default/events", &event)
        .ok();

    let result = stalled(&web, "problem", "waits for a ReadWriteOnce volume");
    assert!(!result.to_string().contains("undo"), "{result}");
    cluster.sh("rollout-guard wait deploy/web").exits(1).says(&[
        "progress-deadline",
        "Multi-Attach",
        "Recreate",
    ]);
    follow(&cluster, &result);
    until("the old pod to go first", || web.pods().is_disjoint(&old));
}

#[test]
#[ignore = "needs a control plane"]
fn the_orphans_of_an_earlier_workload_fail_a_wait() {
    let cluster = Cluster::start();
    let relabelled = |name: &str| {
        let labels = json!({"app": null, "tier": name});
        json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}})
    };
    for (kind, name) in [("Deployment", "web"), ("DaemonSet", "agent")] {
        let workload = cluster.workload("default", kind, name);
        workload.create().settle();
        workload.kubectl("delete", "--cascade=orphan").ok();
        workload.create_with(relabelled(name));
        let wait = format!("rollout-guard wait {}", workload.target());
        cluster
            .sh(&wait)
            .exits(1)
            .says(&["orphaned: ", "3 old pods left"]);
        stalled(&workload, "problem", "no restart or release reaches");
        for _ in 0..3 {
            let ran = cluster.sh(&wait);
            if ran.code != Some(0) {
                cluster
                    .sh(&format!("kubectl {}", ran.after(": kubectl ")))
                    .ok();
            }
        }
        cluster.sh(&wait).ok();
    }

    // A workload of another name has adopted these, so they are no orphans.
    let renamed = cluster.workload("default", "Deployment", "api");
    renamed.create().settle();
    renamed.kubectl("delete", "--cascade=orphan").ok();
    let mut successor = renamed.manifest(json!({}));
    successor["metadata"]["name"] = json!("api-v2");
    cluster
        .api
        .send("POST", &renamed.collection(), &successor)
        .ok();
    cluster.sh("rollout-guard wait deploy/api-v2").ok();
    renamed.create_with(relabelled("api"));
    cluster.sh("rollout-guard wait deploy/api").ok();
}

#[test]
#[ignore = "needs a control plane"]
fn a_rollout_that_is_paused_by_its_spec_goes_on_with_the_printed_command() {
    let cluster = Cluster::start();
    let _argo = ArgoRollouts::play(&cluster);
    let web = cluster.workload("default", "Rollout", "web");
    web.create().await_phase("Healthy");
    let containers = json!([{"name": "app", "image": "app:2"}]);
    web.patch(json!({"spec": {"paused": true, "template": {"spec": {"containers": containers}}}}))
        .ok();
    follow(&cluster, &stalled(&web, "info", "It is paused"));
    assert_all_is_well(&web);
}
