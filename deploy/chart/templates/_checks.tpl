{{/* The mistakes in the values that the schema cannot name. */}}

{{/* Fails on what the binary would refuse at its start, which would leave the pods crashing. */}}
{{- define "rollout-guard.checkConfiguration" -}}
{{- if and (.Values.restarter).enabled (not (and (.Values.monitor).enabled (.Values.monitor).recordSources)) }}
{{- fail "restarter.enabled needs monitor.enabled and monitor.recordSources: the restarter learns of changes from the monitor's records" }}
{{- end }}

{{- range .Values.locations }}
{{- if eq .annotations "spec.template.metadata.annotations" }}
{{- fail (printf "locations: %s is guarded on every kind already. The kind %s needs only its entry in resources" .annotations .kind) }}
{{- end }}
{{- end }}

{{- $fields := list }}
{{- range .Files.Get "markers.yaml" | fromYamlArray }}
{{- if eq .location "field" }}
{{- $fields = append $fields .key }}
{{- end }}
{{- end }}
{{- range .Values.ignoreMarkers }}
{{- $ignored := include "rollout-guard.markers.row" . | fromJson }}
{{- $isKnown := ne $ignored.location "field" }}
{{- range $fields }}
{{- $isKnown = or $isKnown (regexMatch (include "rollout-guard.markers.regex" (list $ignored.key)) .) }}
{{- end }}
{{- if not $isKnown }}
{{- fail (printf "ignoreMarkers: the field %s is no marker: expected %s" $ignored.key (join " or " $fields)) }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Fails unless the kind of `location` is among `resources`, since the API server would never send that kind to the guard.
A chart cannot look a plural up. So a plural counts if it starts as the kind does, less the two letters that an ending
may replace: Policy has policies, and Index has indices.
*/}}
{{- define "rollout-guard.requireResource" -}}
{{- $group := .location.group }}
{{- $kind := lower .location.kind }}
{{- $stem := regexReplaceAll "..$" $kind "" }}
{{- $isListed := false }}
{{- range .resources }}
{{- $parts := splitList "." . }}
{{- if and (eq (rest $parts | join ".") $group) (hasPrefix $stem (first $parts | replace "-" "")) }}
{{- $isListed = true }}
{{- end }}
{{- end }}
{{- if not $isListed }}
{{- $guess := print $kind (ternary "es" "s" (hasSuffix "s" $kind)) "." $group }}
{{- fail (printf "locations names the kind %s, which the API server would not send to the guard. Add its PLURAL.GROUP to resources, probably %s. `kubectl api-resources --api-group=%s` shows the plural" .location.kind $guess $group) }}
{{- end }}
{{- end }}
