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
{{- if (.Values.restarter).enabled }}
- apiGroups: [rollout-guard.dev]
  resources: [rotations]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "rollout-guard.monitorKeyRules" -}}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [rollout-guard-monitor]
  verbs: [get]
# RBAC cannot limit a create to one name.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}

{{- if (.Values.monitor).enabled }}
{{- $monitor := dict "root" . "component" "monitor" }}
{{- $labels := include "rollout-guard.standing.selector" $monitor | fromYaml }}
{{ include "rollout-guard.standing.account" (merge (dict "rules" (include "rollout-guard.monitorRules" .)) $monitor) }}
{{- if (.Values.restarter).enabled }}
{{- $ofNamespaces := dict "name" "rollout-guard-monitor-namespaces" "rules" (include "rollout-guard.standing.namespaceRule" .) }}
{{- include "rollout-guard.standing.role" (merge $ofNamespaces $monitor) }}
{{- end }}
{{- if .Values.monitor.recordSources }}
{{- $ofItsKey := dict "name" "rollout-guard-monitor-key" "namespace" .Release.Namespace "rules" (include "rollout-guard.monitorKeyRules" .) }}
{{- include "rollout-guard.standing.role" (merge $ofItsKey $monitor) }}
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
