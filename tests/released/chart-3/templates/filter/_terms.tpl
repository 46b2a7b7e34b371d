{{/* The terms that the filter's clauses share. */}}

{{/* Turns a dotted path into look-ups that may find nothing. After a dot, CEL refuses `in`, `null` and a leading digit. */}}
{{- define "rollout-guard.filter.path" -}}
{{- range splitList "." . }}
{{- if regexMatch "^(in|null|true|false|[0-9].*)$" . }}[?'{{ . }}']{{ else }}.?{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/*
True if either object has a list on one of these dotted paths. A look-up finds nothing in null or a scalar, but fails on
a list. CEL drops an error beside a true `||`, so this term goes beside every look-up in a custom resource.
*/}}
{{- define "rollout-guard.filter.crossesList" -}}
{{- $tests := list }}
{{- range . }}
{{- $prefix := "it" }}
{{- range splitList "." . }}
{{- $prefix = print $prefix (include "rollout-guard.filter.path" .) }}
{{- $tests = append $tests (printf "type(%s.orValue(null)) == list" $prefix) }}
{{- end }}
{{- end -}}
[object, oldObject].exists(it,
  {{- uniq $tests | join " ||\n" | nindent 2 }})
{{- end }}

{{/* True if the object is of `kind` in `group`. With no `kind`, every object is. */}}
{{- define "rollout-guard.filter.isKind" -}}
{{- if .kind -}}
request.kind.?group.orValue('') == '{{ .group | default "" }}' && request.kind.kind.lowerAscii() == '{{ lower .kind }}'
{{- else -}}
true
{{- end }}
{{- end }}

{{/*
As JSON: `test`, which is true if the string `name` may be one of `keys`, and the most that this test can `cost`.

The API server charges a match a tenth of the text's length times a quarter of the pattern's. So a name that is longer
than any usual one is taken for a marker, and is not matched.
*/}}
{{- define "rollout-guard.filter.isMarker" -}}
{{- $longestName := 127 }}
{{- $exact := list }}
{{- $wildcards := list }}
{{- range uniq .keys }}
{{- if contains "*" . }}
{{- $wildcards = append $wildcards . }}
{{- else }}
{{- $exact = append $exact (squote .) }}
{{- end }}
{{- end }}

{{- $tests := list }}
{{- $cost := len $exact }}
{{- with $exact }}
{{- $tests = append $tests (printf "%s in [%s]" $.name (join ", " .)) }}
{{- end }}
{{- with $wildcards }}
{{- $regex := include "rollout-guard.markers.regex" . }}
{{- $tests = append $tests (printf "size(%s) > %d || %s.matches('%s')" $.name $longestName $.name $regex) }}
{{- $cost = add $cost (mul (add1 (div $longestName 10)) (add1 (div (len $regex) 4))) }}
{{- end }}
{{- dict "test" (printf "(%s)" (join " ||\n  " $tests)) "cost" $cost | toJson }}
{{- end }}
