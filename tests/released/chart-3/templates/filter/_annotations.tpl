{{/* True if the map at `path` had one of `keys`, and its value has changed. The loop costs at most `budget`. */}}
{{- define "rollout-guard.filter.annotations" -}}
{{- $mostAnnotations := 500 }}
{{- $lookUpsCost := 50 }}
{{- $isMarker := include "rollout-guard.filter.isMarker" (dict "name" "key" "keys" .keys) | fromJson }}
{{- $limit := min $mostAnnotations (div .budget (add $isMarker.cost $lookUpsCost)) }}
{{- $map := include "rollout-guard.filter.path" .path -}}
oldObject{{ $map }} != object{{ $map }} &&
  [oldObject{{ $map }}.orValue(null)].exists(before, type(before) == map && (
    size(before) > {{ $limit }} ||
    before.exists(key,
      {{- $isMarker.test | nindent 6 }} &&
      before[?key] != object{{ $map }}[?key])))
{{- end }}

{{/* The same for a map outside the pod template, which only `kind` in `group` has. */}}
{{- define "rollout-guard.filter.otherMap" -}}
{{ include "rollout-guard.filter.isKind" . }} && (
  {{- include "rollout-guard.filter.annotations" . | nindent 2 }} ||
  {{- include "rollout-guard.filter.crossesList" (list .path) | nindent 2 }})
{{- end }}
