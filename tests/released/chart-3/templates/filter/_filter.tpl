{{/*
The CEL condition under which the API server calls the guard. It may let too much through, never too little, and it
must never fail: an error skips a webhook that fails open, and denies the write under one that fails closed.

- It runs on every update, so each clause first asks, without a loop of its own, whether anything changed.
- A schemaless custom resource can hold anything anywhere. See "rollout-guard.filter.crossesList".
- The API server ends an expression that has cost 1,000,000. Each loop has a budget, and an object that is too large
  for that budget is sent to the guard. What the budgets leave over pays for comparing values, at 1 for ten bytes.
- Kubernetes 1.30 has neither `cel.bind` nor an `exists` with two variables. `[VALUE].exists(NAME, …)` names a value.
*/}}
{{- define "rollout-guard.filter" -}}
{{- $templateBudget := 200000 }}
{{- $otherMapsBudget := 100000 }}
{{- $envBudget := 250000 }}
{{- $markers := include "rollout-guard.markers" . | fromJson }}
{{- $templatePath := "spec.template.metadata.annotations" }}
{{- $own := include "rollout-guard.filter.path" "metadata.annotations" }}
{{- $template := include "rollout-guard.filter.path" $templatePath }}

{{- $losses := list }}
{{- with $markers.templateAnnotations }}
{{- $losses = append $losses (include "rollout-guard.filter.annotations" (dict "path" $templatePath "keys" . "budget" $templateBudget)) }}
{{- end }}
{{- with $markers.variables }}
{{- $losses = append $losses (include "rollout-guard.filter.env" (dict "keys" . "budget" $envBudget)) }}
{{- end }}
{{- range $markers.fields }}
{{- $losses = append $losses (include "rollout-guard.filter.field" .) }}
{{- end }}
{{- range $markers.otherMaps }}
{{- $budget := div $otherMapsBudget (len $markers.otherMaps) }}
{{- $losses = append $losses (include "rollout-guard.filter.otherMap" (set . "budget" $budget)) }}
{{- end }}

{{- with $losses -}}
request.?options.?fieldManager.orValue('') != 'kubectl-rollout' && (
  {{- join " ||\n" . | nindent 2 }}
) ||
{{ end }}
{{- range $place := list $own $template }}
{{- range list "scale-down-deadline" "argo-rollouts.argoproj.io/scale-down-deadline" }}
{{- $value := printf "%s[?'%s']" $place . -}}
object{{ $value }}.hasValue() &&
  object{{ $value }} != oldObject{{ $value }} ||
{{ end }}
{{- end -}}
request.?dryRun.orValue(false) && object{{ $own }}[?'rollout-guard.dev/probe'].hasValue() ||
request.kind.?group.orValue('') != 'apps' && {{ include "rollout-guard.filter.crossesList" (list $templatePath "spec.template.spec") }}
{{- end }}
