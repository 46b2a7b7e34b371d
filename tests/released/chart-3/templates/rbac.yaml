{{- $selfManaged := eq .Values.certificates.source "self-managed" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard") }}
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  {{- if $selfManaged }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [rollout-guard]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollout-guard}
subjects:
  - {kind: ServiceAccount, name: rollout-guard, namespace: {{ quote .Release.Namespace }}}
{{- if $selfManaged }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "rollout-guard.secretName" . }}]
    verbs: [get, list, watch, update]
  # RBAC cannot limit a create to one name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollout-guard}
subjects:
  - {kind: ServiceAccount, name: rollout-guard, namespace: {{ quote .Release.Namespace }}}
{{- end }}
