//! docs/start.md, with the commands that the page has. The nodes are given the image, in place of a registry.

use crate::harness::{ROOT, code_blocks, until};
use crate::real_cluster::RealCluster;

const PAGE: &str = include_str!("../../docs/start.md");
const METRIC: &str = r#"rollout_guard_stale_pods{source="secret/db",workload_namespace="shop",workload_kind="Deployment",workload="web"} 2"#;

#[test]
#[ignore = "needs real pods"]
fn a_new_user_sees_what_the_start_page_shows() {
    let cluster = RealCluster::start();
    cluster.add_guard_image(env!("CARGO_PKG_VERSION"));
    cluster
        .sh(&format!("helm package {ROOT}/deploy/chart"))
        .ok();
    let [
        _unpack,
        install,
        deploy,
        undo,
        look,
        rotate,
        restart,
        uninstall,
    ] = code_blocks(PAGE, "sh")[..]
    else {
        panic!("the page has other steps");
    };
    let paste = |block: &str| cluster.sh(&format!("REGISTRY=lab\n{block}"));
    let follow = |block: &str| paste(&format!("set -e\n{block}"));
    let pods = || cluster.sh("kubectl get pods -n shop -o name").ok().stdout;
    let held = || {
        let line = "for pod in $(kubectl get pods -n shop -o name); do kubectl exec -n shop $pod -- sh -c 'echo $password'; done";
        cluster.sh(line).ok().stdout
    };

    follow(install).ok();
    // The harness has made the namespace.
    follow(&deploy.replace("kubectl create namespace shop\n", ""))
        .ok()
        .says(&["ok: monitor", "reached the guard, in audit mode"]);
    let first_pods = pods();
    follow(undo).ok().says(&["successfully rolled out"]);
    until("the Event", || paste(look).stdout.contains("deploy-bot"));
    paste(look).exits(1).says(&[
        "RestartMarkerRemoved",
        "removed by field manager deploy-bot",
        "2 of 2 pods are older",
    ]);
    let later_pods = pods();
    assert!(first_pods.lines().all(|pod| later_pods.contains(pod)));

    follow(rotate).ok().says(&[METRIC]);
    assert_eq!(held(), "old\nold\n");
    let cleared = follow(restart)
        .ok()
        .says(&["0 stale", "rollout_guard_monitor_gaps 0"])
        .stdout;
    assert!(
        !cleared.contains("stale_pods{") && !cleared.contains("restart-reverted"),
        "{cleared}"
    );
    assert_eq!(held(), "new\nnew\n");
    follow(uninstall).ok();
}
