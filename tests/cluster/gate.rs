//! The pipeline of docs/pipeline.md, with the commands that the page has.

use roxmltree::Document;
use serde_json::Value;

use crate::harness::{Cluster, Process, assert_contains, code_blocks, until};
use crate::scene::{guarded, shop_chart};

const PAGE: &str = include_str!("../../docs/pipeline.md");

/// Starts a job of the page's first YAML block, in a shell that stops at the first failure as a GitLab runner's does.
fn start(cluster: &Cluster, job: &str) -> Process {
    let yaml = code_blocks(PAGE, "yaml")[0];
    let pipeline: Value = serde_saphyr::from_str(yaml).unwrap();
    let mut script = String::new();
    for lines in [
        &pipeline["default"]["before_script"],
        &pipeline[job]["script"],
    ] {
        for line in lines.as_array().unwrap() {
            script += &format!("{}\n", line.as_str().unwrap());
        }
    }
    cluster.file("job.sh", script);
    cluster.file("report.xml", "");
    cluster.spawn("bash -e job.sh")
}

/// Waits for the job's exit code, and gives the failures and errors in its JUnit report.
#[track_caller]
fn finish(cluster: &Cluster, mut job: Process, code: i32) -> String {
    job.finish().exits(code);
    let text = std::fs::read_to_string(cluster.dir.path().join("report.xml")).unwrap();
    let report = Document::parse(&text).unwrap();
    let failures: String = report
        .descendants()
        .filter(|node| node.has_tag_name("failure") || node.has_tag_name("error"))
        .filter_map(|node| node.text())
        .collect();
    assert_eq!(failures.is_empty(), code == 0, "{text}");
    failures
}

#[test]
#[ignore = "needs a control plane"]
fn the_documented_pipeline_passes_a_good_chart_and_fails_each_fault() {
    let cluster = Cluster::start();
    let _guard = guarded(&cluster);
    cluster.namespace("staging", "enforce");
    let run = |job: &str, code: i32| finish(&cluster, start(&cluster, job), code);
    let check_out_chart = || cluster.sh(&format!("cp -r {}/. chart", shop_chart())).ok();

    for job in ["manifests", "diff"] {
        assert_contains(&run(job, 2), &["standard input"]);
    }

    check_out_chart();
    let values = "{image: app:1, replicas: 2, maxUnavailable: 25%, podAnnotations: {team: shop}}";
    cluster.file("chart/values.yaml", values);
    for job in ["manifests", "diff", "deploy", "drill", "diff"] {
        run(job, 0);
    }

    let shop = cluster.workload("staging", "Deployment", "shop");
    let earlier_restart = shop.marker();
    cluster.nodes().hold_starts(true);
    let drill = start(&cluster, "drill");
    until("the drill's restart", || shop.marker() != earlier_restart);
    assert_eq!(shop.set_marker("shop-operator", Value::Null).code, 403);
    shop.event("Denied");
    cluster.nodes().hold_starts(false);
    assert_contains(&finish(&cluster, drill, 1), &["violation", "shop-operator"]);

    // With its own values, the chart renders a bare `annotations:`. The first deploy of it is a release, which
    // supersedes the restart. Each later deploy would undo a restart.
    check_out_chart();
    run("deploy", 0);
    shop.restart();
    for job in ["manifests", "diff"] {
        assert_contains(&run(job, 1), &["templates/deployment.yaml"]);
    }
}
