{{- define "rollout-guard.monitorRules" -}}
{{- range .Files.Get "kinds.yaml" | fromYamlArray }}
- apiGroups: [{{ .group }}]
  resources: [{{ .resource }}]
  verbs: [list, watch]
{{- end }}
- apiGroups: [apps]
  resources: [replicasets, controllerrevisions]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods, events{{ if not .Values.monitor.namespaces }}, nodes{{ end }}]
  verbs: [list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- if .Values.monitor.recordSources }}
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [list, watch]
- apiGroups: [rollout-guard.dev]
  resources: [sourcerecords]
  verbs: [list, watch, create, update, delete]
{{- end }}
{{- end }}

{{- if (.Values.monitor).enabled }}
{{- $labels := include "rollout-guard.monitorSelector" . | fromYaml }}
{{- $account := dict "kind" "ServiceAccount" "name" "rollout-guard-monitor" "namespace" .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
{{ include "rollout-guard.metadata" (list . "rollout-guard-monitor" $labels) }}
{{- /* The empty name stands for the whole cluster. */}}
{{- range $namespace := .Values.monitor.namespaces | default (list "") | uniq }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "rollout-guard.clusterMetadata" (list $ "rollout-guard-monitor" $labels) }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
rules:
  {{- include "rollout-guard.monitorRules" $ | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "rollout-guard.clusterMetadata" (list $ "rollout-guard-monitor" $labels) }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: rollout-guard-monitor}
subjects: [{{ toJson $account }}]
{{- end }}
{{- if .Values.monitor.recordSources }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollout-guard.metadata" (list . "rollout-guard-monitor-key" $labels) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [rollout-guard-monitor]
    verbs: [get]
  # RBAC cannot limit a create to one name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "rollout-guard.metadata" (list . "rollout-guard-monitor-key" $labels) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollout-guard-monitor-key}
subjects: [{{ toJson $account }}]
---
# Whoever may read a Secret may read its record. `view` may read neither.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{- $aggregated := dict "rbac.authorization.k8s.io/aggregate-to-edit" "true" "rbac.authorization.k8s.io/aggregate-to-admin" "true" }}
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-record-reader" $labels $aggregated) }}
rules:
  - apiGroups: [rollout-guard.dev]
    resources: [sourcerecords]
    verbs: [get, list, watch]
{{- end }}
{{- end }}
