{{- if .Values.createNamespace -}}
apiVersion: v1
kind: Namespace
{{- $podSecurity := dict "pod-security.kubernetes.io/enforce" (ternary "privileged" "restricted" .Values.hostNetwork) }}
{{ include "rollout-guard.clusterMetadata" (list . (quote .Release.Namespace) $podSecurity) }}
{{- end }}
