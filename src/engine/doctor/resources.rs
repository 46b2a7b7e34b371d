//! Does the cluster serve the custom resources that the webhooks ask for? A misspelt one matches no write.

use std::collections::BTreeSet;

use super::configuration::Install;
use super::diagnosis::{Diagnosis, DoctorCheck};
use crate::cluster::Cluster;
use crate::workload::api_kind::REPLICA_SET;
use crate::workload::{Kind, kinds};

pub async fn check(cluster: &Cluster, install: &Install) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for (group, plural) in custom_resources(install) {
        let resource = format!("{plural}.{group}");
        diagnoses.push(match cluster.serves(group, plural).await {
            Ok(true) => DoctorCheck::Resources.ok(format!("The cluster serves {resource}.")),
            // The chart lists the kinds that the commands know, whether or not they are installed.
            Ok(false) if known_kind(group, plural).is_some() => continue,
            Ok(false) => DoctorCheck::Resources.warning(
                format!("The cluster does not serve {resource}, so that entry of `resources` guards nothing."),
                "Give it as PLURAL.GROUP, as `kubectl api-resources -o name` prints it, or install its CRD.",
            ),
            Err(error) => DoctorCheck::Resources.skipped(format!(
                "Cannot tell whether the cluster serves {resource}: {error}"
            )),
        });
    }
    diagnoses
}

/// Each group and plural in the webhooks' rules, but for wildcards and the kinds that every cluster has.
fn custom_resources(install: &Install) -> BTreeSet<(&str, &str)> {
    let mut resources = BTreeSet::new();
    for rule in install.webhooks.iter().flat_map(|it| &it.spec.rules) {
        for group in rule.api_groups.iter().flatten() {
            for plural in rule.resources.iter().flatten() {
                if !is_built_in(group, plural) && group != "*" && !plural.contains('*') {
                    resources.insert((group.as_str(), plural.as_str()));
                }
            }
        }
    }
    resources
}

fn is_built_in(group: &str, plural: &str) -> bool {
    let is_replica_set = group == REPLICA_SET.group && plural == REPLICA_SET.plural();
    is_replica_set || known_kind(group, plural).is_some_and(|kind| !kind.is_custom)
}

fn known_kind(group: &str, plural: &str) -> Option<&'static Kind> {
    let mut all = kinds::ALL.iter().copied();
    all.find(|kind| kind.api.group == group && kind.api.plural() == plural)
}
