//! The known offenders and their fixes. `docs/writers.md` is generated from this table, and the tests in
//! `tests/cluster/writers` follow the fixes: they take what stands between backticks out of the printed text.

use super::row::Row;
use super::row::Sign::{
    AnyOwner, Anyone, ByHand, Diff, Label, Manager, ManagerPrefix, OwnerGroup, ReloadedRollout,
    Undo,
};
use super::row::When::{Always, Field, Marker, Overwritten, ScaleDownDeadline, TemplateAnnotation};
use crate::policy::write::RELEASE_MANAGER;

/// Taking a pinned marker out removes the live marker too. A new template supersedes that loss.
const UNPIN: &str = "Take the marker out of the manifest, together with a change of the pod template such as a new \
    image: on its own, that write would lose the marker once more.";

/// Among rows that are recognised equally surely, the first wins.
pub static KNOWN_OFFENDERS: &[Row] = &[
    Row {
        writer: "A release of the marker",
        signs: &[ByHand(RELEASE_MANAGER)],
        fixes: &[(Marker, "None needed: the marker was let go on purpose.")],
    },
    // Before Argo Rollouts 1.9 a Rollout's containers are one value, so no way of applying keeps another's variable.
    Row {
        writer: "Any writer of a Rollout",
        signs: &[ReloadedRollout],
        fixes: &[(
            Marker,
            "Annotate the Rollout with `reloader.stakater.com/rollout-strategy: restart`, so that Reloader sets \
             restartAt and no variable. Ship that with a change of the pod template such as a new image: on its own, \
             that write would lose the variable once more.",
        )],
    },
    Row {
        writer: "Argo CD",
        signs: &[
            Manager("argocd-controller"),
            Manager("argocd-application-controller"),
        ],
        fixes: &[
            (
                Overwritten,
                "Take the marker out of the manifest, together with a change of the pod template such as a new \
                 image. Or sync with `RespectIgnoreDifferences=true` and list the marker's own path in the \
                 Application's `ignoreDifferences`.",
            ),
            (
                TemplateAnnotation,
                "Sync with `ServerSideApply=true` and without `Replace=true`. Or sync with \
                 `RespectIgnoreDifferences=true` and list the whole `/spec/template/metadata/annotations` in the \
                 Application's `ignoreDifferences`, which also ignores Git's changes there.",
            ),
            (
                Marker,
                "Sync with `ServerSideApply=true` and without `Replace=true`.",
            ),
        ],
    },
    Row {
        writer: "Flux",
        signs: &[Manager("kustomize-controller")],
        fixes: &[
            (Overwritten, UNPIN),
            (
                Field,
                "Restart with `rollout-guard restart --field-manager=flux-client-side-apply`: Flux prunes the fields of \
                 kubectl's managers, and Argo's plugin has no such flag. That also unblocks a denied Kustomization.",
            ),
            (
                Marker,
                "Restart with kubectl's `--field-manager=flux-client-side-apply`: Flux prunes the fields of kubectl's \
                 own managers. That also unblocks a denied Kustomization.",
            ),
        ],
    },
    Row {
        writer: "Helm",
        signs: &[
            Manager("helm"),
            Manager("helm.exe"),
            Manager("helm-controller"),
            ManagerPrefix("terraform-provider-helm"),
        ],
        fixes: &[
            (Overwritten, UNPIN),
            (
                TemplateAnnotation,
                "Upgrade without `--force` or `--force-replace`, and render `annotations: {}` on the pod template in \
                 place of null or empty annotations (a bare `annotations:`). With Helm 4 you can pass \
                 `--server-side=true` and leave the chart alone.",
            ),
            (
                Marker,
                "Upgrade without `--force` or `--force-replace`, and render no null where the marker lives: for a \
                 variable, render `env: []` in place of a bare `env:`.",
            ),
        ],
    },
    Row {
        writer: "Terraform",
        signs: &[
            ManagerPrefix("HashiCorp"),
            ManagerPrefix("Terraform"),
            ManagerPrefix("terraform"),
        ],
        fixes: &[
            (
                TemplateAnnotation,
                "Add `spec[0].template[0].metadata[0].annotations[\"KEY\"]` to the resource's \
                 `lifecycle.ignore_changes`.",
            ),
            (
                Marker,
                "Add what holds the marker to the resource's `lifecycle.ignore_changes`. For a variable of the first \
                 container that is `spec[0].template[0].spec[0].container[0].env`, which also ignores your own \
                 changes there.",
            ),
        ],
    },
    Row {
        writer: "kubectl apply",
        signs: &[Manager("kubectl-client-side-apply")],
        fixes: &[
            (Overwritten, UNPIN),
            (
                TemplateAnnotation,
                "Write `annotations: {}` on the pod template in place of a null or bare `annotations:`, or apply with \
                 `--server-side`.",
            ),
            (Marker, "Apply with `--server-side`."),
        ],
    },
    Row {
        writer: "Argo Rollouts",
        signs: &[Manager("rollouts-controller")],
        fixes: &[(
            Always,
            "Upgrade Argo Rollouts to 1.7.2 or later. Until then, use the mode repair. Enforce would also deny the \
             change of replicas that comes in the same patch.",
        )],
    },
    Row {
        writer: "prometheus-operator",
        signs: &[
            Manager("PrometheusOperator"),
            OwnerGroup("monitoring.coreos.com"),
        ],
        fixes: &[(
            TemplateAnnotation,
            "Restart by changing an annotation in the owning resource's `spec.podMetadata.annotations`. \
             From 0.50.0, prometheus-operator keeps kubectl's marker, and no other.",
        )],
    },
    Row {
        writer: "Knative",
        signs: &[OwnerGroup("serving.knative.dev")],
        fixes: &[
            (
                TemplateAnnotation,
                "Restart by changing the `spec.template` of the Knative Service. From 1.21, Knative keeps kubectl's marker.",
            ),
            (
                Marker,
                "Restart by changing the `spec.template` of the Knative Service.",
            ),
        ],
    },
    Row {
        writer: "Karmada",
        signs: &[Label("karmada.io/managed")],
        fixes: &[(
            Marker,
            "Restart the workload on the Karmada control plane, whose copy overwrites this cluster's.",
        )],
    },
    Row {
        writer: "OLM",
        signs: &[OwnerGroup("operators.coreos.com")],
        fixes: &[(
            Marker,
            "Restart with `rollout-guard restart --evict`: OLM writes the ClusterServiceVersion's pod template back.",
        )],
    },
    Row {
        writer: "A person",
        signs: &[ByHand("kubectl"), Undo],
        fixes: &[(
            Marker,
            "Leave the marker where it is: it does no harm. To undo a restart on purpose, make the change with \
             `--field-manager=rollout-guard-release`.",
        )],
    },
    Row {
        writer: "A manifest",
        signs: &[Diff],
        fixes: &[
            (Overwritten, UNPIN),
            (
                TemplateAnnotation,
                "Write `annotations: {}` on the pod template in place of a null or bare `annotations:`, or use \
                 server-side apply.",
            ),
        ],
    },
    Row {
        writer: "Any operator",
        signs: &[AnyOwner],
        fixes: &[
            (
                TemplateAnnotation,
                "Make the operator merge the pod template's annotations, or use server-side apply. \
                 Meanwhile restart through the owning resource or, if it knows the kind, with \
                 `rollout-guard restart --evict`.",
            ),
            (
                Marker,
                "Make the operator keep what it did not set, as server-side apply does. \
                 Meanwhile restart through the owning resource or, if it knows the kind, with \
                 `rollout-guard restart --evict`.",
            ),
        ],
    },
    Row {
        writer: "Any other writer",
        signs: &[Anyone],
        fixes: &[
            (
                ScaleDownDeadline,
                "Write the deadline as an RFC 3339 time, or remove the key. Argo Rollouts 1.7.0 and 1.7.1 blank it: \
                 upgrade to 1.7.2.",
            ),
            (
                TemplateAnnotation,
                "Make the writer merge the pod template's annotations, or use server-side apply.",
            ),
            (
                Marker,
                "Make the writer keep what it did not set, as server-side apply does.",
            ),
        ],
    },
];
