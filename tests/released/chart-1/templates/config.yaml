apiVersion: v1
kind: ConfigMap
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
data:
  config.yaml: |
    {{- pick .Values "mode" "tolerate" "markers" "exempt" | toYaml | nindent 4 }}
  {{- with .Values.certificates.clientCA }}
  client-ca.crt: {{ quote . }}
  {{- end }}
