//! Proves that the installed guard answers, and changes nothing.

mod certificate;
mod configuration;
mod diagnosis;
mod namespaces;
mod probe;
mod resources;
mod standing;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

use self::configuration::Install;
use self::diagnosis::DoctorCheck;
pub use self::diagnosis::{Diagnosis, DiagnosisStatus};
use self::probe::Prober;
use super::report::Report;
use crate::cluster::{Cluster, Error, Query};
use crate::workload::api_kind::NAMESPACE;
use crate::workload::{Target, kinds};

pub struct Examination<'a> {
    pub cluster: &'a Cluster,
    pub webhook_config: &'a str,
    /// With none, one namespace is probed for each mode that is in use.
    pub namespace: Option<&'a str>,
    /// With none, any workload will do.
    pub workload: Option<&'a Target>,
}

impl Examination<'_> {
    /// A guard that is known to be broken is the answer, whatever else could not be checked.
    pub async fn run(&self) -> Report<Diagnosis> {
        let mut diagnoses = Vec::new();
        let examined = self.examine(&mut diagnoses).await;
        Report {
            gaps: Vec::from_iter(examined.err().map(Into::into)),
            ..Report::of(diagnoses, |it| it.status == DiagnosisStatus::Problem)
        }
    }

    /// Adds each diagnosis as it is made, so that an error later on loses none.
    async fn examine(&self, diagnoses: &mut Vec<Diagnosis>) -> Result<(), Error> {
        let install = Install::read(self.cluster, self.webhook_config, diagnoses).await?;
        if install.webhooks.is_empty() {
            return Ok(());
        }
        diagnoses.push(certificate::check(self.cluster, &install).await?);
        diagnoses.extend(resources::check(self.cluster, &install).await);
        for process in &install.processes {
            diagnoses.push(standing::check(self.cluster, install.namespace(), *process).await);
        }
        let namespaces = self.read_namespaces().await?;
        diagnoses.extend(namespaces::check(&install, &namespaces));
        self.probe_each_mode(&install, &namespaces, diagnoses)
            .await?;

        if let Some(name) = self.namespace {
            diagnoses.push(DoctorCheck::Probe.skipped(format!(
                "No namespace but {name} was examined. With -A the doctor examines all."
            )));
        }
        let selector = install.object_selector();
        if !selector.selects_all() {
            diagnoses.push(DoctorCheck::Probe.skipped(format!(
                "A workload is not guarded unless its labels match the objectSelector {selector}."
            )));
        }
        Ok(())
    }

    async fn read_namespaces(&self) -> Result<Vec<Namespace>, Error> {
        match self.namespace {
            Some(name) => Ok(vec![self.cluster.get(NAMESPACE, None, name).await?]),
            None => {
                let read = |json: &str| Ok(serde_json::from_str(json)?);
                self.cluster
                    .list_json(&Query::all(NAMESPACE, None), read)
                    .await
            }
        }
    }

    async fn probe_each_mode(
        &self,
        install: &Install,
        namespaces: &[Namespace],
        diagnoses: &mut Vec<Diagnosis>,
    ) -> Result<(), Error> {
        let by_webhooks = group_by_webhooks(install, namespaces);
        if let Some(name) = self.namespace
            && by_webhooks.is_empty()
        {
            return Err(Error::Impossible(format!(
                "the namespace {name} is left out of the guard: probe another, with -n or -A"
            )));
        }
        let prober = Prober {
            cluster: self.cluster,
            install,
            workload: self.workload,
        };
        let mut has_probed = false;
        for (webhooks, alike) in by_webhooks {
            if let Some(diagnosis) = prober.probe_one_of(&alike).await? {
                diagnoses.push(diagnosis);
                has_probed = true;
            } else {
                let names: Vec<_> = alike.iter().map(|namespace| namespace.name_any()).collect();
                diagnoses.push(DoctorCheck::Probe.skipped(format!(
                    "No dry run was sent to {}: there is no workload to probe in {}.",
                    webhooks.join(" or "),
                    names.join(", ")
                )));
            }
        }
        if has_probed {
            return Ok(());
        }
        if let Some(name) = self.namespace {
            return Err(Error::Impossible(format!(
                "there is no {} to probe in the namespace {name}: try -n or -A",
                kinds::in_words()
            )));
        }
        diagnoses.push(
            DoctorCheck::Probe.warning(
                "No guarded namespace has a workload yet, so nothing shows that the guard answers."
                    .to_owned(),
                "Run the doctor again once there is one. A Deployment with no replicas will do.",
            ),
        );
        Ok(())
    }
}

/// The guarded namespaces, under the names of their webhooks. One probe speaks for all that have the same webhooks.
fn group_by_webhooks<'a>(
    install: &'a Install,
    namespaces: &'a [Namespace],
) -> BTreeMap<Vec<&'a str>, Vec<&'a Namespace>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for namespace in namespaces {
        let webhooks = install.webhooks_for(namespace);
        let names: Vec<_> = webhooks.iter().map(|it| it.spec.name.as_str()).collect();
        if !names.is_empty() {
            groups.entry(names).or_default().push(namespace);
        }
    }
    groups
}
