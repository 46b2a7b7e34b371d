{{- define "rollout-guard.monitorArguments" -}}
{{- if .Values.monitor.recordSources }}
- --record-sources
- --key-secret={{ .Release.Namespace }}/rollout-guard-monitor
{{- end }}
{{- if (.Values.restarter).enabled }}
- --serve-restarter
{{- end }}
{{- end }}

{{- if (.Values.monitor).enabled }}
{{- $monitor := dict "root" . "component" "monitor" "resources" .Values.monitor.containerResources }}
{{ include "rollout-guard.standing.deployment" (set $monitor "arguments" (include "rollout-guard.monitorArguments" .)) }}
---
{{ include "rollout-guard.standing.network" $monitor }}
{{- end }}
