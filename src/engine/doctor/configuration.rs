//! The installed webhook configurations.

use std::collections::BTreeSet;

use k8s_openapi::api::admissionregistration::v1::{RuleWithOperations, WebhookClientConfig};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;

use super::diagnosis::{Diagnosis, DoctorCheck};
use crate::cluster::{Cluster, Error};
use crate::policy::Stage;
use crate::workload::ApiKind;
use crate::workload::text::{count, shell_word};

const GROUP: &str = "admissionregistration.k8s.io";
const KINDS: [(Stage, ApiKind); 2] = [
    (
        Stage::Validate,
        ApiKind::v1(GROUP, "ValidatingWebhookConfiguration"),
    ),
    (
        Stage::Mutate,
        ApiKind::v1(GROUP, "MutatingWebhookConfiguration"),
    ),
];
/// The chart names the Secret with the certificate here.
const SECRET_ANNOTATION: &str = "rollout-guard.dev/cert-secret";

/// What a validating and a mutating webhook configuration have in common.
#[derive(Default, Deserialize)]
struct Configuration {
    metadata: ObjectMeta,
    #[serde(default)]
    webhooks: Vec<WebhookSpec>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookSpec {
    pub name: String,
    pub client_config: WebhookClientConfig,
    #[serde(default)]
    namespace_selector: LabelSelector,
    #[serde(default)]
    object_selector: LabelSelector,
    #[serde(default)]
    pub rules: Vec<RuleWithOperations>,
}

pub struct InstalledWebhook {
    pub stage: Stage,
    pub spec: WebhookSpec,
}

impl InstalledWebhook {
    fn covers(&self, namespace: &Namespace) -> bool {
        Selector::try_from(self.spec.namespace_selector.clone())
            .is_ok_and(|selector| selector.matches(namespace.labels()))
    }
}

/// The webhooks of both configurations.
#[derive(Default)]
pub struct Install {
    pub webhooks: Vec<InstalledWebhook>,
    pub certificate_secret: Option<String>,
    /// The standing processes that the chart has installed. It annotates the configurations, so a deleted one is missed.
    pub processes: BTreeSet<DoctorCheck>,
}

impl Install {
    /// Adds a diagnosis for each of the two configurations of this name.
    pub async fn read(
        cluster: &Cluster,
        name: &str,
        diagnoses: &mut Vec<Diagnosis>,
    ) -> Result<Self, Error> {
        let mut install = Self::default();
        for (stage, kind) in KINDS {
            let Configuration { metadata, webhooks } = match cluster.get(kind, None, name).await {
                Err(error) if error.is_not_found() => Configuration::default(),
                found => found?,
            };
            diagnoses.push(match webhooks.len() {
                0 => DoctorCheck::Configuration.problem(
                    format!("The {kind} {name} is missing or empty."),
                    "Install or upgrade the chart, or give the configuration's name with --webhook-config.",
                ),
                number => DoctorCheck::Configuration
                    .ok(format!("The {kind} {name} has {}.", count(number, "webhook"))),
            });
            let mut annotations = metadata.annotations.unwrap_or_default();
            for process in [DoctorCheck::Monitor, DoctorCheck::Restarter] {
                if annotations.contains_key(&format!("rollout-guard.dev/{process}")) {
                    install.processes.insert(process);
                }
            }
            if install.certificate_secret.is_none() {
                install.certificate_secret = annotations.remove(SECRET_ANNOTATION);
            }
            for spec in webhooks {
                install.webhooks.push(InstalledWebhook { stage, spec });
            }
        }
        Ok(install)
    }

    /// The webhooks that the API server calls for a write in a namespace.
    pub fn webhooks_for(&self, namespace: &Namespace) -> Vec<&InstalledWebhook> {
        let webhooks = self.webhooks.iter();
        webhooks.filter(|it| it.covers(namespace)).collect()
    }

    /// What a workload's own labels must match for any webhook to be called. The chart gives all webhooks the same.
    pub fn object_selector(&self) -> Selector {
        let Some(webhook) = self.webhooks.first() else {
            return Selector::default();
        };
        Selector::try_from(webhook.spec.object_selector.clone()).unwrap_or_default()
    }

    /// The namespace that the chart is installed in.
    pub fn namespace(&self) -> &str {
        let service = self
            .webhooks
            .iter()
            .find_map(|webhook| webhook.spec.client_config.service.as_ref());
        service.map_or("rollout-guard", |service| &service.namespace)
    }

    /// The command that shows why the replicas do not answer.
    pub fn logs_command(&self) -> String {
        let namespace = shell_word(self.namespace());
        format!("kubectl logs -n {namespace} -l app.kubernetes.io/name=rollout-guard --prefix")
    }
}
