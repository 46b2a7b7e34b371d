{{- include "rollout-guard.checkConfiguration" . }}
{{- $config := pick .Values "mode" "tolerate" "markers" "exempt" "ignoreMarkers" "locations" "allowOptOut" -}}
apiVersion: v1
kind: ConfigMap
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
data:
  config.yaml: |
    {{- toYaml $config | nindent 4 }}
  {{- with .Values.certificates.clientCA }}
  client-ca.crt: {{ quote . }}
  {{- end }}
