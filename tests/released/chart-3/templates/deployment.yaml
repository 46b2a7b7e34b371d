{{- $selfManaged := eq .Values.certificates.source "self-managed" }}
{{- $selector := include "rollout-guard.selector" . | fromYaml }}
{{- $acrossNodes := dict "topologyKey" "kubernetes.io/hostname" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
{{- $env := .Values.env | default list }}
{{- if .Values.hostNetwork }}
{{- /* Events name their replica by HOSTNAME, which would be the node's. */}}
{{- $env = prepend $env (dict "name" "HOSTNAME" "valueFrom" (dict "fieldRef" (dict "fieldPath" "metadata.name"))) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      {{- /* On the host's ports an extra pod needs an extra node. */}}
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  selector:
    matchLabels:
      {{- include "rollout-guard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rollout-guard.podLabels" (list . $selector) | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: rollout-guard
      terminationGracePeriodSeconds: 30
      {{- include "rollout-guard.pod" . | nindent 6 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range .Values.topologySpreadConstraints | default (list $acrossNodes) }}
        {{- $constraint := deepCopy . }}
        {{- /* With no labelSelector, a constraint counts no pod and so spreads nothing. */}}
        {{- if not .labelSelector }}
        {{- $constraint = merge $constraint (dict "labelSelector" (dict "matchLabels" $selector) "matchLabelKeys" (list "pod-template-hash")) }}
        {{- end }}
        {{- list $constraint | toYaml | nindent 8 }}
        {{- end }}
      containers:
        - name: rollout-guard
          {{- include "rollout-guard.container" . | nindent 10 }}
          resources:
            {{- toYaml .Values.containerResources | nindent 12 }}
          args:
            - serve
            - --listen=:{{ include "rollout-guard.webhookPort" . }}
            - --admin-listen=:{{ .Values.ports.admin }}
            - --config=/etc/rollout-guard/config/config.yaml
            {{- if $selfManaged }}
            - --cert-secret={{ include "rollout-guard.secretName" . }}
            - --webhook-config=rollout-guard
            - --service=rollout-guard
            - --namespace={{ .Release.Namespace }}
            {{- else }}
            - --cert-dir=/etc/rollout-guard/tls
            {{- end }}
            {{- if .Values.certificates.clientCA }}
            - --client-ca=/etc/rollout-guard/config/client-ca.crt
            {{- end }}
            {{- with .Values.logLevel }}
            - --log-level={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with $env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: {{ include "rollout-guard.webhookPort" . }}}
            - {name: admin, containerPort: {{ .Values.ports.admin }}}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/rollout-guard/config, readOnly: true}
            {{- if not $selfManaged }}
            - {name: tls, mountPath: /etc/rollout-guard/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: rollout-guard}
        {{- if not $selfManaged }}
        - name: tls
          secret: {secretName: {{ include "rollout-guard.secretName" . | quote }}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "rollout-guard.metadata" (list . "rollout-guard") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "rollout-guard.selector" . | nindent 6 }}
