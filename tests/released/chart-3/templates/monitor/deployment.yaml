{{- if (.Values.monitor).enabled }}
{{- $monitor := .Values.monitor }}
{{- $selector := include "rollout-guard.monitorSelector" . | fromYaml }}
{{- $defaultResources := dict "requests" (dict "cpu" "20m" "memory" "64Mi") "limits" (dict "memory" "512Mi") -}}
apiVersion: apps/v1
kind: Deployment
{{ include "rollout-guard.metadata" (list . "rollout-guard-monitor" $selector) }}
spec:
  replicas: 1
  {{- /* The old pod watches until the new one does, so an upgrade misses no change. */}}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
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
      serviceAccountName: rollout-guard-monitor
      {{- include "rollout-guard.pod" . | nindent 6 }}
      {{- with include "rollout-guard.nodeAffinity" . }}
      {{- . | nindent 6 }}
      {{- end }}
      containers:
        - name: monitor
          {{- include "rollout-guard.container" . | nindent 10 }}
          resources:
            {{- $monitor.containerResources | default $defaultResources | toYaml | nindent 12 }}
          args:
            - monitor
            - --admin-listen=:{{ .Values.ports.admin }}
            - --config=/etc/rollout-guard/config/config.yaml
            {{- with $monitor.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- if $monitor.recordSources }}
            - --record-sources
            - --key-secret={{ .Release.Namespace }}/rollout-guard-monitor
            {{- end }}
            {{- with .Values.logLevel }}
            - --log-level={{ . }}
            {{- end }}
          ports:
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
      volumes:
        - name: config
          configMap: {name: rollout-guard}
{{- end }}
