{{- if .Values.createNamespace -}}
apiVersion: v1
kind: Namespace
{{ include "rollout-guard.clusterMetadata" (list . (quote .Release.Namespace)) }}
    pod-security.kubernetes.io/enforce: {{ ternary "privileged" "restricted" .Values.hostNetwork }}
{{- end }}
