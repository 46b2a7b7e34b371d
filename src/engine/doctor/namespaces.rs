//! Which namespaces are not guarded, or not in the mode that their label was meant to set?

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use strum::VariantNames;

use super::configuration::Install;
use super::diagnosis::{Diagnosis, DoctorCheck};
use crate::policy::Mode;
use crate::workload::text::shell_word;

const MODE_LABEL: &str = "rollout-guard.dev/mode";
const DISABLED: &str = "disabled";

pub fn check(install: &Install, namespaces: &[Namespace]) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for namespace in namespaces {
        let name = namespace.name_any();
        let label = namespace.labels().get(MODE_LABEL).map(String::as_str);
        let is_guarded = !install.webhooks_for(namespace).is_empty();
        let diagnosis = match label {
            Some(DISABLED) if !is_guarded => DoctorCheck::Namespace.skipped(format!(
                "The namespace {name} is not guarded: it has the label {MODE_LABEL}={DISABLED}."
            )),
            Some(label) if !is_guarded => DoctorCheck::Namespace.warning(
                format!(
                    "The namespace {name} is left out of the guard, so its label {MODE_LABEL}={label} does nothing."
                ),
                "Remove the label, or see excludeNamespaces in the chart's values.",
            ),
            None if !is_guarded => DoctorCheck::Namespace.skipped(format!(
                "The namespace {name} is not guarded: the webhooks' namespaceSelector leaves it out."
            )),
            Some(label) if is_setting(label) => continue,
            Some(label) => DoctorCheck::Namespace.warning(
                format!(
                    "The namespace {name} is in the default mode, since its label {label:?} is no mode."
                ),
                labelling_advice(&name),
            ),
            None => match misplaced_setting(namespace) {
                Some(place) => DoctorCheck::Namespace.warning(
                    format!(
                        "The namespace {name} is in the default mode, since its {place} is not the label {MODE_LABEL}."
                    ),
                    labelling_advice(&name),
                ),
                None => continue,
            },
        };
        diagnoses.push(diagnosis);
    }
    diagnoses
}

/// A namespaceSelector tells letter cases apart, so `Enforce` is none.
fn is_setting(value: &str) -> bool {
    value == DISABLED || Mode::VARIANTS.contains(&value)
}

/// A mode under a misspelt key such as `rollout-guard/mode`, or in an annotation.
fn misplaced_setting(namespace: &Namespace) -> Option<String> {
    let maps = [
        ("label", namespace.labels()),
        ("annotation", namespace.annotations()),
    ];
    for (place, map) in maps {
        for (key, value) in map {
            let letters = key.to_lowercase().replace(['-', '_', '.'], "");
            if letters.contains("rolloutguard") && is_setting(&value.to_lowercase()) {
                return Some(format!("{place} {key}"));
            }
        }
    }
    None
}

fn labelling_advice(namespace: &str) -> String {
    format!(
        "With MODE as {} or {DISABLED}: kubectl label namespace {} --overwrite {MODE_LABEL}=MODE",
        Mode::VARIANTS.join(", "),
        shell_word(namespace)
    )
}
