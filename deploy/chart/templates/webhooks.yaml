{{- $modes := list "audit" "warn" "enforce" "repair" }}
{{- $certificates := .Values.certificates }}
{{- $excluded := prepend .Values.excludeNamespaces .Release.Namespace }}
{{- if eq .Values.failurePolicy "Fail" }}
{{- $excluded = append $excluded "kube-system" }}
{{- end }}
{{- $appsResources := list }}
{{- $otherResources := list }}
{{- range .Files.Get "kinds.yaml" | fromYamlArray }}
{{- if eq .group "apps" }}
{{- $appsResources = append $appsResources .resource }}
{{- else }}
{{- $otherResources = append $otherResources (print .resource "." .group) }}
{{- end }}
{{- end }}
{{- $appsResources = append $appsResources "replicasets" }}
{{- $otherResources = concat $otherResources .Values.resources | uniq }}
{{- $sent := $otherResources }}
{{- range $appsResources }}
{{- $sent = append $sent (print . ".apps") }}
{{- end }}
{{- range .Values.locations }}
{{- include "rollout-guard.requireResource" (dict "location" . "resources" $sent) }}
{{- end }}
{{- range $stage := list "mutate" "validate" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ if eq $stage "mutate" }}Mutating{{ else }}Validating{{ end }}WebhookConfiguration
{{ include "rollout-guard.clusterMetadata" (list $ "rollout-guard") }}
  annotations:
    {{- /* Without this, AKS edits each namespaceSelector, and upgrades then fail. */}}
    admissions.enforcer/disabled: "true"
    rollout-guard.dev/cert-secret: {{ include "rollout-guard.secretName" $ | quote }}
    {{- if ($.Values.monitor).enabled }}
    rollout-guard.dev/monitor: enabled
    {{- end }}
    {{- if ($.Values.restarter).enabled }}
    rollout-guard.dev/restarter: enabled
    {{- end }}
    {{- if eq $certificates.source "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/rollout-guard
    {{- end }}
webhooks:
  {{- range $mode := ternary (list "repair") $modes (eq $stage "mutate") }}
  - name: {{ $mode }}.{{ $stage }}.rollout-guard.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ $.Values.failurePolicy }}
    timeoutSeconds: {{ $.Values.timeoutSeconds }}
    {{- if eq $stage "mutate" }}
    reinvocationPolicy: IfNeeded
    {{- end }}
    clientConfig:
      {{- /* Whoever patches caBundle in must own it alone: even an empty one here would fail a later upgrade. */}}
      {{- if eq $certificates.source "secret" }}
      caBundle: {{ required "certificates.source is secret, so set certificates.caBundle" $certificates.caBundle | b64enc }}
      {{- end }}
      service:
        name: rollout-guard
        namespace: {{ $.Release.Namespace | quote }}
        port: {{ $.Values.service.port }}
        path: /{{ $stage }}/{{ $mode }}
    namespaceSelector:
      matchExpressions:
        - key: rollout-guard.dev/mode
          {{- if eq $mode $.Values.mode }}
          operator: NotIn
          values: {{ append (without $modes $mode) "disabled" | toJson }}
          {{- else }}
          operator: In
          values: {{ list $mode | toJson }}
          {{- end }}
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ uniq $excluded | toJson }}
    {{- with $.Values.objectSelector }}
    objectSelector:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    rules:
      - operations: [UPDATE]
        apiGroups: [apps]
        apiVersions: [v1]
        resources: [{{ join ", " $appsResources }}]
      {{- range $otherResources }}
      - operations: [UPDATE]
        apiGroups: [{{ splitList "." . | rest | join "." | quote }}]
        apiVersions: ["*"]
        resources: [{{ splitList "." . | first | quote }}]
        {{- /* A namespaceSelector does not apply to cluster-wide objects, so every mode's webhook would be called. */}}
        {{- if ne $mode $.Values.mode }}
        scope: Namespaced
        {{- end }}
      {{- end }}
    matchConditions:
      - name: changes-a-guarded-key
        expression: |-
          {{- include "rollout-guard.filter" $ | nindent 10 }}
  {{- end }}
{{- end }}
