{{- if (.Values.dashboard).enabled }}
{{- $dashboard := .Values.dashboard }}
{{- $sidecarLabel := dict "grafana_dashboard" "1" -}}
apiVersion: v1
kind: ConfigMap
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-dashboard" $sidecarLabel $dashboard.labels) }}
  namespace: {{ $dashboard.namespace | default .Release.Namespace | quote }}
  {{- with $dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  rollout-guard.json: |
    {{- .Files.Get "dashboard.json" | trim | nindent 4 }}
{{- end }}
