{{- if .Values.doctor.enabled }}
{{- $probed := .Values.doctor.namespace -}}
apiVersion: v1
kind: ServiceAccount
{{ include "rollout-guard.metadata" (list . "rollout-guard-doctor") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-doctor") }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [rollout-guard]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ quote $probed }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-doctor") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollout-guard-doctor}
subjects:
  - {kind: ServiceAccount, name: rollout-guard-doctor, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-doctor") }}
  namespace: {{ quote $probed }}
rules:
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [rollout-guard-probe]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-doctor") }}
  namespace: {{ quote $probed }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollout-guard-doctor}
subjects:
  - {kind: ServiceAccount, name: rollout-guard-doctor, namespace: {{ quote .Release.Namespace }}}
{{- if (.Values.monitor).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollout-guard.metadata" (list . "rollout-guard-doctor-monitor") }}
rules:
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [rollout-guard-monitor{{ if (.Values.restarter).enabled }}, rollout-guard-restarter{{ end }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["rollout-guard-monitor:admin"{{ if (.Values.restarter).enabled }}, "rollout-guard-restarter:admin"{{ end }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "rollout-guard.metadata" (list . "rollout-guard-doctor-monitor") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollout-guard-doctor-monitor}
subjects:
  - {kind: ServiceAccount, name: rollout-guard-doctor, namespace: {{ quote .Release.Namespace }}}
{{- end }}
---
# RBAC cannot tell a dry run from a write, and whoever may patch a Deployment may run any pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-doctor") }}
spec:
  matchConstraints:
    resourceRules:
      - operations: [UPDATE]
        apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        resourceNames: [rollout-guard-probe]
  validations:
    - expression: >-
        request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:rollout-guard-doctor' ||
        request.?dryRun.orValue(false)
      message: the doctor may make dry runs only
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-doctor") }}
spec:
  policyName: rollout-guard-doctor
  validationActions: [Deny]
{{- end }}
