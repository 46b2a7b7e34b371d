{{/*
Names are fixed: a cluster has one guard, and `doctor` finds it by name.

`helm upgrade --reuse-values` does not read the new values.yaml. So every template copes with the absence of a value
that tests/released/chart-1 lacks, and repeats that value's default.
*/}}

{{/* An object's labels. Takes the root, and maybe more labels, which win over the chart's. */}}
{{- define "rollout-guard.labels" -}}
{{- $root := first . }}
{{- $labels := deepCopy ($root.Values.commonLabels | default dict) }}
{{- $labels = mergeOverwrite $labels (dict "app.kubernetes.io/name" "rollout-guard" "app.kubernetes.io/version" $root.Chart.AppVersion) }}
{{- range rest . | compact }}
{{- $labels = mergeOverwrite $labels . }}
{{- end }}
{{- toYaml $labels }}
{{- end }}

{{- define "rollout-guard.selector" -}}
app.kubernetes.io/name: rollout-guard
app.kubernetes.io/component: webhook
{{- end }}

{{/* A pod's labels. Takes the root, and the labels that select the pod, which no value may replace. */}}
{{- define "rollout-guard.podLabels" -}}
{{- $values := (first .).Values }}
{{- mergeOverwrite dict ($values.commonLabels | default dict) ($values.podLabels | default dict) (last .) | toYaml }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes the root, the name, and maybe more labels. */}}
{{- define "rollout-guard.metadata" -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "rollout-guard.labels" (prepend (slice . 2) (first .)) | nindent 4 }}
{{- end }}

{{/* The same with no namespace. */}}
{{- define "rollout-guard.clusterMetadata" -}}
metadata:
  name: {{ index . 1 }}
  labels:
    {{- include "rollout-guard.labels" (prepend (slice . 2) (first .)) | nindent 4 }}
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

{{/* The metadata and the start of the spec of a CronJob's pod. Takes the root and the job's name, such as "doctor". */}}
{{- define "rollout-guard.jobPod" -}}
{{- $root := first . }}
{{- $name := print "rollout-guard-" (last .) -}}
metadata:
  labels:
    {{- include "rollout-guard.podLabels" (list $root (dict "app.kubernetes.io/name" $name)) | nindent 4 }}
spec:
  restartPolicy: Never
  serviceAccountName: {{ $name }}
  {{- include "rollout-guard.pod" $root | nindent 2 }}
  {{- with include "rollout-guard.nodeAffinity" $root }}
  {{- . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* For the pods beside the webhook's. A rule that keeps the replicas apart could leave no node for them. */}}
{{- define "rollout-guard.nodeAffinity" -}}
{{- with (.Values.affinity).nodeAffinity -}}
affinity:
  nodeAffinity:
    {{- toYaml . | nindent 4 }}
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
{{- end }}
