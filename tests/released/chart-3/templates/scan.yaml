{{- if (.Values.scan).enabled }}
{{- $defaultResources := dict "requests" (dict "cpu" "50m" "memory" "64Mi") "limits" (dict "memory" "512Mi") -}}
apiVersion: batch/v1
kind: CronJob
{{ include "rollout-guard.metadata" (list . "rollout-guard-scan") }}
spec:
  schedule: {{ .Values.scan.schedule | default "*/30 * * * *" | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      {{- /* The next scheduled run is the retry. */}}
      backoffLimit: 0
      activeDeadlineSeconds: 900
      template:
        {{- include "rollout-guard.jobPod" (list . "scan") | nindent 8 }}
          containers:
            - name: scan
              {{- include "rollout-guard.container" . | nindent 14 }}
              resources:
                {{- .Values.scan.containerResources | default $defaultResources | toYaml | nindent 16 }}
              args: [scan, --all-namespaces, --report, --config=/etc/rollout-guard/config/config.yaml]
              volumeMounts:
                - {name: config, mountPath: /etc/rollout-guard/config, readOnly: true}
          volumes:
            - name: config
              configMap: {name: rollout-guard}
---
apiVersion: v1
kind: ServiceAccount
{{ include "rollout-guard.metadata" (list . "rollout-guard-scan") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-scan") }}
rules:
  {{- range .Files.Get "kinds.yaml" | fromYamlArray }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .resource }}]
    verbs: [list]
  {{- end }}
  - apiGroups: [apps]
    resources: [replicasets, controllerrevisions]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods, events, nodes]
    verbs: [list]
  {{- range $group, $resource := dict "wgpolicyk8s.io" "policyreports" "openreports.io" "reports" }}
  - apiGroups: [{{ $group }}]
    resources: [{{ $resource }}]
    verbs: [list, create, update, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-scan") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollout-guard-scan}
subjects:
  - {kind: ServiceAccount, name: rollout-guard-scan, namespace: {{ quote .Release.Namespace }}}
{{- end }}
