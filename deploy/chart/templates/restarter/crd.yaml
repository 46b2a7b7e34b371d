{{- /* It is a template, because Helm installs the folder crds/ only once and never on an upgrade. */}}
{{- define "rollout-guard.workloadSchema" -}}
type: object
properties:
  apiVersion: {type: string}
  kind: {type: string}
  namespace: {type: string}
  name: {type: string}
  uid: {type: string}
{{- end }}

{{- if (.Values.restarter).enabled }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
{{ include "rollout-guard.clusterMetadata" (list . "rotations.rollout-guard.dev") }}
  annotations:
    # To switch the restarter off must lose no halt and no receipt.
    helm.sh/resource-policy: keep
spec:
  group: rollout-guard.dev
  scope: Namespaced
  names: {kind: Rotation, listKind: RotationList, plural: rotations, singular: rotation}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Stale, type: integer, jsonPath: .status.stalePods, description: How many pods are stale.}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: Changed, type: date, jsonPath: .spec.changed, priority: 1}
        - {name: Approved, type: boolean, jsonPath: .spec.approved, priority: 1}
      schema:
        openAPIV3Schema:
          description: One change of a Secret or ConfigMap, and what the restarter has done about it. It holds no value.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [source, changed]
              x-kubernetes-validations:
                - rule: self.source == oldSelf.source && self.changed == oldSelf.changed
                  message: only approved can be changed
              properties:
                source:
                  type: object
                  required: [kind, name]
                  properties:
                    kind: {type: string, enum: [Secret, ConfigMap]}
                    name: {type: string, maxLength: 253}
                changed: {type: string, format: date-time, description: When the source changed.}
                approved: {type: boolean, description: Lifts the mode manual and every window.}
            status:
              type: object
              # Tools that follow kstatus would take a Rotation with no status for finished.
              default: {observedGeneration: -1}
              properties:
                phase: {type: string, enum: [Waiting, Running, Halted, Partial, Done, Superseded]}
                message: {type: string}
                observedGeneration: {type: integer, format: int64}
                conditions:
                  description: Ready is true while it is Done, and Stalled while it is Halted.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False"]}
                      reason: {type: string, description: The phase.}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                stalePods: {type: integer, description: How many of the source's readers are stale.}
                workloads:
                  type: array
                  items:
                    type: object
                    required: [workload]
                    properties:
                      workload:
                        {{- include "rollout-guard.workloadSchema" . | nindent 24 }}
                      result: {type: string, description: As restart gives it. It is absent until the workload has one.}
                      message: {type: string}
                      hint: {type: string, description: 'The fix, or the command that tells more.'}
                      pods: {type: array, items: {type: string}, description: Some of the pods that are in the way.}
                      keys: {type: array, items: {type: string}, description: Some of the changed keys that its stale pods held.}
                      attempt: {type: string, enum: [followed, marker, marker-undone, eviction], description: What has been tried for this change.}
                omittedWorkloads: {type: integer, description: How many did not fit into workloads.}
                haltedBy:
                  description: The workload that has failed.
                  {{- include "rollout-guard.workloadSchema" . | nindent 18 }}
                lookAfter: {type: string, format: date-time, description: Asks the monitor to read the source at this time or later.}
                run: {type: string, description: The state of the restarts that are under way. Only the restarter can read it.}
                receipt:
                  description: What was checked at the end, as restart --receipt writes it.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
{{- end }}
