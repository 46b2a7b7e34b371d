apiVersion: v1
kind: Service
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
spec:
  selector:
    {{- include "rollout-guard.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: {{ .Values.service.port }}, targetPort: webhook}
    - {name: admin, port: {{ .Values.ports.admin }}, targetPort: admin}
{{- if .Values.networkPolicy.enabled }}
{{- $peers := dict "webhook" .Values.networkPolicy.webhookFrom "admin" .Values.networkPolicy.adminFrom }}
{{- $selector := include "rollout-guard.selector" . }}
---
{{ include "rollout-guard.networkPolicy" (dict "root" . "name" "rollout-guard" "selector" $selector "peers" $peers) }}
{{- end }}
