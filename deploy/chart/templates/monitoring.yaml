{{- if .Values.serviceMonitor.enabled }}
---
{{ include "rollout-guard.serviceMonitor" (dict "root" . "name" "rollout-guard" "selector" "app.kubernetes.io/name: rollout-guard") }}
{{- end }}
{{- if .Values.alerts.enabled }}
{{- $alerts := .Files.Get "alerts.yaml" | fromYaml }}
{{- $monitorAlerts := .Files.Get "monitor-alerts.yaml" | fromYaml }}
{{- $restarterAlerts := .Files.Get "restarter-alerts.yaml" | fromYaml }}
{{- $severityOf := .Values.alerts.severityOf | default dict }}
{{- $names := list }}
{{- range concat (first $alerts.groups).rules (first $monitorAlerts.groups).rules (first $restarterAlerts.groups).rules }}
{{- $names = append $names .alert }}
{{- $_ := set .labels "severity" (get $severityOf .alert | default $.Values.alerts.severity | default .labels.severity) }}
{{- end }}
{{- range keys $severityOf }}
{{- if not (has . $names) }}
{{- fail (printf "alerts.severityOf names %s, which is no alert. The alerts are %s" . (join ", " $names)) }}
{{- end }}
{{- end }}
{{- if (.Values.monitor).enabled }}
{{- $_ := set $alerts "groups" (concat $alerts.groups $monitorAlerts.groups) }}
{{- end }}
{{- if (.Values.restarter).enabled }}
{{- $_ := set $alerts "groups" (concat $alerts.groups $restarterAlerts.groups) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "rollout-guard.metadata" (list . "rollout-guard" .Values.alerts.labels) }}
spec:
  {{- toYaml $alerts | nindent 2 }}
{{- end }}
