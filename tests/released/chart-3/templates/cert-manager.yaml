{{- if eq .Values.certificates.source "cert-manager" }}
{{- if not .Values.certificates.issuerRef }}
{{- /* A long-lived CA, so that renewing the serving certificate leaves caBundle as it is. */}}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "rollout-guard.metadata" (list . "rollout-guard-root") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "rollout-guard.metadata" (list . "rollout-guard-ca") }}
spec:
  isCA: true
  commonName: rollout-guard CA
  secretName: rollout-guard-ca
  duration: 87600h0m0s
  privateKey: {rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: rollout-guard-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "rollout-guard.metadata" (list . "rollout-guard-ca") }}
spec:
  ca: {secretName: rollout-guard-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
spec:
  secretName: {{ include "rollout-guard.secretName" . }}
  dnsNames: [rollout-guard.{{ .Release.Namespace }}.svc]
  issuerRef:
    {{- .Values.certificates.issuerRef | default (dict "kind" "Issuer" "name" "rollout-guard-ca") | toYaml | nindent 4 }}
{{- end }}
