//! The chart with all of its options on.

use serde_json::Value;

use crate::harness::{Cluster, NAMESPACE, helm_template};

const EVERYTHING: &str = "--set doctor.enabled=true,alerts.enabled=true,serviceMonitor.enabled=true,networkPolicy.enabled=true \
    --set alerts.labels.release=monitoring,priorityClassName=high,nodeSelector.pool=system,tolerations[0].operator=Exists \
    --set image.pullSecrets[0].name=registry,podAnnotations.team=platform,networkPolicy.adminFrom[0].ipBlock.cidr=127.0.0.0/8 \
    -f tests/cluster/chart/platform-values.yaml";

fn render(arguments: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&helm_template(arguments).ok().stdout).unwrap()
}

#[test]
#[ignore = "needs helm"]
fn rendering_is_repeatable_and_a_new_configuration_rolls_the_pods() {
    assert_eq!(
        helm_template(EVERYTHING).ok().stdout,
        helm_template(EVERYTHING).ok().stdout
    );
    let template = |arguments| {
        render(arguments)
            .into_iter()
            .find(|it| it["kind"] == "Deployment")
            .unwrap()["spec"]["template"]
            .take()
    };
    for change in [
        "--set mode=warn",
        "--set markers={a.example/b}",
        "--set ignoreMarkers[0].env=A",
        "--set allowOptOut=false",
        "--set exempt[0].user=x",
        "--set-json tolerate=[]",
    ] {
        assert_ne!(template(""), template(change), "{change}");
    }
}

#[test]
#[ignore = "needs helm"]
fn rbac_has_no_wildcard_and_no_secrets_beyond_the_namespace() {
    let roles: Vec<_> = render(EVERYTHING)
        .into_iter()
        .filter(|it| it["rules"].is_array())
        .collect();
    assert_eq!(roles.len(), 5);
    for role in roles {
        let rules = role["rules"].to_string();
        assert!(
            !rules.contains('*')
                && (role["metadata"]["namespace"] == NAMESPACE || !rules.contains("secrets")),
            "{role}"
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn wrong_values_are_refused_by_name() {
    for (arguments, cause) in [
        ("--set mode=enforced", "mode"),
        ("--set failurPolicy=Fail", "failurPolicy"),
        ("--set-json exempt=[{}]", "exempt"),
        (r#"--set "markers={a'b}""#, "markers"),
        ("--set resources.limits.memory=1Gi", "resources"),
        ("--set markers[0].env=**", "markers"),
        ("--set markers[0].field=spec.restartAt", "markers"),
        (r#"--set "markers[0].env=A'B""#, "markers"),
        ("--set ignoreMarkers[0].variable=A", "ignoreMarkers"),
        (
            "--set ignoreMarkers[0].field=spec.restart",
            "spec.restartAt",
        ),
        (
            "--set locations[0].group=apps,locations[0].kind=Deployment,locations[0].annotations=spec.template.metadata.annotations",
            "guarded on every kind",
        ),
        ("--set allowOptOut=no", "allowOptOut"),
        (
            "--set locations[0].group=apps,locations[0].kind=Deployment,locations[0].annotations=status.notes",
            "locations",
        ),
        ("--set logLevel=verbose", "logLevel"),
        ("--set objectSelector.team=shop", "objectSelector"),
        ("--set affinity.nodeAfinity.a=b", "nodeAfinity"),
        ("--set env.TZ=UTC", "env"),
        ("--set serviceMonitor.interval=soon", "interval"),
        (
            "--set alerts.enabled=true,alerts.severityOf.Unreachable=critical",
            "RolloutGuardUnreachable",
        ),
        ("--set certificates.source=secret", "certificates."),
        (
            "--set doctor.enabled=true,doctor.namespace=rollout-guard",
            "doctor.namespace",
        ),
    ] {
        helm_template(arguments).exits(1).says(&[cause]);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn the_api_server_takes_every_option() {
    let cluster = Cluster::without_controllers("");
    cluster.namespace(NAMESPACE, "");
    ["ServiceMonitor", "PrometheusRule"]
        .iter()
        .for_each(|kind| cluster.define("monitoring.coreos.com", "v1", kind));
    ["Issuer", "Certificate"]
        .iter()
        .for_each(|kind| cluster.define("cert-manager.io", "v1", kind));
    cluster
        .sh(&format!(
            "kubectl label namespace default {NAMESPACE} pod-security.kubernetes.io/warn=restricted"
        ))
        .ok();
    for (arguments, is_restricted) in [
        (EVERYTHING, true),
        ("-f certs/cert-manager.yaml", true),
        (
            &format!("{EVERYTHING} --set monitor.enabled=true,monitor.recordSources=true"),
            true,
        ),
        ("--set hostNetwork=true", false),
    ] {
        cluster.file("rendered.yaml", helm_template(arguments).ok().stdout);
        let applied = cluster
            .sh("kubectl apply --dry-run=server --validate=strict -f rendered.yaml")
            .ok();
        assert_eq!(
            applied.stderr.is_empty(),
            is_restricted,
            "{}",
            applied.stderr
        );
    }
}
