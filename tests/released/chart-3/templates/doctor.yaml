{{- if .Values.doctor.enabled }}
{{- $probed := .Values.doctor.namespace }}
{{- if has $probed (append .Values.excludeNamespaces .Release.Namespace) }}
{{- fail "doctor.namespace must be a guarded namespace: not the release's own, and none of excludeNamespaces" }}
{{- end }}
{{- /* The guard is called for the probe only if its labels meet objectSelector. */}}
{{- $selected := deepCopy ((.Values.objectSelector).matchLabels | default dict) }}
{{- range (.Values.objectSelector).matchExpressions }}
{{- if eq .operator "In" }}
{{- $selected = merge $selected (dict .key (first .values)) }}
{{- else if eq .operator "Exists" }}
{{- $selected = merge $selected (dict .key "probe") }}
{{- end }}
{{- end -}}
apiVersion: batch/v1
kind: CronJob
{{ include "rollout-guard.metadata" (list . "rollout-guard-doctor") }}
spec:
  schedule: {{ quote .Values.doctor.schedule }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 300
      template:
        {{- include "rollout-guard.jobPod" (list . "doctor") | nindent 8 }}
          containers:
            - name: doctor
              {{- include "rollout-guard.container" . | nindent 14 }}
              resources:
                {{- toYaml .Values.containerResources | nindent 16 }}
              args: [doctor, --namespace={{ $probed }}, deployment/rollout-guard-probe]
---
# Never runs. It is here so that the doctor needs no right on anyone else's workload.
apiVersion: apps/v1
kind: Deployment
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-probe" $selected) }}
  namespace: {{ quote $probed }}
spec:
  replicas: 0
  selector:
    matchLabels: {app.kubernetes.io/name: rollout-guard-probe}
  template:
    metadata:
      labels:
        {{- include "rollout-guard.podLabels" (list . (dict "app.kubernetes.io/name" "rollout-guard-probe")) | nindent 8 }}
    spec:
      {{- include "rollout-guard.pod" . | nindent 6 }}
      containers:
        - name: probe
          {{- include "rollout-guard.container" . | nindent 10 }}
          resources:
            {{- toYaml .Values.containerResources | nindent 12 }}
{{- end }}
