//! The restarter's write, beside Argo CD and a guard that enforces.

use serde_json::json;

use super::application::{Application, commit};
use super::servers::ArgoCd;
use crate::harness::{Cluster, Install};
use crate::restarter::setting::{VALUES, await_records, reading, restarts, start_both, write};
use crate::writers::chart::Chart;
use crate::writers::network_namespace::in_network_namespace;

#[test]
#[ignore = "needs a control plane"]
fn argo_cd_stays_in_sync_and_keeps_the_restarters_marker() {
    in_network_namespace(|| {
        let cluster = Cluster::start();
        let install = Install::start(&cluster, "staging", VALUES);
        cluster.await_probe("", &["in enforce"]);
        let _processes = start_both(&install);
        let _argo_cd = ArgoCd::start(&cluster);
        write(&cluster, "default", "db", "first");
        let web = cluster.workload("default", "Deployment", "web");
        let mut chart = Chart {
            manifest: web.manifest(reading(&["db"], &[("restart-on", "*")])),
        };
        let repository = chart.save(&web);
        let revision = commit(&cluster, &repository);
        let application = Application {
            cluster: &cluster,
            name: "web".to_owned(),
        };
        application.declare(&json!({
            "project": "default",
            "source": {"repoURL": format!("file://{}", repository.display()), "path": ".", "targetRevision": "main"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "default"},
        }));
        application.refresh();
        application.sync(&revision).unwrap();
        web.settle();
        await_records(&cluster, "default", &["db"]);

        // The second marker replaces the first, which the guard is called for.
        for password in ["second", "third"] {
            write(&cluster, "default", "db", password).await_phase("Done");
        }
        let marker = web.marker();
        assert_eq!(application.refresh()["sync"]["status"], "Synced");

        chart.add_replica();
        let revision = commit(&cluster, &chart.save(&web));
        application.refresh();
        application.sync(&revision).unwrap();
        assert_eq!(
            (web.settle().len(), web.marker(), restarts(&web)),
            (2, marker, 2)
        );
        assert!(install.metric("reviews_total") > 0.0);
        assert_eq!(install.metric("violations_total"), 0.0);
    });
}
