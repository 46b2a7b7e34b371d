{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "rollout-guard.metadata" (list . "rollout-guard" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rollout-guard
  endpoints:
    - {port: admin, path: /metrics}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "rollout-guard.metadata" (list . "rollout-guard" .Values.alerts.labels) }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
