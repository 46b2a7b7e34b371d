{{- define "rollout-guard.restarterArguments" -}}
{{- $restarter := .Values.restarter }}
- --lease={{ .Release.Namespace }}/rollout-guard-restarter
- --mode={{ $restarter.mode | default "auto" }}
- --quiet-period={{ $restarter.quietPeriod | default "30s" }}
- --parallel={{ $restarter.parallel | default 5 | int }}
{{- if $restarter.mayEvict }}
- --may-evict
{{- end }}
{{- if $restarter.reloaderAnnotations }}
- --reloader-annotations
{{- end }}
{{- end }}

{{- if (.Values.restarter).enabled }}
{{- $restarter := dict "root" . "component" "restarter" "resources" .Values.restarter.containerResources }}
{{ include "rollout-guard.standing.deployment" (set $restarter "arguments" (include "rollout-guard.restarterArguments" .)) }}
---
{{ include "rollout-guard.standing.network" $restarter }}
{{- end }}
