{{/* What the monitor and the restarter share. Each template takes `root` and `component`, such as "monitor". */}}

{{/* With the webhook's name, it would be picked by selectors that mean the webhook. */}}
{{- define "rollout-guard.standing.selector" -}}
app.kubernetes.io/name: rollout-guard-{{ .component }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* Also takes `arguments`, as YAML, and `resources`. */}}
{{- define "rollout-guard.standing.deployment" -}}
{{- $root := .root }}
{{- $name := print "rollout-guard-" .component }}
{{- $selector := include "rollout-guard.standing.selector" . | fromYaml }}
{{- $defaultResources := dict "requests" (dict "cpu" "20m" "memory" "64Mi") "limits" (dict "memory" "512Mi") -}}
apiVersion: apps/v1
kind: Deployment
{{ include "rollout-guard.metadata" (list $root $name $selector) }}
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
        {{- include "rollout-guard.podLabels" (list $root $selector) | nindent 8 }}
      annotations:
        checksum/config: {{ include (print $root.Template.BasePath "/config.yaml") $root | sha256sum | quote }}
        {{- with $root.Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "rollout-guard.pod" $root | nindent 6 }}
      {{- with include "rollout-guard.nodeAffinity" $root }}
      {{- . | nindent 6 }}
      {{- end }}
      containers:
        - name: {{ .component }}
          {{- include "rollout-guard.container" $root | nindent 10 }}
          resources:
            {{- .resources | default $defaultResources | toYaml | nindent 12 }}
          args:
            - {{ .component }}
            - --admin-listen=:{{ $root.Values.ports.admin }}
            - --config=/etc/rollout-guard/config/config.yaml
            {{- with $root.Values.monitor.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- with trim .arguments }}
            {{- . | nindent 12 }}
            {{- end }}
            {{- with $root.Values.logLevel }}
            - --log-level={{ . }}
            {{- end }}
          ports:
            - {name: admin, containerPort: {{ $root.Values.ports.admin }}}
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

{{- define "rollout-guard.standing.network" -}}
{{- $values := .root.Values }}
{{- $name := print "rollout-guard-" .component }}
{{- $selector := include "rollout-guard.standing.selector" . | fromYaml -}}
apiVersion: v1
kind: Service
{{ include "rollout-guard.metadata" (list .root $name $selector) }}
spec:
  selector:
    {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: admin, port: {{ $values.ports.admin }}, targetPort: admin}
{{- $pods := dict "root" .root "name" $name "selector" (toYaml $selector) "labels" $selector }}
{{- if $values.networkPolicy.enabled }}
---
{{ include "rollout-guard.networkPolicy" (set $pods "peers" (dict "admin" $values.networkPolicy.adminFrom)) }}
{{- end }}
{{- if $values.serviceMonitor.enabled }}
---
{{ include "rollout-guard.serviceMonitor" $pods }}
{{- end }}
{{- end }}

{{/* A role, bound to its account. Also takes `name`, `rules` as YAML, and `namespace`. With none, it is a ClusterRole. */}}
{{- define "rollout-guard.standing.role" -}}
{{- $labels := include "rollout-guard.standing.selector" . | fromYaml }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "rollout-guard.clusterMetadata" (list .root .name $labels) }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "rollout-guard.clusterMetadata" (list .root .name $labels) }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: rollout-guard-{{ .component }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}

{{/* Its account, with these `rules` in each watched namespace or in the whole cluster. */}}
{{- define "rollout-guard.standing.account" -}}
{{- $name := print "rollout-guard-" .component -}}
apiVersion: v1
kind: ServiceAccount
{{ include "rollout-guard.metadata" (list .root $name (include "rollout-guard.standing.selector" . | fromYaml)) }}
{{- range .root.Values.monitor.namespaces | default (list "") | uniq }}
{{- include "rollout-guard.standing.role" (merge (dict "name" $name "namespace" .) $) }}
{{- end }}
{{- end }}

{{/* The rule for the Namespaces that are watched. It takes the root. */}}
{{- define "rollout-guard.standing.namespaceRule" -}}
- apiGroups: [""]
  resources: [namespaces]
  {{- with .Values.monitor.namespaces }}
  resourceNames: {{ uniq . | toJson }}
  {{- end }}
  verbs: [list, watch]
{{- end }}
