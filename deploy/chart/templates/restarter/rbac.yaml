{{- /* It has no right on Secrets or ConfigMaps. policy.yaml narrows what RBAC cannot. */}}
{{- define "rollout-guard.restarterRules" -}}
{{- range .Files.Get "kinds.yaml" | fromYamlArray }}
- apiGroups: [{{ .group }}]
  resources: [{{ .resource }}]
  verbs: [get, list, watch, patch]
{{- end }}
- apiGroups: [apps]
  resources: [replicasets, controllerrevisions]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
- apiGroups: [rollout-guard.dev]
  resources: [sourcerecords]
  verbs: [list, watch]
- apiGroups: [rollout-guard.dev]
  resources: [rotations]
  verbs: [get, list, watch, create, delete]
- apiGroups: [rollout-guard.dev]
  resources: [rotations/status]
  verbs: [update]
{{- if .Values.restarter.mayEvict }}
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update, delete]
{{- end }}
{{- end }}

{{- define "rollout-guard.restarterClusterRules" -}}
{{ include "rollout-guard.standing.namespaceRule" . }}
# A taint can keep a DaemonSet's new pod off its node.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list]
{{- end }}

{{- define "rollout-guard.restarterLeaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [rollout-guard-restarter]
  verbs: [get, update, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
{{- end }}

{{- if (.Values.restarter).enabled }}
{{- $restarter := dict "root" . "component" "restarter" }}
{{ include "rollout-guard.standing.account" (merge (dict "rules" (include "rollout-guard.restarterRules" .)) $restarter) }}
{{- $ofTheCluster := dict "name" "rollout-guard-restarter-cluster" "rules" (include "rollout-guard.restarterClusterRules" .) }}
{{- include "rollout-guard.standing.role" (merge $ofTheCluster $restarter) }}
{{- $ofItsLease := dict "name" "rollout-guard-restarter-lease" "namespace" .Release.Namespace "rules" (include "rollout-guard.restarterLeaseRules" .) }}
{{- include "rollout-guard.standing.role" (merge $ofItsLease $restarter) }}
{{- $labels := include "rollout-guard.standing.selector" $restarter | fromYaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-rotation-viewer" $labels (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) }}
rules:
  - apiGroups: [rollout-guard.dev]
    resources: [rotations]
    verbs: [get, list, watch]
---
# To approve a Rotation, and to try again. `edit` has the rights of `view`, and `admin` those of `edit`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-rotation-approver" $labels (dict "rbac.authorization.k8s.io/aggregate-to-edit" "true")) }}
rules:
  - apiGroups: [rollout-guard.dev]
    resources: [rotations]
    verbs: [patch, update, delete, deletecollection]
{{- end }}
