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
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "rollout-guard.metadata" (list . "rollout-guard-monitor" $selector) }}
spec:
  podSelector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: admin}]
      {{- with .Values.networkPolicy.adminFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "rollout-guard.metadata" (list . "rollout-guard-monitor" $selector .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  endpoints:
    - port: admin
      path: /metrics
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
{{- end }}
