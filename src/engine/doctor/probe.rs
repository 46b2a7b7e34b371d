//! Does a dry run through the API server reach the guard, and in which mode?

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use kube::api::{DynamicObject, PatchParams};
use kube::core::SelectorExt;
use serde_json::json;
use strum::VariantArray;

use super::configuration::{Install, InstalledWebhook};
use super::diagnosis::{Diagnosis, DoctorCheck};
use crate::cluster::{Cluster, Error, Query};
use crate::policy::{Mode, probe};
use crate::workload::Target;
use crate::workload::{Kind, kinds};

pub struct Prober<'a> {
    pub cluster: &'a Cluster,
    pub install: &'a Install,
    /// With none, any workload will do.
    pub workload: Option<&'a Target>,
}

impl Prober<'_> {
    /// Probes the first workload that it finds in these namespaces, if there is one.
    pub async fn probe_one_of(
        &self,
        namespaces: &[&Namespace],
    ) -> Result<Option<Diagnosis>, Error> {
        for namespace in namespaces {
            if let Some(given) = self.workload {
                return self
                    .probe(namespace, given.kind, &given.name)
                    .await
                    .map(Some);
            }
            for kind in kinds::ALL {
                match self.probe_first(namespace, kind).await {
                    Ok(None) => {}
                    // Its CRD need not be installed, nor the account have a right on it.
                    Err(error)
                        if kind.is_custom && (error.is_not_found() || error.is_forbidden()) => {}
                    probed => return probed,
                }
            }
        }
        Ok(None)
    }

    async fn probe_first(
        &self,
        namespace: &Namespace,
        kind: &Kind,
    ) -> Result<Option<Diagnosis>, Error> {
        let guarded = Query::all(kind.api, Some(&namespace.name_any()))
            .with_labels(&self.install.object_selector().to_string());
        let Some(json) = self.cluster.first(&guarded).await? else {
            return Ok(None);
        };
        let name = serde_json::from_str::<DynamicObject>(&json)?.name_any();
        self.probe(namespace, kind, &name).await.map(Some)
    }

    async fn probe(
        &self,
        namespace: &Namespace,
        kind: &Kind,
        name: &str,
    ) -> Result<Diagnosis, Error> {
        let place = namespace.name_any();
        let patch = json!({"metadata": {"annotations": {probe::ANNOTATION: Timestamp::now()}}});
        let dry_run = PatchParams::default().dry_run();
        let reply = self
            .cluster
            .patch(kind.api, &place, name, &dry_run, patch)
            .await?;

        let workload = format!("{kind} {place}/{name}");
        if let Some(mode) = mode_answered(&self.install.webhooks_for(namespace), &reply.warnings) {
            let message = format!("A dry run on {workload} reached the guard, in {mode} mode.");
            return Ok(Diagnosis {
                mode: Some(mode),
                ..DoctorCheck::Probe.ok(message)
            });
        }
        let outcome = match reply.object {
            Ok(json) => {
                self.ensure_selected(&workload, &json)?;
                "passed without an answer from the guard, so writes pass unguarded.".to_owned()
            }
            Err(error) if self.names_our_webhook(&error) => {
                format!("failed, as guarded writes do now: {error}")
            }
            // RBAC or another webhook stopped it, which says nothing about the guard.
            Err(error) => return Err(error),
        };
        let fix = format!(
            "See that the guard's pods are ready and that the API server can reach their port. Their log: {}",
            self.install.logs_command()
        );
        Ok(DoctorCheck::Probe.problem(format!("A dry run on {workload} {outcome}"), fix))
    }

    /// The guard is not to blame for its silence on a workload that it is never called for.
    fn ensure_selected(&self, workload: &str, json: &str) -> Result<(), Error> {
        let selector = self.install.object_selector();
        if selector.matches(serde_json::from_str::<DynamicObject>(json)?.labels()) {
            return Ok(());
        }
        Err(Error::Impossible(format!(
            "{workload} is left out of the guard by the objectSelector {selector}: probe another"
        )))
    }

    fn names_our_webhook(&self, error: &Error) -> bool {
        let message = error.to_string();
        let mut webhooks = self.install.webhooks.iter();
        webhooks.any(|webhook| message.contains(&webhook.spec.name))
    }
}

/// The mode that the first webhook gave, provided that every webhook has answered.
fn mode_answered(webhooks: &[&InstalledWebhook], warnings: &[String]) -> Option<Mode> {
    let mut modes = Vec::new();
    for webhook in webhooks {
        let was_given = |mode: &&Mode| {
            let answer = probe::answer(webhook.stage, **mode);
            warnings.iter().any(|warning| warning.contains(&answer))
        };
        modes.push(*Mode::VARIANTS.iter().find(was_given)?);
    }
    modes.first().copied()
}
