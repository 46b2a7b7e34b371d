{{- if (.Values.monitor).enabled }}
{{- $selector := include "rollout-guard.monitorSelector" . | fromYaml -}}
apiVersion: v1
kind: Service
{{ include "rollout-guard.metadata" (list . "rollout-guard-monitor" $selector) }}
spec:
  selector:
    {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: admin, port: {{ .Values.ports.admin }}, targetPort: admin}
{{- $monitor := dict "root" . "name" "rollout-guard-monitor" "selector" (toYaml $selector) "labels" $selector }}
{{- if .Values.networkPolicy.enabled }}
---
{{ include "rollout-guard.networkPolicy" (set $monitor "peers" (dict "admin" .Values.networkPolicy.adminFrom)) }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
{{ include "rollout-guard.serviceMonitor" $monitor }}
{{- end }}
{{- end }}
