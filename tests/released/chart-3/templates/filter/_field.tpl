{{/* True if the field of this row of markers.yaml has changed while its restart was pending. */}}
{{- define "rollout-guard.filter.field" -}}
{{- $field := include "rollout-guard.filter.path" .key -}}
{{ include "rollout-guard.filter.isKind" . }} && (
  oldObject{{ $field }}.orValue(null) != null &&
  {{- with .doneWhenEquals }}
  oldObject{{ $field }} != oldObject{{ include "rollout-guard.filter.path" . }} &&
  {{- end }}
  oldObject{{ $field }} != object{{ $field }} ||
  {{- include "rollout-guard.filter.crossesList" (list .key .doneWhenEquals | compact) | nindent 2 }})
{{- end }}
