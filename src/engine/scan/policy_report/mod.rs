//! `scan --report`: the results as one PolicyReport in each namespace.

mod api;
mod content;
mod result;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use self::content::{NAME, PolicyReport};
use self::result::ReportResult;
use crate::cluster::{Cluster, Error, Query, Session};
use crate::engine::findings;
use crate::history::checks::CheckResult;
use crate::workload::text::count;
use crate::workload::{ApiKind, kinds};

/// Fails, and says what to install, if the cluster has no kind of report.
pub async fn ensure_installed(cluster: &Cluster) -> Result<()> {
    api::installed_kind(cluster).await?;
    Ok(())
}

/// Brings the reports in the session's namespaces up to date.
///
/// An incomplete scan does not prove that a problem is gone, so it only adds and updates results.
pub async fn publish(
    session: &Session,
    results: &[&CheckResult],
    is_complete: bool,
    remarks: &mut Vec<String>,
) -> Result<()> {
    let (cluster, scope) = (&session.cluster, session.scope());
    let kind = api::installed_kind(cluster).await?;
    let query = Query::all(kind, scope).with_fields(format!("metadata.name={NAME}"));
    let stored = cluster
        .list_json(&query, |json| {
            Ok(serde_json::from_str::<PolicyReport>(json)?)
        })
        .await
        .with_context(|| format!("cannot list {kind}s"))?;
    // A scan only remarks on Events and custom kinds that it may not list, but results may have come from either.
    let findings = findings::list(cluster, scope).await;
    let has_all_findings = findings.as_ref().is_ok_and(|it| it.unreadable.is_empty());
    let is_complete =
        is_complete && has_all_findings && !has_unscanned_kind(cluster, scope, &stored).await;
    if !is_complete {
        remarks.push(
            "this scan did not see everything, so it removes no result from a report".to_owned(),
        );
    }
    let findings = findings.unwrap_or_default().records;

    let mut namespaces: BTreeMap<&str, Namespace> = BTreeMap::new();
    for report in &stored {
        namespaces.entry(report.namespace()).or_default().stored = Some(report);
    }
    let now = cluster.now();
    for result in results.iter().filter(|it| !it.is_ordinary) {
        let namespace = namespaces.entry(&result.workload.namespace).or_default();
        namespace
            .results
            .push(ReportResult::new(result, &findings, now));
    }

    // A namespace that refuses its report does not cost the others theirs.
    let mut failures = Vec::new();
    for (name, namespace) in namespaces {
        if let Err(error) = namespace
            .write(cluster, kind, name, is_complete, remarks)
            .await
        {
            failures.push(format!("in the namespace {name}: {error}"));
        }
    }
    ensure!(
        failures.is_empty(),
        "cannot write {}, first {}",
        count(failures.len(), kind.name),
        failures[0]
    );
    Ok(())
}

/// Whether a report has results about a custom kind, such as Argo's Rollouts, that the account may not list.
async fn has_unscanned_kind(
    cluster: &Cluster,
    scope: Option<&str>,
    stored: &[PolicyReport],
) -> bool {
    for kind in kinds::ALL.iter().filter(|kind| kind.is_custom) {
        if stored.iter().any(|report| report.is_about(kind.api))
            && let Err(error) = cluster.first(&Query::all(kind.api, scope)).await
            && !error.is_not_found()
        {
            return true;
        }
    }
    false
}

#[derive(Default)]
struct Namespace<'a> {
    stored: Option<&'a PolicyReport>,
    results: Vec<ReportResult>,
}

impl Namespace<'_> {
    async fn write(
        self,
        cluster: &Cluster,
        kind: ApiKind,
        name: &str,
        is_complete: bool,
        remarks: &mut Vec<String>,
    ) -> Result<(), Error> {
        let Some(stored) = self.stored else {
            let report = PolicyReport::new(name, self.results);
            remarks.extend(report.lack_of_room());
            return match cluster.create(kind, name, &report.to_object(kind)).await {
                Err(error) if error.is_namespace_terminating() => Ok(()),
                created => created.map(drop),
            };
        };
        if self.results.is_empty() && is_complete {
            return cluster.delete(kind, name, NAME).await;
        }
        let report = stored.updated(self.results, is_complete);
        if report == *stored {
            return Ok(());
        }
        remarks.extend(report.lack_of_room());
        cluster
            .replace(kind, name, NAME, &report.to_object(kind))
            .await
    }
}
