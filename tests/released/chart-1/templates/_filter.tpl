{{/*
The CEL condition under which the API server calls the guard. It may let too much through, never too little, and it
must never fail: an error skips a webhook that fails open, and denies the write under one that fails closed.

- It runs on every update, so the usual case, nothing changed, costs a handful of look-ups.
- A schemaless custom resource can hold anything anywhere. `.?` finds nothing in null or a scalar but fails on a list,
  so the last clause lets lists through: CEL drops an error beside a true `||`.
- The limits on size keep the loop inside the API server's cost budget. 317 is the longest annotation key.
- Kubernetes 1.30 has neither `cel.bind` nor an `exists` with two variables.
*/}}
{{- define "rollout-guard.filter" -}}
{{- $keys := list }}
{{- $patterns := list }}
{{- range concat (.Files.Get "markers.txt" | trim | splitList "\n") .Values.markers }}
{{- if contains "*" . }}
{{- $patterns = append $patterns (trim . | replace "." "[.]" | replace "*" ".*") }}
{{- else }}
{{- $keys = append $keys (trim . | squote) }}
{{- end }}
{{- end }}
{{- $own := ".?metadata.?annotations" }}
{{- $template := ".?spec.?template.?metadata.?annotations" -}}
request.?options.?fieldManager.orValue('') != 'kubectl-rollout' &&
oldObject{{ $template }} != object{{ $template }} && (
  type(oldObject{{ $template }}.orValue(null)) == map && (
    size(oldObject.spec.template.metadata.annotations) > 500 ||
    oldObject.spec.template.metadata.annotations.exists(key,
      (size(key) > 317 || key in [{{ join ", " $keys }}] ||
        key.matches('(?s)^({{ join "|" $patterns }})$')) &&
      oldObject{{ $template }}[?key] != object{{ $template }}[?key]))
) ||
{{- range $place := list $own $template }}
{{- range list "scale-down-deadline" "argo-rollouts.argoproj.io/scale-down-deadline" }}
{{- $value := printf "%s[?'%s']" $place . }}
object{{ $value }}.hasValue() &&
  object{{ $value }} != oldObject{{ $value }} ||
{{- end }}
{{- end }}
request.?dryRun.orValue(false) && object{{ $own }}[?'rollout-guard.dev/probe'].hasValue() ||
request.resource.?group.orValue('') != 'apps' && [object, oldObject].exists(it,
  type(it.?spec.orValue(null)) == list ||
  type(it.?spec.?template.orValue(null)) == list ||
  type(it.?spec.?template.?metadata.orValue(null)) == list ||
  type(it{{ $template }}.orValue(null)) == list)
{{- end }}
