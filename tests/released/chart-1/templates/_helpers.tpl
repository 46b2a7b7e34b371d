{{/* Names are fixed: a cluster has one guard, and `doctor` finds it by name. */}}

{{- define "rollout-guard.labels" -}}
app.kubernetes.io/name: rollout-guard
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "rollout-guard.selector" -}}
app.kubernetes.io/name: rollout-guard
app.kubernetes.io/component: webhook
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes the root, the name, and maybe more labels. */}}
{{- define "rollout-guard.metadata" -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "rollout-guard.labels" (first .) | nindent 4 }}
    {{- range slice . 2 | compact }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{- define "rollout-guard.clusterMetadata" -}}
metadata:
  name: {{ index . 1 }}
  labels:
    {{- include "rollout-guard.labels" (first .) | nindent 4 }}
{{- end }}

{{- define "rollout-guard.webhookPort" -}}
{{ .Values.ports.webhook | default (ternary 9443 10250 .Values.hostNetwork) }}
{{- end }}

{{- define "rollout-guard.secretName" -}}
{{- $certificates := .Values.certificates }}
{{- if eq $certificates.source "secret" }}
{{- required "certificates.source is secret, so set certificates.secretName" $certificates.secretName }}
{{- else if eq $certificates.source "cert-manager" }}rollout-guard-issued-tls
{{- else }}rollout-guard-tls
{{- end }}
{{- end }}

{{/* What every pod of the chart shares. It meets the restricted Pod Security level. */}}
{{- define "rollout-guard.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
nodeSelector:
  {{- merge (deepCopy .Values.nodeSelector) (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
{{- with .Values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "rollout-guard.container" -}}
{{- $image := .Values.image }}
{{- $version := ternary (print "@" $image.digest) (print ":" ($image.tag | default .Chart.AppVersion)) (ne $image.digest "") -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml .Values.containerResources | nindent 2 }}
{{- end }}
