//! `rollout-guard diff` under the real `kubectl diff`, and beside the real `kubectl apply` and Helm.

use serde_json::{Value, json};

use crate::harness::{Cluster, RESTARTED_AT, Ran};
use crate::scene::{LONG_AGO, argo_cd_sync, guarded, shop_chart};

fn kubectl_diff(cluster: &Cluster, namespace: &str, release: &str, words: &str) -> Ran {
    let render = format!("helm template {release} {} >manifest.yaml", shop_chart());
    cluster.sh(&format!(
        "{render} && KUBECTL_EXTERNAL_DIFF='rollout-guard diff {words}' kubectl diff -n {namespace} -f manifest.yaml"
    ))
}

fn sync_and_restart(cluster: &Cluster, namespace: &str) {
    let web = cluster.workload(namespace, "Deployment", "web");
    cluster.sh(&argo_cd_sync(&web)).ok();
    web.set_marker("kubectl-rollout", LONG_AGO.into()).ok();
}

#[test]
#[ignore = "needs a control plane"]
fn null_annotations_fail_the_gate_and_harmless_changes_pass() {
    let cluster = Cluster::without_controllers("");
    sync_and_restart(&cluster, "default");

    kubectl_diff(&cluster, "default", "web", "")
        .exits(1)
        .says(&[
            "Deployment default/web",
            "RestartMarkerRemoved",
            "2 objects compared",
        ]);
    let finding = kubectl_diff(
        &cluster,
        "default",
        "web",
        "--output=json --field-manager=argocd-controller",
    )
    .exits(1)
    .json_lines();
    assert_eq!(finding[0]["offender"]["manager"], "argocd-controller");

    kubectl_diff(
        &cluster,
        "default",
        "web --set replicas=5,podAnnotations.team=shop",
        "",
    )
    .ok();
    kubectl_diff(&cluster, "default", "web --set image=app:2", "")
        .ok()
        .says(&["superseded"]);
    kubectl_diff(
        &cluster,
        "default",
        "web --set image=app:2",
        "--tolerate none",
    )
    .exits(1);
    kubectl_diff(&cluster, "default", "new", "")
        .ok()
        .says(&["0 objects compared"]);
}

#[test]
#[ignore = "needs a control plane"]
fn an_installed_guard_answers_the_dry_run_first() {
    let cluster = Cluster::without_controllers("");
    let _guard = guarded(&cluster);
    for (mode, code, says) in [
        ("audit", 1, "1 with a violation"),
        ("warn", 1, "1 with a violation"),
        ("enforce", 2, "denied the request"),
        ("repair", 0, "The write was repaired"),
    ] {
        sync_and_restart(&cluster, mode);
        kubectl_diff(&cluster, mode, "web", "")
            .exits(code)
            .says(&[says]);
    }
    let strict = "KUBECTL_EXTERNAL_DIFF='rollout-guard diff' kubectl diff -n repair -f manifest.yaml --warnings-as-errors";
    assert_ne!(cluster.sh(strict).code, Some(0));
}

/// A manifest in which much is not as the API server stores it: YAML 1.1, zero values, and quantities.
const MANIFEST: &str = "
apiVersion: API_VERSION
kind: KIND
metadata: {name: NAME}
spec:
  paused: no
  selector:
    matchLabels: &labels {app: web}
  template:
    metadata:
      annotations: {team: shop}
      labels: {<<: *labels, 8080: http, commit: 12e4567}
    spec:
      hostNetwork: false
      nodeSelector: {}
      securityContext:
      tolerations: []
      containers:
        - name: app
          image: app:1
          imagePullPolicy: ''
          env: [{name: A, value: ''}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          ports: [{containerPort: 53}, {containerPort: 80}]
          readinessProbe: {initialDelaySeconds: 0, httpGet: {port: 80}}
          resources: {limits: {cpu: 0.5, memory: 1024Mi}, requests: {cpu: 0.1, memory: 0.5Gi}}
          volumeMounts: [{name: token, mountPath: /token, readOnly: false}]
      volumes:
        - name: token
          projected: {defaultMode: 0440, sources: [{serviceAccountToken: {path: token}}]}
";

/// Each finding's key, change and effect.
fn verdicts(ran: &Ran) -> Vec<Value> {
    assert_eq!(ran.stderr, "");
    let verdict = |it: &Value| json!([it["key"], it["change"], it["effect"]]);
    ran.json_lines().iter().map(verdict).collect()
}

#[test]
#[ignore = "needs a control plane"]
fn a_manifest_gets_the_verdict_of_its_real_apply() {
    let cluster = Cluster::without_controllers("");
    cluster.define("argoproj.io", "v1alpha1", "Rollout");
    let (team, env) = ("annotations: {team: shop}", "env: [{name: A, value: ''}, ");
    let with_null = MANIFEST.replace(team, "annotations:");
    let without_env = MANIFEST.replace(env, "# ");
    // What was applied first, and what is applied after the restart.
    let histories = [
        (MANIFEST, MANIFEST.to_owned()),
        (MANIFEST, MANIFEST.replace(team, "")),
        (MANIFEST, MANIFEST.replace(team, "annotations: {}")),
        (MANIFEST, without_env.clone()),
        (MANIFEST, MANIFEST.replace("  paused: no", "  restartAt:")),
        (&without_env, MANIFEST.replace(env, "env: # ")),
        (&without_env, without_env.clone()),
        (&with_null, with_null.clone()),
        (&with_null, with_null.replace("cpu: 0.5", "cpu: 0.6")),
        (&with_null, with_null.replace(", {containerPort: 80}", "")),
        (&MANIFEST.replace(team, ""), with_null.clone()),
    ];
    let mut effects = Vec::new();
    for (api_version, kind) in [
        ("apps/v1", "Deployment"),
        ("argoproj.io/v1alpha1", "Rollout"),
    ] {
        for (number, (first, second)) in histories.iter().enumerate() {
            let web = cluster.workload("default", kind, &format!("web{number}"));
            for (file, text) in [("first.yaml", *first), ("second.yaml", second)] {
                let text = text.replace("API_VERSION", api_version);
                cluster.file(file, text.replace("KIND", kind).replace("NAME", &web.name));
            }
            let apply = "kubectl apply --validate=false -o yaml -f";
            cluster.sh(&format!("{apply} first.yaml")).ok();
            let mut restarted = web.get();
            restarted["spec"]["restartAt"] = json!(LONG_AGO);
            let template = &mut restarted["spec"]["template"];
            template["metadata"]["annotations"][RESTARTED_AT] = json!(LONG_AGO);
            let env = &mut template["spec"]["containers"][0]["env"];
            let mut variables = env.as_array().cloned().unwrap_or_default();
            variables.push(json!({"name": "RESTARTED_AT", "value": LONG_AGO}));
            *env = variables.into();
            let live = cluster.api.send("PUT", &web.path(), &restarted).ok();
            cluster.file("live.json", live.to_string());

            let real = verdicts(&cluster.sh(&format!(
                "{apply} second.yaml 2>kubectl.log | rollout-guard diff live.json - -o json"
            )));
            let foreseen = cluster.sh("rollout-guard diff live.json second.yaml -o json");
            assert_eq!(verdicts(&foreseen), real, "{kind} {number}");
            effects.extend(real.into_iter().map(|mut verdict| verdict[2].take()));
        }
    }
    assert!(effects.contains(&json!("restart-cancelled")), "{effects:?}");
    assert!(effects.contains(&json!("superseded")), "{effects:?}");

    reads_what_kubectl_and_helm_print(&cluster);
}

#[test]
#[ignore = "needs a control plane"]
fn two_manifests_get_the_verdict_of_their_stored_objects() {
    let cluster = Cluster::without_controllers("");
    let plain = MANIFEST
        .replace("API_VERSION", "apps/v1")
        .replace("KIND", "Deployment")
        .replace("NAME", "web");
    let changed = |from: &str, to: &str| {
        assert!(plain.contains(from), "{from}");
        plain.replace(from, to)
    };
    let pulling = |image: &str, policy: &str| {
        changed("Policy: ''", &format!("Policy: '{policy}'")).replace("app:1", image)
    };
    let with_init_container = |more: &str| {
        let container = format!("initContainers: [{{name: init, image: init:1{more}}}]");
        changed("tolerations: []", &container)
    };
    let (revert, release) = ("restart-cancelled", "superseded");
    let mut pairs = Vec::new();
    for (from, to, effect) in [
        ("tolerations: []", "imagePullSecrets: []", revert),
        ("nodeSelector: {}", "restartPolicy: Always", revert),
        ("hostNetwork: false", "hostNetwork:", revert),
        ("hostNetwork: false", "hostPID: true", release),
        (", readOnly: false", "", revert),
        ("{port: 80}", "{port: 80, path: /, scheme: HTTP}", revert),
        ("{port: 80}", "{port: 80, path: /ready}", release),
        ("cpu: 0.5", "cpu: 500m", revert),
        ("cpu: 0.5", "cpu: 600m", release),
    ] {
        pairs.push((plain.clone(), changed(from, to), effect));
    }
    let digest = format!("@sha256:{}", "0".repeat(64));
    for (image, default, other) in [
        ("app:1", "IfNotPresent", "Always"),
        (&format!("app{digest}"), "IfNotPresent", "Always"),
        (&format!("app:latest{digest}"), "Always", "IfNotPresent"),
        ("app:latest", "Always", "IfNotPresent"),
        ("registry.example:5000/app", "Always", "IfNotPresent"),
    ] {
        pairs.push((pulling(image, ""), pulling(image, default), revert));
        pairs.push((pulling(image, ""), pulling(image, other), release));
    }
    let sidecar = with_init_container(", restartPolicy: Always");
    pairs.push((with_init_container(""), sidecar, release));

    let marker = format!("{RESTARTED_AT}: '{LONG_AGO}'");
    for (one, other, effect) in &pairs {
        for (old, new) in [(one, other), (other, one)] {
            cluster.file("old.yaml", old.replace("team: shop", &marker));
            cluster.file("new.yaml", new.replace("team: shop", ""));
            let store = "kubectl create --dry-run=server --validate=false -o json -f";
            cluster.sh(&format!("{store} old.yaml >old.json")).ok();
            cluster.sh(&format!("{store} new.yaml >new.json")).ok();
            for files in [
                "old.json new.json",
                "old.yaml new.yaml",
                "old.yaml new.json",
            ] {
                assert_eq!(
                    verdicts(&cluster.sh(&format!("rollout-guard diff {files} -o json"))),
                    [json!([RESTARTED_AT, "removed", effect])],
                    "{files}: from {old} to {new}"
                );
            }
        }
    }
}

fn reads_what_kubectl_and_helm_print(cluster: &Cluster) {
    cluster
        .sh("helm create shop && helm install shop shop && helm get manifest shop >shop.yaml")
        .ok();
    for command in [
        "helm template shop shop",
        "helm install shop shop --dry-run=client",
        "helm upgrade shop shop --dry-run=client --debug",
        "helm get all shop",
        "kubectl get --raw /apis/apps/v1/deployments",
        "kubectl get deploy shop -o json --show-managed-fields",
    ] {
        let ran = cluster.sh(&format!("{command} | rollout-guard diff - shop.yaml"));
        let ran = ran.ok().says(&["compared, 0 with a violation"]);
        assert!(!ran.stderr.contains("no old version"), "{command}");
    }
}
