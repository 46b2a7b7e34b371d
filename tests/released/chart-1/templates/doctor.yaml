{{- if .Values.doctor.enabled }}
{{- $probed := .Values.doctor.namespace }}
{{- if has $probed (append .Values.excludeNamespaces .Release.Namespace) }}
{{- fail "doctor.namespace must be a guarded namespace: not the release's own, and none of excludeNamespaces" }}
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
        spec:
          restartPolicy: Never
          serviceAccountName: rollout-guard-doctor
          {{- include "rollout-guard.pod" . | nindent 10 }}
          containers:
            - name: doctor
              {{- include "rollout-guard.container" . | nindent 14 }}
              args: [doctor, --namespace={{ $probed }}, deployment/rollout-guard-probe]
---
# Never runs. It is here so that the doctor needs no right on anyone else's workload.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollout-guard-probe
  namespace: {{ quote $probed }}
  labels:
    {{- include "rollout-guard.labels" . | nindent 4 }}
spec:
  replicas: 0
  selector:
    matchLabels: {app.kubernetes.io/name: rollout-guard-probe}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rollout-guard-probe}
    spec:
      {{- include "rollout-guard.pod" . | nindent 6 }}
      containers:
        - name: probe
          {{- include "rollout-guard.container" . | nindent 10 }}
{{- end }}
