{{/*
Takes `root`, `name`, `selector` (the pods' labels, as YAML), `peers` (who may reach each port), and maybe `labels`.
*/}}
{{- define "rollout-guard.networkPolicy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "rollout-guard.metadata" (list .root .name .labels) }}
spec:
  podSelector:
    matchLabels:
      {{- .selector | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $peers := .peers }}
    - ports: [{port: {{ $port }}}]
      {{- with $peers }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}

{{/* Takes `root`, `name`, `selector` (the Service's labels, as YAML), and maybe `labels`. */}}
{{- define "rollout-guard.serviceMonitor" -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "rollout-guard.metadata" (list .root .name .labels .root.Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- .selector | nindent 6 }}
  endpoints:
    - port: admin
      path: /metrics
      {{- with .root.Values.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
