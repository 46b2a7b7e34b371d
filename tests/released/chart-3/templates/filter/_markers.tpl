{{/*
The markers that the filter looks for, as JSON: those of markers.yaml and of `markers`, less `ignoreMarkers`.

  templateAnnotations  keys among the pod template's annotations
  variables            names of environment variables
  fields               rows of markers.yaml
  otherMaps            {group, kind, path, keys} for each further map of annotations
*/}}
{{- define "rollout-guard.markers" -}}
{{- $rows := .Files.Get "markers.yaml" | fromYamlArray }}
{{- range .Values.markers }}
{{- $rows = append $rows (include "rollout-guard.markers.row" . | fromJson) }}
{{- end }}

{{- $templateAnnotations := list }}
{{- $variables := list }}
{{- $fields := list }}
{{- $otherMaps := list }}
{{- range $row := $rows }}
{{- if include "rollout-guard.markers.isIgnored" (dict "row" $row "ignoreMarkers" $.Values.ignoreMarkers) }}
{{- continue }}
{{- end }}
{{- if eq $row.location "template-annotation" }}
{{- $templateAnnotations = append $templateAnnotations $row.key }}
{{- else if eq $row.location "env" }}
{{- $variables = append $variables $row.key }}
{{- else if eq $row.location "field" }}
{{- $fields = append $fields $row }}
{{- else if eq $row.location "annotation" }}
{{- $otherMaps = append $otherMaps (dict "group" $row.group "kind" $row.kind "path" "metadata.annotations" "keys" (list $row.key)) }}
{{- else }}
{{- fail (printf "markers.yaml: the filter does not know the location %q" $row.location) }}
{{- end }}
{{- end }}

{{- if $templateAnnotations }}
{{- range .Values.locations }}
{{- $otherMaps = append $otherMaps (dict "group" .group "kind" .kind "path" .annotations "keys" $templateAnnotations) }}
{{- end }}
{{- end }}
{{- dict "templateAnnotations" $templateAnnotations "variables" $variables "fields" $fields "otherMaps" (uniq $otherMaps) | toJson }}
{{- end }}

{{/* An item of `markers` or `ignoreMarkers`, as a row of markers.yaml in JSON. */}}
{{- define "rollout-guard.markers.row" -}}
{{- if kindIs "string" . }}
{{- dict "location" "template-annotation" "key" . | toJson }}
{{- else }}
{{- dict "location" (keys . | first) "key" (values . | first) | toJson }}
{{- end }}
{{- end }}

{{/*
Not empty if `ignoreMarkers` takes out every key of `row`. Only a wildcard matches a `*` in the row's key, so a row
that is ignored in part stays in the filter.
*/}}
{{- define "rollout-guard.markers.isIgnored" -}}
{{- range .ignoreMarkers }}
{{- $ignored := include "rollout-guard.markers.row" . | fromJson }}
{{- $regex := include "rollout-guard.markers.regex" (list $ignored.key) }}
{{- if and (eq $ignored.location $.row.location) (regexMatch $regex $.row.key) }}true{{ end }}
{{- end }}
{{- end }}

{{/* The regular expression for a list of keys in which `*` stands for any text. */}}
{{- define "rollout-guard.markers.regex" -}}
(?s)^({{ join "|" . | replace "." "[.]" | replace "*" ".*" }})$
{{- end }}
