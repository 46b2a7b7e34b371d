//! The objects that stand for workloads which a controller renders from a chart or a repository.

use crate::workload::Object;

/// Group, kind, and the command that prints the workloads.
const KINDS: [(&str, &str, &str); 5] = [
    ("helm.toolkit.fluxcd.io", "HelmRelease", "helm template"),
    ("helm.cattle.io", "HelmChart", "helm template"),
    (
        "kustomize.toolkit.fluxcd.io",
        "Kustomization",
        "flux build kustomization",
    ),
    ("argoproj.io", "Application", "argocd app manifests"),
    ("argoproj.io", "ApplicationSet", "argocd app manifests"),
];

/// Names such an object, and says how to render it.
pub(super) fn describe(object: &Object) -> Option<String> {
    let (_, kind, command) = KINDS.iter().find(|(group, kind, _)| {
        object.group().eq_ignore_ascii_case(group) && object.kind().eq_ignore_ascii_case(kind)
    })?;
    let name = match object.namespace() {
        "" => object.name().to_owned(),
        namespace => format!("{namespace}/{}", object.name()),
    };
    Some(format!(
        "the workloads of {kind} {name}. Render them with `{command}`, and pipe them in"
    ))
}
