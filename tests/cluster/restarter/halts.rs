//! What a halt holds back, and what lifts it.

use serde_json::json;

use super::setting::*;
use crate::harness::{Cluster, annotated, entry_in, results_in};
use crate::rotation::setting::crash;

#[test]
#[ignore = "needs a control plane"]
fn a_halt_holds_other_sources_back_until_the_workload_is_well_or_opts_out() {
    let cluster = Cluster::start();
    let _processes = start_both(&install(&cluster, ""));
    for secret in ["db", "tls"] {
        write(&cluster, "default", secret, "first");
    }
    let [a, b] = ["a", "b"].map(|name| deploy(&cluster, "default", name, &["db"]));
    let both = deploy(&cluster, "default", "c", &["db", "tls"]);
    let of_db = write(&cluster, "default", "db", "second");
    await_marker(&a);
    a.settle();
    crash(&a);
    of_db.await_message("Halted", "deployment/a has failed");

    let of_tls = write(&cluster, "default", "tls", "second");
    of_tls.await_message("Waiting", "has halted the Rotation secret.db-");
    // To try again meets the same pod.
    let first = of_db.latest();
    cluster
        .api
        .send("DELETE", &of_db.path_of(&first), &json!({}))
        .ok();
    assert_ne!(
        of_db.await_phase("Halted")["metadata"]["uid"],
        first["metadata"]["uid"]
    );
    a.patch(annotated(&[("restart-on", "nobe")])).ok();
    assert_eq!([&b, &both].map(restarts), [0, 0]);

    // Its next pod stays up.
    a.patch(annotated(&[("restart-on", "*")])).ok();
    cluster.sh("kubectl delete pod -l app=a").ok();
    await_marker(&b);
    b.settle();
    crash(&b);
    of_db.await_message("Halted", "deployment/b has failed");
    assert_eq!(restarts(&both), 0);

    b.patch(annotated(&[("restart-on", "none")])).ok();
    let done = of_db.await_phase("Done");
    assert_eq!(entry_in(&done, "a")["result"], "done");
    assert_eq!(
        results_in(&of_tls.await_phase("Done")),
        json!({"c": "done"})
    );
    assert_eq!([&a, &b, &both].map(restarts), [1, 1, 1]);
}
