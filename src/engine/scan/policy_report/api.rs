//! The two kinds of report, which have the same fields.

use anyhow::{Result, bail};

use crate::cluster::Cluster;
use crate::workload::ApiKind;

const POLICY_REPORT: ApiKind = ApiKind {
    group: "wgpolicyk8s.io",
    version: "v1alpha2",
    name: "PolicyReport",
};
const OPEN_REPORT: ApiKind = ApiKind {
    group: "openreports.io",
    version: "v1alpha1",
    name: "Report",
};

/// Of the two, PolicyReport is preferred, because more tools read it.
pub async fn installed_kind(cluster: &Cluster) -> Result<ApiKind> {
    for (kind, plural) in [(POLICY_REPORT, "policyreports"), (OPEN_REPORT, "reports")] {
        if cluster
            .serves_version(kind.group, kind.version, plural)
            .await?
        {
            return Ok(kind);
        }
    }
    bail!(
        "--report needs a CRD that the cluster lacks: install policyreports.wgpolicyk8s.io (v1alpha2), which comes \
         with Kyverno, or reports.openreports.io (v1alpha1) from https://github.com/openreports/reports-api"
    )
}
