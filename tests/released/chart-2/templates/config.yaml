{{- include "rollout-guard.checkConfiguration" . }}
{{- $config := pick .Values "mode" "tolerate" "markers" "exempt" }}
{{- /* An image refuses a key that it does not know, so the newer keys are written only when they are used. */}}
{{- range $key, $value := pick .Values "ignoreMarkers" "locations" }}
{{- if $value }}
{{- $config = set $config $key $value }}
{{- end }}
{{- end }}
{{- if and (hasKey .Values "allowOptOut") (not .Values.allowOptOut) }}
{{- $config = set $config "allowOptOut" false }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
data:
  config.yaml: |
    {{- toYaml $config | nindent 4 }}
  {{- with .Values.certificates.clientCA }}
  client-ca.crt: {{ quote . }}
  {{- end }}
