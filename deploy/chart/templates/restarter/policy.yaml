{{- /* CEL for: these two maps are the same, but for these keys. Takes the two expressions, and then the keys. */}}
{{- define "rollout-guard.sameBut" -}}
{{- $new := index . 0 }}
{{- $old := index . 1 }}
{{- $keys := slice . 2 | toJson -}}
{{ $new }}.all(key, key in {{ $keys }} || (key in {{ $old }} && {{ $new }}[key] == {{ $old }}[key])) && {{ $old }}.all(key, key in {{ $keys }} || key in {{ $new }})
{{- end }}

{{- /* The same for one path in the object before and after the write. */}}
{{- define "rollout-guard.unchangedBut" -}}
{{- $path := first . }}
{{- include "rollout-guard.sameBut" (concat (list (print "dyn(object)" $path) (print "dyn(oldObject)" $path)) (rest .)) }}
{{- end }}

{{- if (.Values.restarter).enabled }}
{{- $labels := include "rollout-guard.standing.selector" (dict "component" "restarter") | fromYaml }}
{{- $isTheRestarter := printf "request.userInfo.username == 'system:serviceaccount:%s:rollout-guard-restarter'" .Release.Namespace }}
{{- $marker := "kubectl.kubernetes.io/restartedAt" }}
# RBAC cannot grant one field, and whoever may patch a workload may run any image with any Secret.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-restarter" $labels) }}
spec:
  matchConstraints:
    resourceRules:
      {{- range .Files.Get "kinds.yaml" | fromYamlArray }}
      - {operations: [UPDATE], apiGroups: [{{ .group }}], apiVersions: ["*"], resources: [{{ .resource }}]}
      {{- end }}
  matchConditions:
    - name: is-the-restarter
      expression: {{ $isTheRestarter }}
  variables:
    # The API server itself counts a DaemonSet's templates in that annotation.
    - name: keepsTheMetadata
      expression: >-
        {{ include "rollout-guard.unchangedBut" (list "" "metadata" "spec") }} &&
        {{ include "rollout-guard.unchangedBut" (list ".metadata" "annotations" "generation" "managedFields" "resourceVersion") }} &&
        {{ include "rollout-guard.unchangedBut" (list ".metadata.?annotations.orValue({})" "deprecated.daemonset.template.generation") }}
    - name: setsOnlyRestartedAt
      expression: >-
        {{ include "rollout-guard.unchangedBut" (list ".spec" "template") }} &&
        {{ include "rollout-guard.unchangedBut" (list ".spec.template" "metadata") }} &&
        {{ include "rollout-guard.unchangedBut" (list ".spec.template.metadata" "annotations") }} &&
        {{ include "rollout-guard.unchangedBut" (list ".spec.template.metadata.?annotations.orValue({})" $marker) }} &&
        dyn(object).spec.template.metadata.?annotations[?{{ quote $marker }}].orValue("") != ""
    - name: setsOnlyRestartAt
      expression: >-
        {{ include "rollout-guard.unchangedBut" (list ".spec" "restartAt") }} &&
        has(dyn(object).spec.restartAt)
  validations:
    - expression: >-
        variables.keepsTheMetadata &&
        (request.resource.group == "argoproj.io" ? variables.setsOnlyRestartAt : variables.setsOnlyRestartedAt)
      message: the restarter may set a workload's restart marker, and nothing else
      reason: Forbidden
---
# Nor can RBAC grant names by their start, and another program's Lease may be what makes it the leader.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "rollout-guard.clusterMetadata" (list . "rollout-guard-restarter-leases" $labels) }}
spec:
  matchConstraints:
    resourceRules:
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases]}
  matchConditions:
    - name: is-the-restarter
      expression: {{ $isTheRestarter }}
  validations:
    - expression: request.name == "rollout-guard-restarter" || request.name.startsWith("rollout-guard-evict-")
      message: the restarter may write its own Leases only
      reason: Forbidden
{{- range list "rollout-guard-restarter" "rollout-guard-restarter-leases" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "rollout-guard.clusterMetadata" (list $ . $labels) }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
